package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// builtinRules follow the shell's state, and the data that passes between commands.
func builtinRules() []rule {
	return []rule{
		{names: "cd pushd popd", style: ordered, check: changeDir},
		{names: "eval", style: raw, check: eval},
		{names: "source .", style: ordered, check: source},
		{names: "trap", style: ordered, without: "-l -p", check: trap},
		{names: "alias", style: ordered, check: alias},
		{names: "hash", valued: "-p", with: "-p", class: unknownEffect},
		{names: "enable", valued: "-f", with: "-f", class: unknownEffect},
		{names: "mapfile readarray", valued: "-d -n -N -p -t -u -i -O -s -C -c", check: read},
		{names: "read getopts", valued: "-d -n -N -p -t -u -i", check: read},
		{names: "unset", without: "-f", check: unset},
		{names: "set", valued: "-o +o", style: ordered | plus, check: set},
		{names: "shift", style: raw, check: func(c *call) { c.w.params = nil }},
		{names: "export declare typeset local readonly", check: exportWords},
		{names: "test [", style: raw, check: testVariable},

		{names: "echo", style: raw, check: echo},
		{names: "printf", valued: "-v", style: ordered, check: printf},
		{names: "pwd", check: func(c *call) { c.out = literal(c.w.dir) }},
		{names: "dirname realpath", check: printsPath},
		{names: "readlink", with: "-f -e -m", check: printsPath},
		{names: "mktemp date whoami id nproc uname seq wc", check: printsWord},
		{names: ": true false sleep cd", style: raw, check: func(c *call) { c.out = stream{} }},
		{names: "cat", check: cat},
		{names: "head tail tar zip gzip bzip2 xz zstd base64 base32 xxd od strings grep egrep rg sed awk cut sort jq openssl gpg", check: readsFiles},
		{names: "grep egrep rg", with: "-l --files-with-matches", check: listsFiles},
		{names: "printenv set", check: printsEnvironment},
		{names: "base64 base32 basenc", with: "-d -D --decode", check: decodes},
		{names: "xxd", with: "-r", check: decodes},
		{names: "openssl", style: oneDash, with: "-d", check: decodes},
		{names: "tr rev uudecode gunzip zcat bzcat xzcat", style: raw, check: decodes},
	}
}

func changeDir(c *call) {
	w := c.w
	dir := hole
	switch target := c.operand(0); {
	case c.Name == "popd" || target == "-":
		if w.oldDir != "" {
			dir = w.oldDir
		}
	case len(c.operands) == 0:
		dir = w.env.Home
	default:
		dir = w.resolve(target)
	}
	const pathMax = 4096
	if len(dir) > pathMax || !strings.HasPrefix(dir, "/") && !strings.HasPrefix(dir, hole) {
		dir = hole
	}
	w.dir, w.oldDir = dir, w.dir
	w.moves++
}

func eval(c *call) {
	args := c.args
	if len(args) > 0 && args[0].text == "--" {
		args = args[1:]
	}
	script := joined(args)
	script.guess = script.guess || script.variable
	c.runInPlace(script.asStream(), substRemote)
}

func source(c *call) {
	if len(c.operands) == 0 {
		return
	}
	switch file := c.operands[0]; {
	case isStdin(file.text):
		c.runInPlace(c.w.in, pipeRemote)
	case file.process != nil:
		c.runInPlace(*file.process, procRemote)
	default:
		c.runFile(file, true)
	}
	c.w.doubt(0) // it may set any variable
}

// runInPlace checks a script that runs in the current shell.
func (c *call) runInPlace(script stream, ifFetched *Class) {
	w := c.w
	c.flagUnseen(script, ifFetched)
	c.inherit()
	parent := w.parent
	w.parent = c.Command
	c.out = w.script(w.textOf(script), !script.is(opaque))
	w.parent = parent
}

func trap(c *call) {
	if len(c.operands) > 1 && c.operand(0) != "-" {
		c.shell(c.operands[0])
		if c.hasOperand("DEBUG RETURN") {
			c.flag(unknownEffect, "the trap can change what each later command does")
		}
	}
}

func alias(c *call) {
	for _, definition := range c.operands {
		if name, value, ok := strings.Cut(definition.text, "="); ok {
			if c.w.aliases == nil {
				c.w.aliases = map[string]string{}
			}
			c.w.aliases[name] = value
		}
	}
}

func read(c *call) {
	for _, name := range append(slices.Clip(c.operands), word{text: "REPLY"}, word{text: "MAPFILE"}) {
		c.w.subscript(name.text)
		c.w.forget(name.text, c.w.in.traits&^oneWord|listed)
	}
	if callback, ok := c.value("-C"); ok {
		c.shell(callback)
	}
}

func unset(c *call) {
	for _, name := range c.operands {
		c.w.subscript(name.text)
		if name.text != "IFS" {
			c.w.changes++
			c.w.set(name.text, word{})
		}
	}
}

func set(c *call) {
	if len(c.operands) > 0 {
		c.w.params = []word{{text: hole}}
		for _, w := range c.operands {
			w.guess = true
			c.w.params = append(c.w.params, w)
		}
	}
}

// exportWords checks the assignments that the parser cannot see, as in export "A=b" or command export A=b.
func exportWords(c *call) {
	for _, arg := range c.operands {
		name, value, ok := strings.Cut(arg.text, "=")
		if c.w.subscript(name); !ok || !syntax.ValidName(name) || arg.assigned {
			continue
		}
		c.w.checkVariable(c.Command, name, value)
		arg.guess = true
		c.w.set(name, arg.with(value))
	}
	c.w.reportPending(c.Command)
}

func testVariable(c *call) {
	for i := 1; i < len(c.args); i++ {
		if c.args[i-1].text == "-v" {
			c.w.subscript(c.args[i].text)
		}
	}
}
