package shell

import (
	"slices"
	"strings"
)

// call is one command as a rule sees it.
type call struct {
	*Command
	options
	w    *walker
	args []word // after the program or subcommand
	verb string // the program or subcommand that the rule is for
	out  stream
}

func (w *walker) newCommand() *Command {
	c := &Command{Parent: w.parent, Remote: w.remote, strayed: w.strayed, unordered: w.forks > 0 || w.looped || w.detached, detached: w.detached}
	if !strings.Contains(w.dir, hole) {
		c.Dir = w.dir
	}
	return c
}

// newCall reuses a finished call and its room for options, which are most of what a command would allocate.
func (w *walker) newCall(cmd *Command) (c *call) {
	if last := len(w.spare) - 1; last >= 0 {
		c, w.spare = w.spare[last], w.spare[:last]
	} else {
		c = new(call)
	}
	*c = call{Command: cmd, w: w, args: cmd.words[1:], options: options{flags: c.flags[:0]}}
	return c
}

// run checks a complete command, and returns what it prints.
func (w *walker) run(cmd *Command) stream {
	w.Commands = append(w.Commands, cmd)
	w.reportPending(cmd)
	if len(cmd.words) == 0 {
		return stream{}
	}
	c := w.newCall(cmd)
	defer func() { w.spare = append(w.spare, c) }()
	// Unless a rule knows better, output is some unknown mix of the input and the arguments.
	c.out = stream{parts: w.in.parts, traits: (w.in.traits | traitsOf(c.args) | opaque) &^ oneWord}
	c.identify()
	if f := w.functions[cmd.words[0].text]; f != nil {
		c.inherit()
		c.out.traits |= w.callFunction(f, cmd.words).traits
	}
	c.expandAlias()
	rules := w.rulesFor(cmd.Name)
	for _, r := range rules {
		c.apply(r, cmd.Name, cmd.words[1:])
	}
	if rules == nil {
		c.checkURLs()
	}
	return c.out
}

// identify names the program, or says why that cannot be done.
func (c *call) identify() {
	program := c.words[0]
	name := baseName(program.text)
	if c.w.env.MacOS { // its file system ignores case
		name = strings.ToLower(name)
	}
	if program.variable {
		c.w.indirect = c.Command
	}
	unknown := strings.Contains(name, hole) || program.glob && hasWildcard(name)
	if !unknown {
		c.Name = name
	}
	switch {
	case program.from&fetched != 0 && (unknown || program.splits):
		c.flag(substRemote, "")
	case unknown && !program.splits && !program.guess && strings.HasSuffix(name, ".sh"): // some script on disk, like any other
	case unknown || program.splits || program.guess:
		c.flag(unknownEffect, "the program is chosen at run time")
	}
	if strings.Contains(program.text, "/") {
		c.runFile(program, false)
		if hasAnyPrefix(program.text, "/etc/init.d/ /etc/rc.d/") && len(c.args) > 0 && among(c.args[0].text, stopVerbs) {
			c.stops(c.words[:1])
			c.w.needHost(serviceManager)
		}
	}
}

func (c *call) flag(class *Class, detail string) {
	c.w.report(Finding{Class: class, Detail: detail, Command: c.Command})
}

// launch checks a command that c starts. Leading NAME=value words are its environment.
func (c *call) launch(words []word) {
	w := c.w
	if len(words) == 0 || !w.enter() {
		return
	}
	defer w.leave()
	for _, arg := range words {
		w.spend(len(arg.text) + len(arg.source))
	}
	parent := w.parent
	w.parent = c.Command
	child := w.newCommand()
	for len(words) > 0 && isAssignment(words[0].text) {
		w.export(child, words[0])
		words = words[1:]
	}
	child.words = slices.Clip(words)
	c.out = w.run(child)
	w.parent = parent
}

func isAssignment(text string) bool {
	name, _, ok := strings.Cut(text, "=")
	return ok && name != "" && !strings.ContainsAny(name, "/ "+hole)
}

// inherit makes the assignments before c and its launchers visible to the code that it runs.
func (c *call) inherit() {
	set := map[string]bool{}
	for cmd := c.Command; cmd != nil && c.w.spend(len(cmd.assigns)); cmd = cmd.Parent {
		for _, a := range cmd.assigns {
			if name, value, _ := strings.Cut(a.text, "="); !set[name] {
				set[name] = true
				a.guess = true
				c.w.set(name, a.with(value))
			}
		}
	}
}

// shell checks a script that c hands to a new shell, with params as its $0, $1, ….
func (c *call) shell(script word, params ...word) {
	c.newShell(script.text, script.known() && !script.guess, params)
}

func (c *call) newShell(text string, surelyShell bool, params []word) {
	w := c.w
	w.subshell(func() {
		w.shell++
		w.parent, w.params = c.Command, params
		c.inherit()
		c.out = w.script(text, surelyShell)
	})
}
