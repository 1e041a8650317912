package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// A field decodes one kind of value into its place, and shows it again. Its
// errors complete the sentence "NAME …" and never quote the value, which may
// be a secret.
type field struct {
	set  func(input) error
	show func() string
	// choices are its values, if it has only a few.
	choices []string
}

func (f field) among(choices ...string) field {
	f.choices = choices
	return f
}

// An input is a value from any source. A variable arrives as a scalar node.
type input struct {
	node   *yaml.Node
	expand func(string) (string, error) // nil if the value is final
	warn   func(string)
}

func (in input) text() (string, error) {
	if in.node.Kind != yaml.ScalarNode {
		return "", errors.New("must be a single value")
	}
	if in.expand == nil {
		return strings.TrimSpace(in.node.Value), nil
	}
	s, err := in.expand(in.node.Value)
	return strings.TrimSpace(s), err
}

func (in input) child(n *yaml.Node) input {
	in.node = unalias(n)
	return in
}

const mask = "********"

func scalar[T any](dst *T, parse func(string) (T, error), show func(T) string) field {
	return field{
		set: func(in input) error {
			s, err := in.text()
			if err != nil {
				return err
			}
			v, err := parse(s)
			if err == nil {
				*dst = v
			}
			return err
		},
		show: func() string { return show(*dst) },
	}
}

func verbatim(s string) string { return s }

func text(dst *string) field {
	return scalar(dst, func(s string) (string, error) { return s, nil }, verbatim)
}

// program takes a name to look for on PATH, or a path.
func program(dst *string) field {
	return scalar(dst, func(s string) (string, error) {
		if path, err := expandTilde(s); err == nil {
			return path, nil
		}
		return s, nil
	}, verbatim)
}

// spaced takes text whose outer spaces matter. \n in it is a line break.
func spaced(dst *string) field {
	return field{
		set: func(in input) error {
			if in.node.Kind != yaml.ScalarNode {
				return errors.New("must be text")
			}
			*dst = strings.ReplaceAll(in.node.Value, `\n`, "\n")
			return nil
		},
		show: func() string { return strconv.Quote(*dst) },
	}
}

func secret(dst *string) field {
	return scalar(dst, func(s string) (string, error) {
		if strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return "", errors.New("has a space or an unusual character in it; paste it again")
		}
		return s, nil
	}, func(s string) string {
		if s == "" {
			return ""
		}
		return mask
	})
}

func parseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "1", "true", "yes", "on":
		return true, nil
	case "0", "false", "no", "off":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

func boolean(dst *bool) field {
	return scalar(dst, parseBool, strconv.FormatBool).among("true", "false")
}

// negated is a boolean that is stored as its opposite.
func negated(dst *bool) field {
	return scalar(dst, func(s string) (bool, error) {
		on, err := parseBool(s)
		return !on, err
	}, func(off bool) string { return strconv.FormatBool(!off) })
}

func parseChoice(s string, options ...string) (string, error) {
	s = strings.ToLower(s)
	if s == "false" {
		s = "off" // YAML 1.1 tools, Hermes among them, save a bare off as false
	}
	if !slices.Contains(options, s) {
		return "", fmt.Errorf("must be one of %s", strings.Join(options, ", "))
	}
	return s, nil
}

func choice(dst *string, options ...string) field {
	return scalar(dst, func(s string) (string, error) { return parseChoice(s, options...) }, verbatim).among(options...)
}

func progress(dst *string) field {
	return scalar(dst, func(s string) (string, error) {
		if on, err := parseBool(s); on {
			return "all", nil
		} else if err == nil || strings.EqualFold(s, "log") { // Hermes's word for "not in the chat"
			return "off", nil
		}
		return parseChoice(s, "off", "new", "all", "verbose")
	}, verbatim).among("off", "new", "all", "verbose")
}

func replyMode(dst *string) field {
	return scalar(dst, func(s string) (string, error) {
		if on, err := parseBool(s); !on && err == nil { // Hermes saves a bare off as false
			return "off", nil
		}
		return parseChoice(s, "off", "first", "all")
	}, verbatim).among("off", "first", "all")
}

func approveOrDeny(dst *bool) field {
	return scalar(dst, func(s string) (bool, error) {
		s, err := parseChoice(s, "deny", "approve")
		return s == "approve", err
	}, func(approve bool) string {
		if approve {
			return "approve"
		}
		return "deny"
	}).among("deny", "approve")
}

func count(dst *int) field {
	return scalar(dst, func(s string) (int, error) {
		n, err := strconv.Atoi(strings.ReplaceAll(s, "_", ""))
		if err != nil || n < 1 {
			return 0, errors.New("must be a whole number above 0")
		}
		return n, nil
	}, strconv.Itoa)
}

func port(dst *int) field {
	return scalar(dst, func(s string) (int, error) {
		n, err := strconv.ParseUint(s, 10, 16)
		if err != nil || n == 0 {
			return 0, errors.New("must be a port, from 1 to 65535")
		}
		return int(n), nil
	}, strconv.Itoa)
}

func formatFloat(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// decimal takes a number for which valid holds, and otherwise says what it must be.
func decimal(dst *float64, mustBe string, valid func(float64) bool) field {
	return scalar(dst, func(s string) (float64, error) {
		if f, err := strconv.ParseFloat(s, 64); err == nil && valid(f) {
			return f, nil
		}
		return 0, errors.New("must be " + mustBe)
	}, formatFloat)
}

func rate(dst *float64) field {
	return decimal(dst, "a number, 0 or more", func(f float64) bool { return f >= 0 && f < 1e9 })
}

func fraction(dst *float64) field {
	return decimal(dst, "a number above 0 and at most 1", func(f float64) bool { return f > 0 && f <= 1 })
}

func seconds(dst *time.Duration) field {
	return scalar(dst, func(s string) (time.Duration, error) {
		if s != "" && unicode.IsDigit(rune(s[len(s)-1])) {
			s += "s"
		}
		d, err := time.ParseDuration(s)
		if err != nil || d <= 0 {
			return 0, errors.New("must be a number of seconds above 0")
		}
		return d, nil
	}, func(d time.Duration) string { return formatFloat(d.Seconds()) })
}

// address takes a URL that paths are added to.
func address(dst *string) field {
	return scalar(dst, func(s string) (string, error) {
		s, err := parseURL(s)
		return strings.TrimRight(s, "/"), err
	}, showURL)
}

func parseURL(s string) (string, error) {
	u, err := url.Parse(s)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", errors.New("must be an address that starts with http:// or https://")
	}
	return s, nil
}

func showURL(s string) string {
	if u, err := url.Parse(s); err == nil && u.User != nil {
		u.User = nil
		return strings.Replace(u.String(), "://", "://"+mask+"@", 1)
	}
	return s
}

// pairs takes headers or variables, and shows only their names.
func pairs(dst *map[string]string) field {
	return field{
		set: func(in input) error {
			var nodes map[string]yaml.Node
			if in.node.Decode(&nodes) != nil {
				return errors.New("must be lines of Name: value")
			}
			all := make(map[string]string, len(nodes))
			for name, n := range nodes {
				value, err := in.child(&n).text()
				if err != nil {
					return fmt.Errorf("has an entry that %w", err)
				}
				all[name] = value
			}
			*dst = all
			return nil
		},
		show: func() string {
			shown := slices.Sorted(maps.Keys(*dst))
			for i := range shown {
				shown[i] += ": " + mask
			}
			return strings.Join(shown, ", ")
		},
	}
}

// absolute expands ~ and resolves a relative path against the working directory.
func absolute(path string) (string, error) {
	path, err := expandTilde(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
