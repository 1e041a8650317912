package shell

import "strings"

func sedOperands(o options) (scripts, files []word) {
	if o.operand(0) == "" { // the empty suffix of BSD's -i ''
		o.operands = o.after(1)
	}
	return o.scriptAndFiles("-e --expression", "-f --file")
}

func sed(c *call) {
	scripts, files := sedOperands(c.options)
	for _, script := range scripts {
		written, runs := sedEffects(script.text)
		for _, file := range written {
			c.write(byRedirect, word{text: file})
		}
		if runs {
			c.flag(toolExec, "sed runs commands")
		}
	}
	if c.has("-i -I --in-place") {
		c.write(byEdit, files...)
	}
	c.out.parts = nil
}

// sedEffects finds the commands and flags w and e, which write a file and run a command.
func sedEffects(s string) (written []string, runs bool) {
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '/':
			i = closingRegexp(s, i+1, '/')
		case '\\':
			if i+1 < len(s) {
				i = closing(s, i+2, s[i+1])
			}
		case 's', 'y':
			i = endOfSubstitution(s, i)
		case 'e':
			return written, true
		case 'w', 'W':
			end := closing(s, i, '\n')
			written = append(written, strings.TrimSpace(s[i+1:end]))
			i = end
		case 'a', 'i', 'c', 'r', 'R', '#':
			i = closing(s, i, '\n')
		case ':', 'b', 't', 'T':
			for i < len(s) && s[i] != ';' && s[i] != '\n' {
				i++
			}
		}
	}
	return written, false
}

// endOfSubstitution returns the last index of the s or y command at start, short of a flag e or w.
func endOfSubstitution(s string, start int) int {
	if start+1 == len(s) {
		return start
	}
	delimiter := s[start+1]
	i := closing(s, start+2, delimiter)
	if s[start] == 's' {
		i = closingRegexp(s, start+2, delimiter)
	}
	for i = closing(s, i+1, delimiter); i+1 < len(s) && strings.IndexByte("gpiImM0123456789", s[i+1]) >= 0; {
		i++
	}
	return i
}

// closingRegexp is closing for sed's regular expressions, where a delimiter may stand in brackets.
func closingRegexp(s string, from int, delimiter byte) int {
	for i := from; i < len(s); i++ {
		switch s[i] {
		case delimiter:
			return i
		case '\\':
			i++
		case '[':
			i = past(s, min(i+2, len(s)), "]") - 1
		}
	}
	return len(s)
}
