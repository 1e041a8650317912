package config

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// formatAssignment quotes what a shell or a service manager would read otherwise.
func formatAssignment(name, value string) (string, error) {
	switch {
	case name == "" || !isVariable(name) || strings.Trim(name, capitals+digits+"_") != "":
		return "", errors.New("a variable's name is capital letters, digits and _")
	case strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }):
		return "", errors.New("the value must be one line of text")
	case strings.ContainsAny(value, `'\`) && strings.ContainsAny(value, "$`"):
		return "", errors.New("a value with both ' or \\ and $ or ` cannot be quoted safely; write it with `hermes config edit --env`")
	case strings.ContainsAny(value, `'\`):
		value = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	case strings.Trim(strings.ToUpper(value), capitals+digits+"_-.,:/@+") != "":
		value = "'" + value + "'"
	}
	return name + "=" + value, nil
}

// A span is where a statement stands in a file: up to end, or with its line break up to next.
type span struct{ start, end, next int }

func findAssignments(text, name string) (found []span, err error) {
	lines := splitLines(text)
	starts := make([]int, len(lines)+1) // where each line is in text
	for i, l := range lines {
		starts[i+1] = starts[i] + len(l) + 1
		if strings.HasPrefix(text[starts[i]+len(l):], "\r\n") {
			starts[i+1]++
		}
	}
	err = eachAssignment(lines, dotenvFile, func(a assignment, used int) {
		if last := a.line + used - 2; a.name == name {
			found = append(found, span{starts[a.line-1], starts[last] + len(lines[last]), min(starts[last+1], len(text))})
		}
	})
	return found, err
}

// assign puts a value in place of the one that is in force, or at the end.
func assign(text, name, value string) (string, error) {
	line, err := formatAssignment(name, value)
	if err != nil {
		return "", err
	}
	found, err := findAssignments(text, name)
	if err != nil {
		return "", err
	}
	if len(found) > 0 {
		at := found[len(found)-1]
		old := text[at.start:at.end]
		if strings.Fields(old)[0] == "export" {
			line = "export " + line
		}
		return text[:at.start] + line + commentOf(old) + text[at.end:], nil
	}
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	if text != "" && !strings.ContainsAny(text[len(text)-1:], "\r\n") {
		text += newline
	}
	return text + line + newline, nil
}

// commentOf gives the comment that ends a statement, with the spaces before it.
func commentOf(statement string) string {
	whole, _, _ := parseAssignment(splitLines(statement))
	for i := range statement {
		if statement[i] != '#' || statement[i-1] != ' ' && statement[i-1] != '\t' {
			continue
		}
		if a, _, err := parseAssignment(splitLines(statement[:i])); err == nil && a == whole {
			return statement[len(strings.TrimRight(statement[:i], " \t")):]
		}
	}
	return ""
}

// unassign removes every assignment to name, so that no earlier one comes into force.
func unassign(text, name string) (string, error) {
	found, err := findAssignments(text, name)
	for _, at := range slices.Backward(found) {
		text = text[:at.start] + text[at.next:]
	}
	return text, err
}
