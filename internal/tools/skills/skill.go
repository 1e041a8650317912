package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/hermesgw/hermes/internal/injection"
	"github.com/hermesgw/hermes/internal/prose"
)

const (
	manifest       = "SKILL.md"
	maxManifest    = 1 << 20
	maxFrontMatter = 16 << 10
	maxName        = 64
)

// A Skill is a folder with a SKILL.md.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Folder is relative to the library's.
	Folder string `json:"folder"`
	// Platforms are the operating systems that it is for. None means all.
	Platforms []string `json:"platforms,omitempty"`
	Variables []Need   `json:"variables,omitempty"`
	Files     []Need   `json:"credential_files,omitempty"`
	// Problem says why it cannot be loaded.
	Problem string `json:"problem,omitempty"`
}

// A Need is a variable or a credential file that a skill declares.
type Need struct {
	Name string `json:"name"`
	Help string `json:"help,omitempty"`
}

// UnmarshalYAML implements yaml.Unmarshaler. A need is a name, or a mapping that has one.
func (n *Need) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&n.Name)
	}
	var fields struct{ Name, Path, Help, Prompt, Description string }
	err := node.Decode(&fields)
	*n = Need{cmp.Or(fields.Path, fields.Name), cmp.Or(fields.Help, fields.Prompt, fields.Description)}
	return err
}

// A list may be written as its only item.
type list[T any] []T

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *list[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return node.Decode((*[]T)(l))
	}
	*l = make([]T, 1)
	return node.Decode(&(*l)[0])
}

// runsHere reports whether the skill is for this operating system.
func (s Skill) runsHere() bool {
	return len(s.Platforms) == 0 || slices.ContainsFunc(s.Platforms, func(p string) bool {
		return strings.Replace(strings.ToLower(p), "macos", "darwin", 1) == runtime.GOOS
	})
}

// Unusable says why the skill cannot be loaded here, or is empty.
func (s Skill) Unusable() string {
	if s.Problem == "" && !s.runsHere() {
		return "it is only for " + clip(strings.Join(s.Platforms, ", "), 100)
	}
	return s.Problem
}

// readSkill reads the skill in dir, and its instructions. One that is broken has a Problem.
func readSkill(dir, folder string) (s Skill, body string) {
	s = Skill{Name: path.Base(folder), Folder: folder}
	data, err := readFile(dir, manifest, maxManifest)
	if err == nil {
		body, err = s.parse(injection.Decode(data))
	}
	if err != nil {
		s.Problem = manifest + ": " + clip(err.Error(), 300)
	}
	return s, body
}

func (s *Skill) parse(text string) (body string, err error) {
	front, body, err := splitFrontMatter(text)
	if err != nil {
		return "", err
	}
	var fields struct {
		Name, Description string
		Platforms         list[string]
		Variables         list[Need] `yaml:"required_environment_variables"`
		Files             list[Need] `yaml:"required_credential_files"`
	}
	if err := yaml.Unmarshal([]byte(front), &fields); err != nil && yaml.Unmarshal([]byte(quoteProse(front)), &fields) != nil {
		return "", fmt.Errorf("mend the front matter: %w", err)
	}
	name := strings.Join(strings.Fields(cmp.Or(fields.Name, s.Name)), "-")
	if !isName(name, "-_.") || len(name) > maxName || strings.Contains("-_.", name[:1]) {
		return "", fmt.Errorf("give it a name of up to %d letters, digits, dashes, dots and underscores that starts with a letter or digit", maxName)
	}
	s.Name = name
	// The name and description reach every conversation's instructions, unasked.
	if found := injection.Scan(name + ": " + fields.Description); found != nil {
		return "", fmt.Errorf("its description looks like prompt injection (%s)", injection.Kinds(found))
	}
	for _, v := range fields.Variables {
		if !isName(v.Name, "_") {
			return "", fmt.Errorf("%.40q in required_environment_variables is not a variable's name", v.Name)
		}
	}
	for _, f := range fields.Files {
		if !filepath.IsLocal(f.Name) || strings.HasPrefix(f.Name, "~") {
			return "", fmt.Errorf("%.40q in required_credential_files must be a path inside HERMES_HOME, relative to it", f.Name)
		}
	}
	s.Description = prose.OneLine(fields.Description)
	s.Platforms = strings.Fields(strings.ReplaceAll(strings.Join(fields.Platforms, " "), ",", " "))
	s.Variables, s.Files = fields.Variables, fields.Files
	return body, nil
}

// quoteProse quotes each top-level value that is no YAML, as in "description: Use when: it rains".
// Other agents take those as text, so published skills have them.
func quoteProse(front string) string {
	var entries []string // each with its indented lines
	for line := range strings.Lines(front) {
		if last := len(entries) - 1; last >= 0 && line[0] == ' ' {
			entries[last] += line
		} else {
			entries = append(entries, line)
		}
	}
	for i, entry := range entries {
		key, value, _ := strings.Cut(entry, ": ")
		if isName(key, "-_") && yaml.Unmarshal([]byte(entry), new(yaml.Node)) != nil {
			entries[i] = key + ": " + strconv.Quote(prose.OneLine(value)) + "\n"
		}
	}
	return strings.Join(entries, "")
}

// splitFrontMatter leaves the opening dashes in front, so that YAML's line numbers are the file's.
func splitFrontMatter(text string) (front, body string, err error) {
	at := 0
	for line := range strings.Lines(text) {
		dashes := strings.TrimRight(line, " \t\n") == "---"
		switch {
		case at == 0 && !dashes:
			return "", "", errors.New("it must start with front matter: a line of ---, name and description, and another ---")
		case at > 0 && at <= maxFrontMatter && dashes:
			return text[:at], strings.TrimSpace(text[at+len(line):]), nil
		}
		at += len(line)
	}
	return "", "", fmt.Errorf("no line of --- closes the front matter within %d KB", maxFrontMatter>>10)
}

func isName(s, punctuation string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(punctuation, r)
	})
}

// clip puts s on one line of about n bytes at most.
func clip(s string, n int) string { return prose.Cut(prose.OneLine(s), n) }

// readFile reads a regular file of dir. Neither the name nor a link can lead out of dir.
func readFile(dir, name string, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return readIn(root, name, limit)
}

func readIn(root *os.Root, name string, limit int64) ([]byte, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is over %d KB", limit>>10)
	}
	return data, err
}
