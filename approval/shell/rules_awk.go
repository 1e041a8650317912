package shell

import "strings"

func awk(c *call) {
	scripts, files := c.scriptAndFiles("-e --source", "-f --file")
	for _, script := range scripts {
		if c.awkRuns(script.text) {
			c.flag(toolExec, "awk runs commands")
			c.checkProgram(script.text)
		}
		if _, target, ok := strings.Cut(strings.ReplaceAll(script.text, `> "`, `>"`), `>"/`); ok {
			file, _, _ := strings.Cut(target, `"`)
			c.write(byRedirect, word{text: "/" + file})
		}
	}
	if library, _ := c.value("-i --include"); library.text == "inplace" {
		c.write(byEdit, files...)
	}
}

// awkRuns reports whether an awk program calls system(), or has a pipe to anything but a plain command, which it checks.
func (c *call) awkRuns(program string) bool {
	previous := byte('(')
	for i := 0; i < len(program); i++ {
		switch b := program[i]; {
		case b == ' ' || b == '\t':
			continue
		case b == '"' || b == '/' && strings.IndexByte("(,~!{};&|=\n", previous) >= 0:
			i = closing(program, i+1, b)
		case b == '#':
			i = closing(program, i+1, '\n')
		case strings.HasPrefix(program[i:], "||"):
			i++
		case b == '|' && c.awkPipe(program[i+1:]):
		case b == '|', strings.HasPrefix(program[i:], "system") && strings.HasPrefix(strings.TrimLeft(program[i+len("system"):], " "), "("):
			return true
		}
		previous = program[min(i, len(program)-1)]
	}
	return false
}

// awkPipe checks the command in print | "command", and reports whether rest starts with one.
func (c *call) awkPipe(rest string) bool {
	rest, quoted := strings.CutPrefix(strings.TrimLeft(rest, " "), `"`)
	if !quoted {
		return false
	}
	command, rest, _ := strings.Cut(rest, `"`)
	if strings.Contains(command, `\`) || !hasAnyPrefix(strings.TrimLeft(rest, " "), "} ; \n") {
		return false
	}
	c.w.subshell(func() {
		c.w.in = stream{traits: c.w.in.traits | opaque}
		c.newShell(command, false, nil)
	})
	return true
}
