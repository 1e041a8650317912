package shell

import "strings"

// redirect is a redirection to or from a file.
type redirect struct {
	op     string
	target word
}

// Command is one simple command.
type Command struct {
	Name   string   // the program's base name; empty if there is none or it is unknown
	Dir    string   // the working directory; empty if unknown
	Parent *Command // the launcher, shell or other command that starts it, if any
	Remote bool     // runs on another host or in a container

	strayed   bool // Dir follows a cd that may not have run
	unordered bool // commands that are written later may run first
	detached  bool

	words     []word // the program and its arguments
	assigns   []word // NAME=value, before the program
	redirects []redirect
	raised    []raised
}

// raised is a finding that a command already has.
type raised struct {
	class    *Class
	bySyntax bool
}

// Args returns the program and its arguments. Words that are only known at run time appear as written.
func (c *Command) Args() []string {
	args := make([]string, len(c.words))
	for i, w := range c.words {
		args[i] = w.plain()
	}
	return args
}

// String returns the command with single spaces and uniform quoting.
func (c *Command) String() string {
	parts := make([]string, 0, len(c.assigns)+len(c.words)+2*len(c.redirects))
	for _, w := range c.assigns {
		parts = append(parts, w.quoted())
	}
	for _, w := range c.words {
		parts = append(parts, w.quoted())
	}
	for _, r := range c.redirects {
		parts = append(parts, r.op, r.target.quoted())
	}
	return strings.Join(parts, " ")
}
