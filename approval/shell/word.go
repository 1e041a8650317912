package shell

import "strings"

// hole stands in a word for a part that is only known at run time. No real argument can hold a NUL.
const hole = "\x00"

// word is one argument, after expansion and quote removal.
type word struct {
	text     string
	source   string  // as written, if that differs
	process  *stream // the output of the process substitution that it is
	from     trait   // of the command substitutions in it
	glob     bool    // has an unquoted wildcard
	splits   bool    // has an unquoted hole, so it may become several words
	variable bool    // some of it came from a variable
	assigned bool    // is an assignment that the walker has already made
	guess    bool    // some of it may be something else by the time it runs
	// wildcards counts the unquoted *, ? and [ that were written in it.
	wildcards uint8
}

func (w word) known() bool { return !strings.Contains(w.text, hole) }

// with returns w with a part of its text, such as an option's value.
func (w word) with(text string) word {
	w.text, w.source = text, ""
	return w
}

// plain returns the word without quotes.
func (w word) plain() string {
	if w.source != "" && (w.guess || !w.known()) {
		return w.source
	}
	return strings.ReplaceAll(w.text, hole, "{}")
}

func (w word) quoted() string {
	if !w.known() || w.guess && w.source != "" || w.glob && !strings.ContainsAny(w.text, " \t\n'\"") {
		return w.plain()
	}
	if name, value, ok := strings.Cut(w.text, "="); ok && w.assigned {
		return name + "=" + quote(value)
	}
	return quote(w.text)
}

// value returns the word's likely text, where even that is known.
func (w word) value() string {
	w.guess = false
	return w.plain()
}

// written returns the word as typed, so that a pattern may name ~ or $HOME.
func (w word) written() string {
	if w.source != "" {
		return w.source
	}
	return w.plain()
}

func quote(s string) string {
	if s != "" && !strings.ContainsAny(s, " \t\n'\"\\$`|&;<>()*?[#") {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

func join(words []word, form func(word) string) string {
	var b strings.Builder
	for i, w := range words {
		if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(form(w))
	}
	return b.String()
}

// joined returns words as the one string that ssh, eval or watch makes of them.
func joined(words []word) word {
	all := word{text: join(words, func(w word) string { return w.text }), from: traitsOf(words)}
	for _, w := range words {
		all.guess, all.variable = all.guess || w.guess, all.variable || w.variable
	}
	return all
}

func traitsOf(words []word) (t trait) {
	for _, w := range words {
		t |= w.from
	}
	return t
}
