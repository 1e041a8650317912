package config

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

var errNotPatterns = errors.New("must be a list with one quoted pattern a line, as in - 'git push *'")

// guardPatterns takes command patterns that restrict. None may be lost, so
// anything unclear is an error. Like all command patterns they are never
// expanded, trimmed or split at commas.
func guardPatterns(dst *[]string) field {
	return listField(dst, func(in input) ([]string, error) {
		items, ok := patternNodes(in)
		if !ok {
			s := strings.TrimSpace(in.node.Value)
			isBrokenList := strings.HasPrefix(s, `["`) || strings.HasPrefix(s, "['")
			if in.node.ShortTag() != "!!str" || isBrokenList || strings.Contains(in.node.Value, "\n") {
				return nil, errNotPatterns
			}
			if strings.Contains(s, ",") {
				in.warn("is read as one pattern, commas included; for several, write a list")
			}
			items = []*yaml.Node{in.node}
		}
		var patterns []string
		for _, n := range items {
			if isBlank(n) {
				continue
			}
			pattern, ok := patternText(n)
			if !ok {
				return nil, errNotPatterns
			}
			patterns = append(patterns, pattern)
		}
		return patterns, nil
	})
}

// grantPatterns takes command patterns that permit. What is unclear is left out.
func grantPatterns(dst *[]string) field {
	return listField(dst, func(in input) ([]string, error) {
		items, ok := patternNodes(in)
		if !ok {
			return nil, errNotPatterns
		}
		var patterns []string
		for i, n := range items {
			if pattern, ok := patternText(n); ok && n.ShortTag() != "!!int" {
				patterns = append(patterns, pattern)
			} else {
				in.warn(fmt.Sprintf("entry %d is ignored: it must be text in straight quotes", i+1))
			}
		}
		return patterns, nil
	})
}

func patternNodes(in input) (items []*yaml.Node, isList bool) {
	if in.node.Kind == yaml.SequenceNode {
		return in.node.Content, true
	}
	if quoted := quotedList(in.node.Value); quoted != nil {
		in.warn("is a list inside a string; it is read as a list, but save it as one")
		return quoted.Content, true
	}
	return nil, false
}

// patternText refuses what YAML would read otherwise than it was meant: an
// unquoted "a: b", a leading "!", which makes a tag, and curly quotes.
func patternText(n *yaml.Node) (pattern string, ok bool) {
	n = unalias(n)
	if n.Kind != yaml.ScalarNode || !strings.HasPrefix(n.ShortTag(), "!!") || n.Style == 0 && isCurlyQuoted(n.Value) {
		return "", false
	}
	err := n.Decode(&pattern)
	return pattern, err == nil && pattern != ""
}

func isCurlyQuoted(s string) bool { return strings.HasPrefix(s, "“") || strings.HasPrefix(s, "‘") }
