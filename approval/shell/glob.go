package shell

import (
	"slices"
	"strings"
)

// Globs is a list of fnmatch patterns, as in approvals.deny and approvals.ask.
type Globs struct {
	patterns, folded []string
}

// CompileGlobs prepares patterns for matching. Blank ones are dropped; any other string is a valid pattern.
func CompileGlobs(patterns []string) *Globs {
	g := &Globs{}
	for _, p := range patterns {
		if folded := strings.ToLower(strings.TrimSpace(p)); folded != "" {
			g.patterns = append(g.patterns, p)
			g.folded = append(g.folded, folded)
		}
	}
	return g
}

// Match returns a pattern that matches, ignoring case, the whole text or any command in it.
func (g *Globs) Match(a *Analysis) (pattern string, ok bool) {
	if g == nil || len(g.patterns) == 0 {
		return "", false
	}
	whole := unobfuscate(a.text)
	candidates := []string{strings.TrimSpace(a.text), whole, strings.ReplaceAll(strings.ReplaceAll(whole, `"`, ""), "'", "")}
	candidates = slices.Compact(candidates)
	for _, c := range a.Commands {
		candidates = append(candidates, c.spellings()...)
	}
	for _, s := range candidates {
		s = strings.ToLower(s)
		for i, p := range g.folded {
			if fnmatch(p, s) {
				return g.patterns[i], true
			}
		}
	}
	return "", false
}

// spellings returns the ways a pattern might spell c: with and without quotes, the program's folder and redirections.
func (c *Command) spellings() []string {
	var all []string
	if len(c.assigns)+len(c.redirects) > 0 {
		all = append(all, c.String())
	}
	if len(c.words) == 0 {
		return all
	}
	program := c.words[0].value()
	for _, form := range []func(word) string{word.value, word.quoted, word.written} {
		args := ""
		if len(c.words) > 1 {
			args = " " + join(c.words[1:], form)
		}
		if len(all) > 0 && all[len(all)-1] == program+args {
			continue
		}
		if base := baseName(program); base != program {
			all = append(all, base+args)
		}
		all = append(all, program+args)
	}
	return all
}

// unobfuscate drops from a whole text the continuations, escapes, empty quotes and invisible characters that would
// hide it from a pattern.
func unobfuscate(text string) string {
	for _, trick := range [...]string{"\\\n", `\`, `""`, `''`} {
		text = strings.ReplaceAll(text, trick, "")
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "${IFS}", " "), "$IFS", " ")
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case isControl(r) || isInvisible(r):
			return -1
		case r >= '！' && r <= '～': // full-width ASCII
			return r - '！' + '!'
		}
		return r
	}, text))
}
