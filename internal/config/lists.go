package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

func listField(dst *[]string, parse func(input) ([]string, error)) field {
	return field{
		set: func(in input) (err error) {
			*dst, err = parse(in)
			return err
		},
		show: func() string { return "[" + strings.Join(quoteAll(*dst), ", ") + "]" },
	}
}

// list takes a YAML list or a comma string.
func list(dst *[]string) field { return listField(dst, parseList) }

func parseList(in input) ([]string, error) {
	if in.node.Kind == yaml.ScalarNode {
		s, err := in.text()
		if err != nil {
			return nil, err
		}
		quoted := quotedList(s)
		if quoted == nil {
			return splitCommas(s), nil
		}
		in = input{node: quoted}
	}
	if in.node.Kind != yaml.SequenceNode {
		return nil, errors.New("must be a list")
	}
	items := make([]string, 0, len(in.node.Content))
	for i, n := range in.node.Content {
		s, err := in.child(n).text()
		switch {
		case err != nil:
			return nil, fmt.Errorf("entry %d %w", i+1, err)
		case isBlank(n):
		case n.Value != s: // a ${VAR} may hold several entries
			items = append(items, splitCommas(s)...)
		default:
			items = append(items, s)
		}
	}
	return items, nil
}

func splitCommas(s string) []string {
	items := make([]string, 0, strings.Count(s, ",")+1)
	for item := range strings.SplitSeq(s, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// quotedList recovers a list that was saved as one string, or returns nil.
func quotedList(s string) *yaml.Node {
	s = strings.TrimSpace(s)
	isFlow := strings.HasPrefix(s, "[") && strings.HasSuffix(s, "]")
	if !isFlow && !strings.HasPrefix(s, "- ") {
		return nil
	}
	var doc yaml.Node
	if yaml.Unmarshal([]byte(s), &doc) != nil || doc.Content[0].Kind != yaml.SequenceNode {
		return nil
	}
	return doc.Content[0]
}

// arguments takes a program's arguments, which are never trimmed or split.
func arguments(dst *[]string) field {
	return listField(dst, func(in input) ([]string, error) {
		if in.node.Kind != yaml.SequenceNode {
			return nil, errors.New(`must be a list, as in ["-y", "NAME"]`)
		}
		args := make([]string, len(in.node.Content))
		for i, n := range in.node.Content {
			if n = unalias(n); n.Kind != yaml.ScalarNode {
				return nil, fmt.Errorf("entry %d must be text in quotes", i+1)
			}
			var err error
			if args[i], err = in.expand(n.Value); err != nil {
				return nil, fmt.Errorf("entry %d %w", i+1, err)
			}
		}
		return args, nil
	})
}

// paths takes a list of full paths.
func paths(dst *[]string) field {
	return listField(dst, func(in input) ([]string, error) {
		items, err := parseList(in)
		var full []string
		for i, item := range items {
			if path, err := expandTilde(item); err == nil && filepath.IsAbs(path) {
				full = append(full, filepath.Clean(path))
			} else {
				in.warn(fmt.Sprintf("entry %d is ignored: it must start with / or ~/", i+1))
			}
		}
		return full, err
	})
}

// pathList takes folders joined as in PATH.
func pathList(dst *[]string) field {
	return listField(dst, func(in input) ([]string, error) {
		var roots []string
		for _, root := range filepath.SplitList(in.node.Value) {
			if root = strings.TrimSpace(root); root == "" {
				continue
			}
			root, err := absolute(root)
			if err != nil {
				return nil, fmt.Errorf("must be full paths (%w)", err)
			}
			roots = append(roots, root)
		}
		if len(roots) == 0 {
			return nil, errors.New("names no folder")
		}
		return roots, nil
	})
}

// expressions takes regular expressions, which match in any letter case.
func expressions(dst *[]*regexp.Regexp) field {
	var sources []string
	return listField(&sources, func(in input) ([]string, error) {
		in.expand = nil
		items, err := parseList(in)
		if s := in.node.Value; quotedList(s) == nil && strings.ContainsAny(s, "\n[{(") { // its commas may be its own
			items = strings.FieldsFunc(strings.TrimSpace(s), func(r rune) bool { return r == '\n' })
		}
		var kept []string
		for i, item := range items {
			if re, err := regexp.Compile("(?i)" + item); err == nil {
				*dst, kept = append(*dst, re), append(kept, item)
			} else {
				in.warn(fmt.Sprintf("entry %d is ignored: it must be an RE2 expression, which has no look-around", i+1))
			}
		}
		return kept, err
	})
}
