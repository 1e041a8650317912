package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/joho/godotenv"
)

const dotenvFile = ".env"

// An assignment is one NAME=value of .env.
type assignment struct {
	name, value string
	line        int
	literal     bool // in single quotes, so not expanded
}

// eachAssignment visits the statements of a file, with the number of lines in each.
func eachAssignment(lines []string, file string, visit func(a assignment, used int)) error {
	for i := 0; i < len(lines); i++ {
		if line := strings.TrimSpace(lines[i]); line == "" || line[0] == '#' {
			continue
		}
		a, used, err := parseAssignment(lines[i:])
		if err != nil {
			return fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
		a.line = i + 1
		i += used - 1
		visit(a, used)
	}
	return nil
}

func (l *loader) loadDotenv(text string) error {
	return eachAssignment(splitLines(text), l.dotenvName, func(a assignment, _ int) {
		var err error
		if !a.literal {
			if a.value, err = l.expand(a.value); err != nil {
				l.warnf("%s:%d: %s refers to a variable that is not set, and is taken as written", l.dotenvName, a.line, a.name)
			}
		}
		if earlier, ok := l.dotenv[a.name]; ok && earlier.value != a.value && earlier.value != "" {
			l.warnf("%s:%d: %s replaces the one on line %d", l.dotenvName, a.line, a.name, earlier.line)
		}
		l.dotenv[a.name] = a
		l.assignments = append(l.assignments, a)
	})
}

// parseAssignment reads the statement that starts lines, and says how many it
// took. godotenv gets one statement at a time, since its errors have no line
// number and quote the rest of the file. It reads the name and a quoted value.
// An unquoted value is taken as written: godotenv would drop "$ABC" from a
// password and read "NAME= # note" as a value.
func parseAssignment(lines []string) (a assignment, used int, err error) {
	head, tail, ok := strings.Cut(lines[0], "=")
	if strings.Contains(lines[0], "\x00") {
		return a, 0, errors.New("this is not plain text; save the file as UTF-8")
	}
	if a.name, _, _ = parseStatement(head + "="); !ok || a.name == "" || strings.ContainsAny(head, ":#") {
		return a, 0, errors.New("expected NAME=value; correct the line, or start it with # to make it a comment")
	}
	value := strings.TrimSpace(tail)
	if isCurlyQuoted(value) {
		return a, 0, errors.New("the value is in curly quotes; use straight ones, or none")
	}
	if !strings.HasPrefix(value, `"`) && !strings.HasPrefix(value, "'") {
		tail, _, _ = strings.Cut(tail, " #")
		tail, _, _ = strings.Cut(tail, "\t#")
		a.value = strings.TrimSpace(tail)
		return a, 1, nil
	}
	a.literal = value[0] == '\''
	for i, line := range lines {
		if !strings.Contains(line, value[:1]) {
			continue
		}
		if quoted, ok := unquote(strings.Join(lines[:i+1], "\n"), a.literal); ok {
			a.value = quoted
			return a, i + 1, nil
		}
	}
	return a, 0, errors.New("the quotes do not pair up; close them at the end of the value")
}

// unquote hides from godotenv, behind control characters, what it gets wrong in
// double quotes: it expands $NAME, drops the backslash of \q, and loses a final \" or \\.
func unquote(statement string, literal bool) (string, bool) {
	if literal {
		_, value, ok := parseStatement(statement)
		return value, ok
	}
	hide := strings.NewReplacer("$", "\x00", `\"`, "\x01", `\\`, "\x02", `\n`, `\n`, `\r`, `\r`, `\`, "\x02")
	_, value, ok := parseStatement(hide.Replace(statement))
	return strings.NewReplacer("\x00", "$", "\x01", `"`, "\x02", `\`).Replace(value), ok
}

func parseStatement(s string) (name, value string, ok bool) {
	parsed, err := godotenv.Unmarshal(s)
	if err != nil || len(parsed) != 1 {
		return "", "", false
	}
	for name, value = range parsed {
		if strings.ContainsAny(name, " \t") {
			return "", "", false
		}
	}
	return name, value, true
}
