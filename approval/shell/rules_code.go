package shell

import "strings"

const shells = "sh bash zsh ksh dash ash mksh rbash yash posh fish csh tcsh"

func shellRules() []rule {
	return []rule{
		{names: shells, valued: "-o +o -O +O --rcfile --init-file --command", style: ordered | plus, without: "--version --help", check: shell},
	}
}

func interpreterRules() []rule {
	return []rule{
		{names: "python pypy ipython", valued: "-c -m -W -X --check-hash-based-pycs", final: "-c -m", style: ordered, without: "-V -h --version", check: python},
		{names: "perl", valued: "-e -E -I", optional: "-i -M -m -F -x -C -D -V", style: ordered, without: "-v -V -h", check: inline("-e -E")},
		{names: "ruby jruby", valued: "-e -r -I -C -E", optional: "-i -F -x -W", style: ordered, without: "-h --version", check: inline("-e")},
		{names: "perl ruby", valued: "-e -E -I -r", optional: "-i -M -m -F", with: "-i", check: editsOperands},
		{names: "node nodejs tsx ts-node", style: ordered | oneDash, without: "-v -h -c --check --test --run", check: inline("-e -p -pe --eval --print"),
			valued: "-e -p -pe -r -C --eval --print --require --import --loader --experimental-loader --input-type --conditions --env-file --title"},
		{names: "bun", valued: "-e -p --eval --print", style: ordered, with: "-e -p --eval --print", check: inline("-e -p --eval --print")},
		{names: "deno bun", sub: []rule{
			{names: "eval", class: scriptInline},
			{names: "run", style: ordered, check: inline("")},
		}},
		{names: "php", valued: "-r -d -c -f -S -t -B -R -E -z", style: ordered, without: "-v -h -l -i -m -S -f", check: inline("-r -B -R -E")},
		{names: "lua luajit", valued: "-e -l", style: ordered, check: inline("-e")},
		{names: "Rscript R julia osascript elixir groovy scala racket swift", valued: "-e -E -l --eval", style: ordered, check: inline("-e -E --eval")},
		{names: "expect guile tclsh", valued: "-c", style: ordered, check: inline("-c")},
		{names: "pwsh powershell", valued: "-c -Command -command -e -ec -enc -EncodedCommand -ExecutionPolicy", style: ordered | oneDash,
			check: inline("-c -Command -command -e -ec -enc -EncodedCommand")},
	}
}

func shell(c *call) {
	if c.operand(0) == "-" {
		c.operands = c.after(1)
	}
	script, long := c.value("--command")
	switch {
	case c.has("-n") && !c.has("+n -i +o"): // only checks the syntax
	case long:
		c.flag(shellInline, "")
		c.shell(script)
	case c.has("-c +c"):
		c.flag(shellInline, "")
		if len(c.operands) > 0 {
			script = c.operands[0]
			c.flagUnseen(script.asStream(), substRemote)
			// Other shells have syntax that bash does not.
			c.newShell(script.text, script.known() && !script.guess && !among(c.Name, "fish csh tcsh"), c.params())
		}
	case len(c.operands) == 0 || c.has("-s") || isStdin(c.operand(0)):
		c.shellFromInput()
		c.out.traits |= shellOut
	default:
		c.runFile(c.operands[0], true)
	}
}

// params returns the operands after a -c script, or nil if there are none.
func (c *call) params() []word {
	if len(c.operands) < 2 {
		return nil
	}
	return c.operands[1:]
}

// flagUnseen flags code that the text does not show, by where it comes from, and reports whether it did.
func (c *call) flagUnseen(code stream, ifFetched *Class) bool {
	switch {
	case code.is(socket):
		c.flag(reverseShell, "")
	case code.is(fetched) && c.w.dir == "/" && ifFetched != runDownload:
		c.flag(remoteAtRoot, "")
	case code.is(fetched):
		c.flag(ifFetched, "")
	case code.is(decoded):
		c.flag(pipeDecoded, "")
	case code.is(opaque):
		c.flag(unknownEffect, "the code is not in the text")
	default:
		return false
	}
	return true
}

// shellFromInput checks a shell that reads its script from standard input.
func (c *call) shellFromInput() {
	in := c.w.in
	if in.empty() || in.traits == 0 && c.w.textOf(in) == "" {
		return
	}
	// ssh host <<EOF is no more than ssh host 'script'.
	if !c.flagUnseen(in, pipeRemote) && c.Name != "ssh" {
		c.flag(shellHeredoc, "")
	}
	c.w.in = stream{}
	c.newShell(c.w.textOf(in), !in.is(opaque), nil)
	c.w.in = in
}

// programFromInput checks an interpreter that reads its program from standard input.
func (c *call) programFromInput() {
	in := c.w.in
	if len(in.parts) > 0 {
		c.flag(scriptHeredoc, "")
		c.checkProgram(c.w.textOf(in))
	}
	c.flagUnseen(in, pipeRemote)
}

