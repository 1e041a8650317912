package shell

import (
	"path"
	"slices"
	"strings"
)

// printsPath follows dirname, realpath and readlink -f, but for symbolic links.
func printsPath(c *call) {
	switch {
	case len(c.operands) != 1 || c.operands[0].glob:
	case c.operand(0) == hole && c.Name == "dirname":
		c.out.traits |= c.operands[0].from & oneWord
	case !c.operands[0].known():
	case c.Name == "dirname":
		c.out = literal(path.Dir(path.Clean(c.operand(0))))
	default:
		c.out = literal(c.w.resolve(c.operand(0)))
	}
}

// printsWord follows the programs that print one harmless word, unless a template or format tells them otherwise.
func printsWord(c *call) {
	c.out = stream{traits: opaque}
	if !slices.ContainsFunc(c.args, func(w word) bool {
		return strings.ContainsAny(w.text, " \t\n") || containsAny(w.text, "%n %t")
	}) {
		c.out.traits |= oneWord
	}
}

// listsFiles follows grep -l.
func listsFiles(c *call) {
	if last := len(c.operands) - 1; last > 0 && c.operands[last].known() {
		c.out = stream{[]string{c.operand(last) + "/" + hole}, listed}
	}
}

func echo(c *call) {
	if !c.w.captured {
		return
	}
	args, flags := c.args, ""
	for len(args) > 0 && len(args[0].text) > 1 && args[0].text[0] == '-' && strings.Trim(args[0].text[1:], "neE") == "" {
		flags, args = flags+args[0].text[:min(4, len(args[0].text))], args[1:]
	}
	line := joined(args)
	line.guess = line.guess || slices.ContainsFunc(args, func(w word) bool { return w.glob })
	if strings.Contains(flags, "e") {
		line.text = decodeEscapes(line.text)
	}
	if !strings.Contains(flags, "n") {
		line.text += "\n"
	}
	c.out = line.asStream()
}

func printf(c *call) {
	name, assigns := c.value("-v")
	if assigns {
		c.w.subscript(name.text)
		c.w.forget(name.text, traitsOf(c.operands))
	}
	if assigns || !c.w.captured || len(c.operands) == 0 {
		return
	}
	var b strings.Builder
	format, args := decodeEscapes(c.operand(0)), c.after(1)
	for c.w.spend(len(format)) {
		rest := fillFormat(&b, format, args)
		if len(rest) == 0 || len(rest) == len(args) {
			break
		}
		args = rest
	}
	c.out = joined(c.operands).with(b.String()).asStream()
}

// fillFormat writes one round of a printf format, and returns the unused arguments.
func fillFormat(b *strings.Builder, format string, args []word) []word {
	for {
		before, after, found := strings.Cut(format, "%")
		b.WriteString(before)
		if !found || after == "" {
			return args
		}
		verb, arg := after[0], ""
		if format = after[1:]; verb != '%' && len(args) > 0 {
			arg, args = args[0].text, args[1:]
		}
		switch verb {
		case '%':
			b.WriteByte('%')
		case 's', 'd':
			b.WriteString(arg)
		case 'b':
			b.WriteString(decodeEscapes(arg))
		default:
			b.WriteString(hole)
		}
	}
}

func cat(c *call) {
	if !c.w.captured {
		return
	}
	if len(c.operands) == 0 {
		c.out = c.w.in
		return
	}
	c.out = stream{}
	for _, file := range c.operands {
		data := c.w.in
		if !isStdin(file.text) {
			data, _ = c.w.load(file)
		}
		c.w.add(&c.out, data)
	}
}

// readsFiles passes on where the files among the operands came from.
func readsFiles(c *call) {
	if c.w.captured {
		c.out.traits |= c.traitsOfFiles(c.operands)
	}
}

func (c *call) traitsOfFiles(files []word) (t trait) {
	for _, file := range files {
		data, _ := c.w.load(file)
		t |= data.traits &^ oneWord
	}
	return t
}

func printsEnvironment(c *call) {
	if len(c.args) == 0 {
		c.out.traits |= secret
	}
}

func decodes(c *call) {
	c.out = stream{traits: c.out.traits | decoded}
}
