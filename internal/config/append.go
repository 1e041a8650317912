package config

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Append adds command patterns to the list AllowlistKey or OutsideKey in config.yaml, unless it
// has them. When it returns nil they are on disk, and Current has them exactly as given.
func (l *Live) Append(key string, entries ...string) error {
	if key != AllowlistKey && key != OutsideKey {
		return fmt.Errorf("%s is not a list that can be added to", key)
	}
	if slices.Contains(entries, "") {
		return fmt.Errorf("cannot add an empty entry to %s", key)
	}
	return l.extend(key, entries...)
}

func (l *Live) extend(key string, entries ...string) error {
	if err := l.rewrite(configName, func(text string) (string, error) { return addToList(text, key, entries) }); err != nil {
		return fmt.Errorf("cannot add to %s: %w", key, err)
	}
	return nil
}

// Remove takes a command pattern out of a list that Append adds to.
func (l *Live) Remove(key, entry string) error {
	if err := l.rewrite(configName, func(text string) (string, error) { return removeFromList(text, key, entry) }); err != nil {
		return fmt.Errorf("cannot remove from %s: %w", key, err)
	}
	return nil
}

// Acknowledge saves in config.yaml that an advisory has been dealt with.
func (l *Live) Acknowledge(id string) error { return l.extend(acknowledgedKey, id) }

// addToList returns text with entries added to the list at path.
func addToList(text, path string, entries []string) (string, error) {
	doc, err := parseDocument(text)
	if err != nil {
		return "", err
	}
	at, missing := doc.deepest(path)
	var present []string
	if len(missing) == 0 && !isBlank(at.value) {
		if err := grantPatterns(&present).set(input{node: at.value, warn: func(string) {}}); err != nil {
			return "", fmt.Errorf("%s: it %w", at.source(), err)
		}
	}
	var added []string
	for _, e := range entries {
		if !slices.Contains(present, e) && !slices.Contains(added, e) {
			added = append(added, e)
		}
	}
	if len(added) == 0 {
		return text, nil
	}
	if at.shared {
		return "", sharedError(at)
	}
	if at.isScalar() { // a list inside a string becomes a real one
		added = append(present, added...)
	}

	spliced := splice(text, at, missing, "", added)
	growList(growKeys(at.value, missing), added)
	return doc.render(spliced)
}

func growList(n *yaml.Node, entries []string) {
	become(n, yaml.SequenceNode)
	for _, e := range entries {
		item := quotedNode(e)
		if !utf8.ValidString(e) {
			item.Tag, item.Value = "!!binary", base64.StdEncoding.EncodeToString([]byte(e))
		}
		n.Content = append(n.Content, item)
	}
}

func removeFromList(text, path, entry string) (string, error) {
	doc, err := parseDocument(text)
	if err != nil {
		return "", err
	}
	at := doc.paths[path]
	if at == nil {
		return text, nil
	}
	if at.shared {
		return "", sharedError(at)
	}
	items, _ := patternNodes(input{node: at.value, warn: func(string) {}})
	lines := strings.SplitAfter(text, "\n")
	kept := slices.DeleteFunc(slices.Clone(items), func(n *yaml.Node) bool {
		pattern, _ := patternText(n)
		if pattern == entry && n.Line <= len(lines) {
			lines[n.Line-1] = ""
		}
		return pattern == entry
	})
	if len(kept) == len(items) {
		return text, nil
	}
	list := at.value
	list.Kind, list.Tag, list.Value, list.Content, list.Style = yaml.SequenceNode, "", "", kept, list.Style&yaml.FlowStyle
	if len(kept) == 0 {
		list.Kind, list.Tag, list.Style = yaml.ScalarNode, "!!null", 0
	}
	return doc.render(strings.Join(lines, ""))
}