// runFile checks a file that c runs, as far as the text itself made it.
func (c *call) runFile(file word, byShell bool) {
	if file.splits && file.text == hole && !among(c.Name, "source .") {
		c.flag(unknownEffect, "an unquoted expansion may hold options")
	}
	data, written := c.w.load(file)
	switch {
	case file.process != nil:
		if !c.flagUnseen(data, procRemote) {
			c.flag(shellHeredoc, "")
		}
	case !written:
		if file.glob && c.w.downloaded {
			c.flag(runDownload, "")
		}
		return
	case data.is(fetched | decoded), byShell && len(data.parts) == 0: // or another command generated it
		c.flagUnseen(data, runDownload)
	}
	text := c.w.textOf(data)
	if first, _, _ := strings.Cut(text, "\n"); !byShell && c.words[0].text == file.text {
		byShell = !strings.HasPrefix(first, "#!") || strings.Contains(first, "sh")
	}
	if !byShell {
		c.checkProgram(text)
		return
	}
	if c.w.running[text] {
		return
	}
	if c.w.running == nil {
		c.w.running = map[string]bool{}
	}
	c.w.running[text] = true
	c.newShell(text, false, nil)
	delete(c.w.running, text)
}

func python(c *call) {
	if module, ok := c.value("-m"); ok {
		if strings.HasPrefix(module.text, "hermes_cli") {
			c.launch(append([]word{{text: "hermes"}}, c.operands...))
		}
		return
	}
	inline("-c")(c)
	if c.operand(1) == "dbshell" { // Django's
		sqlClient(c)
	}
}

// inline returns the check for an interpreter that takes a program through one of the options.
func inline(names string) func(*call) {
	return func(c *call) {
		programs := c.values(names)
		for _, program := range programs {
			c.flag(scriptInline, "")
			c.flagUnseen(program.asStream(), substRemote)
			c.checkProgram(program.text)
			if c.w.in.is(fetched) && containsAny(program.text, "exec( eval") {
				c.flag(pipeRemote, "")
			}
		}
		switch {
		case programs != nil:
		case len(c.operands) == 0 || isStdin(c.operand(0)):
			c.programFromInput()
		case hasAnyPrefix(c.operand(0), "http:// https://"):
			c.flag(runDownload, "")
		default:
			c.runFile(c.operands[0], false)
		}
	}
}

// checkProgram looks in another language's source for the few things that can be told without parsing it.
func (c *call) checkProgram(code string) {
	if !c.w.spend(len(code)) {
		return
	}
	if containsAny(code, metadataHosts) {
		c.flag(metadata, "")
	}
	if containsAny(code, "socket Socket fsockopen") && containsAny(code, "dup2 /bin/sh /bin/bash pty.spawn") {
		c.flag(reverseShell, "")
	}
	if strings.Contains(code, "fork while fork") {
		c.flag(forkBomb, "")
	}
	if pid := c.w.pid(); strings.Contains(code, "kill") && (containsAny(code, "getppid process.ppid") || pid != "" && containsAny(code, "kill("+pid+", kill("+pid+")")) {
		c.flag(killGateway, "")
	}
	if containsAny(code, "rmtree( remove_tree( FileUtils.rm_r FileUtils.remove_dir") || containsAny(code, "rmSync( rmdirSync( .rm(") && strings.Contains(code, "recursive") {
		c.flag(recursiveDelete, "")
	}
	for opener := range strings.FieldsSeq("system( popen( execSync( shell_exec( subprocess.run( subprocess.call( subprocess.Popen( subprocess.check_call( subprocess.check_output(") {
		for _, rest, ok := strings.Cut(code, opener); ok && !c.w.refused; _, rest, ok = strings.Cut(rest, opener) {
			if command := c.w.stringArgument(rest); command != "" {
				c.newShell(command, false, nil)
			} else if !strings.HasPrefix(rest, ")") { // platform.system() runs nothing
				c.flag(unknownEffect, "")
			}
		}
	}
}

// stringArgument returns the command in the literal string, or list of them, that starts s and is a whole argument.
func (w *walker) stringArgument(s string) string {
	s, list := strings.CutPrefix(strings.TrimLeft(s, " "), "[")
	var words []word
	for s != "" && (s[0] == '"' || s[0] == '\'') {
		text, rest, closed := strings.Cut(s[1:], s[:1])
		if !w.spend(len(text)) || !closed || strings.Contains(text, `\`) || !hasAnyPrefix(rest, ", ) ]") {
			return ""
		}
		if !list {
			return text
		}
		words, s = append(words, word{text: text}), strings.TrimLeft(rest, ", ")
	}
	if !strings.HasPrefix(s, "]") {
		return ""
	}
	return join(words, word.quoted)
}
