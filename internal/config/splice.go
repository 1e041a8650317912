package config

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// splice is a best effort at the edit as a person would type it. The last key gets
// either inline after its colon, or entries below it.
func splice(text string, at *entry, missing []string, inline string, entries []string) string {
	eol := "\n"
	if strings.Contains(text, "\r\n") {
		eol = "\r\n"
	}
	var lines []string
	if text != "" {
		lines = strings.Split(strings.TrimSuffix(text, eol), eol)
	}
	v := at.value
	after, indent := len(lines), 0 // at the top level, the new key goes last
	switch {
	case at.key == nil:
	case at.key.Line > len(lines) || v.Line > len(lines) && len(v.Content) > 0:
		return ""
	case len(v.Content) == 0:
		after, indent = at.key.Line, at.key.Column+1
		value := inline
		if len(missing) > 0 {
			value = ""
		}
		lines[after-1] = replaceValue(lines[after-1], at, value)
	case v.Style == yaml.FlowStyle:
		line := lines[v.Line-1]
		if end := strings.LastIndex(strings.TrimSuffix(line, v.LineComment), "]"); end >= 0 {
			lines[v.Line-1] = line[:end] + ", " + strings.Join(quoteAll(entries), ", ") + line[end:]
		}
		return strings.Join(lines, eol) + eol
	case v.Kind == yaml.MappingNode:
		after, indent = at.key.Line, v.Column-1
	default:
		after, indent = min(v.Content[len(v.Content)-1].Line, len(lines)), v.Column-1
		for after < len(lines) && strings.HasPrefix(lines[after], strings.Repeat(" ", indent+1)) {
			after++ // the last entry runs on
		}
	}
	var added []string
	for _, name := range missing {
		added = append(added, strings.Repeat(" ", indent)+name+":")
		indent += 2
	}
	if len(added) > 0 {
		added[len(added)-1] += inline
	}
	for _, e := range quoteAll(entries) {
		added = append(added, strings.Repeat(" ", indent)+"- "+e)
	}
	return strings.Join(slices.Insert(lines, after, added...), eol) + eol
}

// replaceValue puts inline in place of a value such as [] or null on its key's line, and keeps the comment.
func replaceValue(line string, e *entry, inline string) string {
	runes := []rune(line)
	if e.value.Line != e.key.Line || e.value.Column > len(runes) || e.value.Tag == "!!null" && e.value.Value == "" {
		key, rest, _ := strings.Cut(line, e.name+":")
		return key + e.name + ":" + inline + rest
	}
	comment := ""
	if before, ok := strings.CutSuffix(strings.TrimRight(line, " "), strings.TrimRight(e.value.LineComment, " ")); ok && e.value.LineComment != "" {
		comment = line[len(strings.TrimRight(before, " \t")):]
	}
	return strings.TrimRight(string(runes[:e.value.Column-1]), " ") + inline + comment
}

// typed gives a value as it is written after its key.
func typed(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.SequenceNode:
		items := make([]string, len(n.Content))
		for i, item := range n.Content {
			items[i] = typed(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	case n.Style == yaml.DoubleQuotedStyle:
		return strconv.Quote(n.Value)
	}
	return n.Value
}

// quoteAll relies on Go's escapes being a subset of YAML's.
func quoteAll(entries []string) []string {
	quoted := make([]string, len(entries))
	for i, e := range entries {
		quoted[i] = strconv.Quote(e)
	}
	return quoted
}

// lastLine is the number of the line on which e's value ends, to judge by the indentation.
func lastLine(lines []string, e *entry) int {
	last, depth := e.key.Line, e.key.Column-1
	if e.key == e.value { // an item of a list, whose keys line up with its first
		depth--
	}
	for i := last; i < len(lines); i++ {
		text := strings.TrimLeft(lines[i], " ")
		switch indent := len(lines[i]) - len(text); {
		case isRemark(text):
		case indent > depth || indent == depth && strings.HasPrefix(text, "- "):
			last = i + 1
		default:
			return last
		}
	}
	return last
}

// dropLines removes lines[from:to], but for comments.
func dropLines(lines []string, from, to int) []string {
	from, to = min(from, len(lines)), min(to, len(lines))
	comments := slices.DeleteFunc(slices.Clone(lines[from:to]), func(line string) bool { return !isRemark(line) })
	return slices.Replace(lines, from, to, comments...)
}

// isRemark reports whether a line is blank or a comment.
func isRemark(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}
