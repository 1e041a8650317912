package shell

import (
	"slices"
	"strings"
)

// toolRules cover text and archive tools that can be told to run programs or write files.
func toolRules() []rule {
	return []rule{
		{names: "awk gawk mawk nawk", valued: "-F -v -f -e -i --file --source --assign --field-separator --include", style: ordered, check: awk},
		{names: "sed gsed", valued: "-e -f -l --expression --file --line-length", optional: "-i", style: abbreviate, check: sed},
		{names: "rg", valued: "-e -g -t -T -f --pre --hostname-bin --regexp --glob", with: "--pre --hostname-bin", class: toolExec},
		{names: "ag", with: "--pager", class: toolExec},
		{names: "man", valued: "-P -M -S -L", with: "-P --pager", check: scriptIn("-P --pager")},
		{names: "sort", valued: "-o -k -t -S -T --output", style: abbreviate, check: writesOption("-o --output")},
		{names: "sort", valued: "-o -k -t -S -T", style: abbreviate, with: "--compress-program", class: toolExec},
		{names: "tar gtar bsdtar", valued: "-f -C -I -T -X --file --directory --to-command --use-compress-program --checkpoint-action --exclude", check: tar},
		{names: "unzip", valued: "-d -x", check: writesOption("-d")},
		{names: "gpg", valued: "-o --output", check: writesOption("-o --output")},
		{names: "patch", valued: "-i -p -d -o -r", without: "--dry-run", check: editsOperands},
		{names: "vi vim nvim nano ed ex emacs", valued: "-c -u -S --cmd", without: "-R", check: editor},
		{names: "yq", with: "-i --inplace", check: editsOperands},
		{names: "make gmake", valued: "-f -C --file", with: "-f --file", check: makefile},
		{names: "dos2unix", check: editsOperands},
		{names: "fd fdfind", style: raw, check: fd},
	}
}

func editsOperands(c *call) { c.write(byEdit, c.operands...) }

func writesOption(names string) func(*call) {
	return func(c *call) {
		for _, file := range c.values(names) {
			c.write(byRedirect, file)
			c.w.store(file, c.out, false)
		}
	}
}

// makefile checks a makefile that is piped in or downloaded.
func makefile(c *call) {
	if file, _ := c.value("-f --file"); isStdin(file.text) {
		c.programFromInput()
	} else {
		c.runFile(file, false)
	}
}

func editor(c *call) {
	editsOperands(c)
	for _, command := range c.values("-c --cmd") {
		if script, ok := strings.CutPrefix(strings.TrimLeft(command.text, ": "), "!"); ok {
			c.flag(toolExec, "")
			c.shell(command.with(script))
		}
	}
}

// scriptAndFiles splits the operands of sed or awk, whose first is the script unless an option gives one.
func (o *options) scriptAndFiles(inline, fromFile string) (scripts, files []word) {
	if scripts = o.values(inline); scripts != nil || o.has(fromFile) || len(o.operands) == 0 {
		return scripts, o.operands
	}
	return o.operands[:1], o.operands[1:]
}

func tar(c *call) {
	scriptIn("-I --to-command --use-compress-program")(c)
	for _, action := range c.values("--checkpoint-action") {
		if script, ok := strings.CutPrefix(action.text, "exec="); ok {
			c.flag(toolExec, "")
			c.shell(action.with(script))
		}
	}
	if c.has("--to-command") {
		c.flag(toolExec, "")
	}
	letters, members := "", c.operands // in the old style, the first operand holds the options
	archive, named := c.value("-f --file")
	if len(c.args) > 0 && !strings.HasPrefix(c.args[0].text, "-") {
		letters, members = c.operand(0), c.after(1)
		if strings.Contains(letters, "f") && len(members) > 0 {
			archive, named, members = members[0], true, members[1:]
		}
	}
	switch {
	case c.has("-x --extract") || strings.Contains(letters, "x"):
		folder, ok := c.value("-C --directory")
		if !ok {
			folder.text = "."
		}
		c.write(byCopy, folder)
	case named && (c.has("-c --create") || strings.Contains(letters, "c")):
		c.write(byCopy, archive)
		c.w.store(archive, stream{traits: opaque | c.traitsOfFiles(members)&secret}, false)
	}
}

func fd(c *call) {
	at := slices.IndexFunc(c.args, func(w word) bool { return among(w.text, "-x -X --exec --exec-batch") })
	if at < 0 {
		return
	}
	c.w.subshell(func() {
		c.w.bulk = findExecRm
		item := word{text: hole, from: listed}
		c.launch(append(c.w.substituted(c.args[at+1:], "{}", item), item))
	})
}
