package shell

import (
	"cmp"
	"slices"
	"strings"
)

func xargs(c *call) {
	if len(c.operands) == 0 {
		return
	}
	placeholder, replaces := c.value("-I -J -i --replace")
	items, unfed := c.items(replaces), c.w.in.empty() && !c.has("-a --arg-file")
	c.w.subshell(func() {
		c.w.in, c.w.bulk = stream{}, xargsDelete
		if !replaces {
			if unfed { // with no input, it still runs the command once
				c.launch(c.operands)
			}
			c.launch(slices.Concat(c.operands, items))
			return
		}
		for _, item := range items {
			c.launch(c.w.substituted(c.operands, cmp.Or(placeholder.text, "{}"), item))
		}
	})
}

func parallel(c *call) {
	template, items := c.operands, c.items(true)
	if i := slices.IndexFunc(template, func(w word) bool { return strings.HasPrefix(w.text, ":::") }); i >= 0 {
		template, items = template[:i], template[i+1:]
	}
	c.w.subshell(func() {
		c.w.in, c.w.bulk = stream{}, xargsDelete
		if len(template) == 0 { // the items are commands
			for _, item := range items {
				c.shell(item)
			}
			return
		}
		script := joined(template)
		if !strings.Contains(script.text, "{") {
			script.text += ` "$@"`
		}
		script.text = strings.ReplaceAll(script.text, "{}", `"$@"`)
		c.shell(script, slices.Concat(c.words[:1], items)...)
	})
}

// items returns the words that xargs or parallel reads from its input.
func (c *call) items(wholeLines bool) []word {
	in := c.w.in
	unknown := []word{{text: hole, from: in.traits | listed, splits: !wholeLines}}
	if in.empty() || in.is(opaque) || c.has("-a --arg-file") {
		return unknown
	}
	fields := strings.FieldsFunc(c.w.textOf(in), func(r rune) bool { return r == '\n' || !wholeLines && (r == ' ' || r == '\t') })
	if len(fields) == 0 || len(fields) > maxLoopItems {
		return unknown
	}
	items := make([]word, len(fields))
	for i, text := range fields {
		items[i] = word{text: text, from: in.traits | listed, guess: true}
	}
	return items
}

// substituted returns words with each placeholder replaced by item.
func (w *walker) substituted(words []word, placeholder string, item word) []word {
	words = slices.Clone(words)
	for i, arg := range words {
		if n := strings.Count(arg.text, placeholder); n > 0 && placeholder != "" && w.spend(n*len(item.text)+len(arg.text)) {
			arg.source, arg.guess = arg.quoted(), true
			arg.text = strings.ReplaceAll(arg.text, placeholder, item.text)
			arg.from, arg.glob = arg.from|item.from, arg.glob || item.glob
			words[i] = arg
		}
	}
	return words
}
