package shell

import (
	"slices"
	"strings"
)

const (
	// projectTools act on the project that they find in their folder.
	projectTools = "git gh hg svn docker-compose podman-compose terraform tofu pulumi vagrant"
	// fileRunners run what a file of their folder says.
	fileRunners = "make gmake just rake npm npx pnpm yarn cargo gradle mvn ansible-playbook source ."
)

// UsesFolder reports whether the text shows that what it does depends on the folder where it starts.
func (a *Analysis) UsesFolder() bool {
	isRelative := func(o Operand) bool { return o.Text != "" && !strings.HasPrefix(o.Text, "/") }
	return a.RunsFile() || slices.ContainsFunc(a.Commands, (*Command).usesFolder) || slices.ContainsFunc(Steps(a.text, a.env), func(s Step) bool {
		return s.Action == Unseen || s.Action != Other && s.Action != Caveat && s.Unknown != "" || isRelative(s.Into) || slices.ContainsFunc(s.Files, isRelative)
	})
}

func (c *Command) usesFolder() bool {
	namesFiles := among(c.Name, "chmod chown chgrp sqlite3 rsync scp tar")
	return among(c.Name, projectTools) || namesFiles && slices.ContainsFunc(c.words[1:], func(w word) bool { return !hasAnyPrefix(w.text, "/ -") }) ||
		slices.ContainsFunc(c.words, func(w word) bool {
			return among(w.text, ". .. compose") || hasAnyPrefix(w.text, "./ ../") || w.glob && !strings.HasPrefix(w.text, "/") || containsAny(w.source, "PWD pwd")
		})
}

// RunsFile reports whether the text runs a script or a program that is not installed, and so may be another one next time.
func (a *Analysis) RunsFile() bool {
	return slices.ContainsFunc(a.Commands, func(c *Command) bool {
		if c.Remote || len(c.words) == 0 {
			return false
		}
		interprets := among(c.Name, shells) || among(c.Name, "node ruby perl php") || strings.HasPrefix(c.Name, "python")
		if interprets && !slices.ContainsFunc(c.words[1:], func(w word) bool { return among(w.text, "- -c -lc -e") }) {
			return slices.ContainsFunc(c.words[1:], func(w word) bool { return !strings.HasPrefix(w.text, "-") })
		}
		return !isInstalled(c.words[0].text) || among(c.Name, fileRunners)
	})
}
