package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Changes are new values by name. Variables go to .env and YAML paths to config.yaml. "" unsets one.
// A setting that holds a list also takes one written as ["a", "b"].
type Changes map[string]string

// emptyText is the change that saves "" in config.yaml, for the few keys where that is a value.
const emptyText = `""`

// ParseChanges reads NAME=value lines as .env has them. file is for errors.
func ParseChanges(data []byte, file string) (Changes, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	c := Changes{}
	return c, eachAssignment(splitLines(text), file, func(a assignment, _ int) { c[a.name] = a.value })
}

// Check refuses what is not a variable that .env can hold.
func (c Changes) Check() error {
	for name, value := range c {
		if _, err := formatAssignment(name, value); err != nil {
			return err // without the name, which may be a misplaced secret
		}
	}
	return nil
}

func fileOf(name string) string {
	if isVariable(name) {
		return dotenvFile
	}
	return configName
}

// edit applies the changes that belong in a file.
func (c Changes) edit(file, text string) (_ string, err error) {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		switch value := c[name]; {
		case fileOf(name) != file:
		case file == dotenvFile && value == "":
			text, err = unassign(text, name)
		case file == dotenvFile:
			text, err = assign(text, name, value)
		case value == "":
			text, err = removeKey(text, name)
		default:
			var node *yaml.Node
			if node, err = nodeFor(name, value); err == nil {
				text, err = setValue(text, name, node)
			}
		}
		if err != nil {
			return "", fmt.Errorf("cannot set %s: %w", name, err)
		}
	}
	return text, nil
}

var errNotList = errors.New(`must be a list, as in '["first", "second"]'`)

// nodeFor gives a change's value as config.yaml is to hold it.
func nodeFor(name, value string) (*yaml.Node, error) {
	if value == emptyText {
		return valueNode(""), nil
	}
	if !strings.HasPrefix(value, "[") || !keyNamed(name).takes(yaml.SequenceNode) {
		return valueNode(value), nil
	}
	parsed := quotedList(value)
	if parsed == nil {
		return nil, errNotList
	}
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range parsed.Content {
		text, ok := patternText(item)
		if !ok {
			return nil, errNotList
		}
		list.Content = append(list.Content, quotedNode(text))
	}
	return list, nil
}

// Preview gives the settings as they would be with the changes, and writes nothing.
func (l *Live) Preview(c Changes) (*Settings, error) { return l.preview(c.edit) }

func (l *Live) preview(edit func(file, text string) (string, error)) (*Settings, error) {
	return load(l.home, l.process, func(path string) ([]byte, error) {
		f := readFile(path, l.now())
		if path != filepath.Join(l.home, dotenvFile) && path != filepath.Join(l.home, configName) || f.err != nil && !errors.Is(f.err, fs.ErrNotExist) {
			return f.data, f.err
		}
		text, err := decodeText(f.data)
		if err == nil {
			text, err = edit(filepath.Base(path), text)
		}
		return []byte(text), err
	})
}

// Write is the one way to set and unset keys. It keeps the rest of both files, and refuses changes
// with which they would not load. When it returns nil the values are on disk.
func (l *Live) Write(c Changes) error {
	if _, err := l.Preview(c); err != nil {
		return err
	}
	changed := map[string]bool{}
	for name := range c {
		changed[fileOf(name)] = true
	}
	// Secrets go first, so that config.yaml never names a model that lacks its key.
	if changed[dotenvFile] {
		if err := l.rewrite(dotenvFile, func(text string) (string, error) { return c.edit(dotenvFile, text) }); err != nil {
			return err
		}
		path := filepath.Join(l.home, dotenvFile)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0 { // it needed no edit
			if err := os.Chmod(path, 0o600); err != nil {
				return err
			}
		}
	}
	if !changed[configName] {
		return nil
	}
	return l.rewrite(configName, func(text string) (string, error) { return c.edit(configName, text) })
}

// Save is Write for changes that the user has not seen one by one. If they unset a key of
// config.yaml, it first copies that file, and gives the copy's path.
func (l *Live) Save(c Changes) (copied string, err error) {
	for name, value := range c {
		if value != "" || isVariable(name) || copied != "" {
			continue
		}
		data, err := os.ReadFile(filepath.Join(l.home, configName))
		if err == nil {
			copied = filepath.Join(l.home, configName+".before-"+l.now().Format("20060102-150405.000"))
			err = replaceFile(copied, string(data), 0o600, func() error { return nil })
		}
		if err != nil {
			return "", err
		}
	}
	return copied, l.Write(c)
}
