package config

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// setValue returns text with value, a scalar or a list of them, at path.
func setValue(text, path string, value *yaml.Node) (string, error) {
	doc, err := parseDocument(text)
	if err != nil {
		return "", err
	}
	at, missing := doc.deepest(path)
	if len(missing) == 0 && at.isScalar() && value.Kind == yaml.ScalarNode && at.value.Value == value.Value && at.value.Tag != "!!null" {
		return text, nil
	}
	if at.shared {
		return "", sharedError(at)
	}
	if len(missing) > 0 && at.value.Kind != yaml.MappingNode && !isEmpty(at.value) {
		// "model: NAME" moves down to model.default, to make room for its siblings.
		long := longForm(at.path)
		if long == "" || !at.isScalar() {
			return "", fmt.Errorf("%s: %s holds a value, not keys; make the change by hand", at.source(), at.path)
		}
		if text, err = doc.put(text, long, valueNode(at.value.Value)); err != nil {
			return "", err
		}
		return setValue(text, path, value)
	}
	return doc.put(text, path, value)
}

func (d *document) put(text, path string, value *yaml.Node) (string, error) {
	at, missing := d.deepest(path)
	if len(missing) == 0 && at.key != at.value {
		// What stood on the lines below the key goes.
		lines := strings.SplitAfter(text, "\n")
		text = strings.Join(dropLines(lines, at.key.Line, lastLine(lines, at)), "")
		at.value.Content = nil
	}
	spliced := splice(text, at, missing, " "+typed(value), nil)
	n := growKeys(at.value, missing)
	n.Kind, n.Style, n.Tag, n.Value, n.Content = value.Kind, value.Style, value.Tag, value.Value, value.Content
	return d.render(spliced)
}

// removeKey returns text without the key at path, and without the sections that this empties.
func removeKey(text, path string) (string, error) {
	doc, err := parseDocument(text)
	if err != nil {
		return "", err
	}
	at := doc.paths[path]
	if at == nil {
		return text, nil
	}
	parent := doc.parentOf(at)
	for parent != doc.root && len(parent.children) == 1 && len(parent.value.Content) <= 2 && !at.shared {
		at, parent = parent, doc.parentOf(parent)
	}
	if at.shared {
		return "", sharedError(at)
	}
	lines := strings.SplitAfter(text, "\n")
	lines = dropLines(lines, at.key.Line-1, lastLine(lines, at))
	parent.value.Content = slices.DeleteFunc(parent.value.Content, func(n *yaml.Node) bool { return n == at.key || n == at.value })
	return doc.render(strings.Join(lines, ""))
}

func (d *document) parentOf(e *entry) *entry {
	if e.path == e.name {
		return d.root
	}
	return d.paths[strings.TrimSuffix(e.path, "."+e.name)]
}

// valueNode leaves bare only what every reader of YAML takes the same way.
func valueNode(s string) *yaml.Node {
	if s == "true" || s == "false" || s == "0" || signedNumber(s) != "" && len(s) < 19 {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: s}
	}
	if f, err := strconv.ParseFloat(s, 64); err == nil && formatFloat(f) == s && strings.Contains(s, ".") {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: s}
	}
	return quotedNode(s)
}

func quotedNode(s string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: s}
}

func isEmpty(n *yaml.Node) bool {
	return isBlank(n) || n.Kind != yaml.ScalarNode && len(n.Content) == 0
}

func sharedError(e *entry) error {
	return fmt.Errorf("%s: %s is shared through a YAML anchor, so other settings would change too; make the change by hand", e.source(), e.path)
}

// render returns spliced, which leaves the rest of the file as it was, if it says what the
// edited tree says. Otherwise it writes out the tree, which keeps comments but not spacing.
func (d *document) render(spliced string) (string, error) {
	if sameData(spliced, d.root.value) {
		return spliced, nil
	}
	tree := d.tree
	if tree.IsZero() {
		tree = d.root.value
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if encoder.Encode(tree) != nil || encoder.Close() != nil || !sameData(out.String(), d.root.value) {
		return "", fmt.Errorf("%s is laid out in a way that cannot be edited safely; make the change by hand", configName)
	}
	return out.String(), nil
}

// deepest returns the last entry on the way to path, and the keys that are missing below it.
func (d *document) deepest(path string) (at *entry, missing []string) {
	parts := strings.Split(path, ".")
	for n := len(parts); n > 0; n-- {
		if e := d.paths[strings.Join(parts[:n], ".")]; e != nil {
			return e, parts[n:]
		}
	}
	return d.root, parts
}

func become(n *yaml.Node, kind yaml.Kind) {
	if n.Kind != kind || len(n.Content) == 0 {
		*n = yaml.Node{Kind: kind, HeadComment: n.HeadComment, FootComment: n.FootComment + n.LineComment}
	}
}

// growKeys nests the missing keys under n, and returns the value of the last.
func growKeys(n *yaml.Node, missing []string) *yaml.Node {
	for _, name := range missing {
		become(n, yaml.MappingNode)
		child := &yaml.Node{}
		n.Content = append(n.Content, scalarNode(name), child)
		n = child
	}
	return n
}

func sameData(text string, want *yaml.Node) bool {
	doc, err := parseDocument(text)
	var a, b map[string]any
	return err == nil && doc.root.value.Decode(&a) == nil && want.Decode(&b) == nil && reflect.DeepEqual(a, b)
}
