package shell

import "strings"

// add adds a step on the files that can be known.
func (p *planner) add(c *Command, s Step, files ...word) {
	for _, file := range files {
		if operand, ok := p.operand(c, file); !ok {
			s.Unknown = atRunTime
		} else if file.text != "" {
			s.Files = append(s.Files, operand)
		}
	}
	for parent := c.Parent; parent != nil; parent = parent.Parent {
		if !p.isPlainLauncher(parent) {
			s.Files, s.Unknown = nil, atRunTime
		}
	}
	if c.Remote {
		s.Unknown = "it acts on another machine or in a container"
	}
	p.steps = append(p.steps, s)
}

// operand reports whether a word surely names the files that it seems to.
func (p *planner) operand(c *Command, w word) (Operand, bool) {
	located := strings.HasPrefix(w.text, "/") || c.Dir != "" && !c.strayed
	wildcards := strings.Count(w.text, "*") + strings.Count(w.text, "?") + strings.Count(w.text, "[")
	// Quoted wildcards are no longer told apart, and bracket classes are beyond fnmatch.
	clearGlob := int(w.wildcards) == wildcards && !containsAny(w.text, "[: [= [. [^") &&
		(!strings.Contains(w.text, "[") || !strings.ContainsAny(w.source, `\"'`))
	return Operand{Dir: c.Dir, Text: w.text, Glob: w.glob}, located && p.isSure(c, w) && (!w.glob || clearGlob)
}

// isSure reports whether a word's text is what the shell will make of it.
func (p *planner) isSure(c *Command, w word) bool {
	switch {
	case !w.known() || w.guess || w.process != nil:
		return false
	case w.variable && (p.changes > 0 || containsAny(p.text, "(( $[") || strings.Contains(p.text, "let ")):
		return false
	case strings.HasPrefix(w.text, "/home/") || strings.HasPrefix(w.text, "/root"):
		if hasOthersHome(p.text) {
			return false
		}
	}
	// A shell behind one of these may have another home.
	for inShell, parent := false, c.Parent; parent != nil && strings.Contains(w.text, p.env.Home); parent = parent.Parent {
		if inShell && among(parent.Name, "sudo doas env") {
			return false
		}
		inShell = inShell || among(parent.Name, shells)
	}
	return true
}

// hasOthersHome reports whether text may hold a ~name, whose folder the walker only guesses.
func hasOthersHome(text string) bool {
	for _, rest := range strings.Split(text, "~")[1:] {
		if rest != "" && (isLetter(rest[:1]) || rest[0] == '_') {
			return true
		}
	}
	return false
}
