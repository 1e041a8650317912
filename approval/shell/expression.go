package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// expression walks arithmetic or a [[ test ]] for the substitutions and assignments in it.
func (w *walker) expression(root syntax.Node) {
	_, isTest := root.(*syntax.TestClause)
	complete := walkTree(root, func(n syntax.Node) bool {
		operand, ok := n.(*syntax.Word)
		if !ok {
			return w.spend(1)
		}
		text := w.single(operand).text
		if v, ok := w.vars[text]; ok && len(v.words) > 0 && !isTest {
			text = v.words[0].text
		}
		w.subscript(text)
		return false
	})
	if !complete {
		w.refuse(errTooDeep.Error())
	}
}

// subscript walks the substitutions that bash would run on reading text as a variable's name, as in 'a[$(cmd)]'.
func (w *walker) subscript(text string) {
	w.spend(len(text) / 8)
	open, end := strings.IndexByte(text, '['), strings.LastIndexByte(text, ']')
	if open > 0 && end > open && syntax.ValidName(text[:open]) {
		w.reexpand(text[open+1 : end])
	}
}

// reexpand walks the substitutions in text that bash expands but the parser has left whole.
func (w *walker) reexpand(text string) {
	if containsAny(text, "$( ` <( >(") {
		// A here-document expands substitutions and nothing else. No indented line can end it.
		w.script("<<END\n "+strings.NewReplacer("\n", "\n ", "<(", "$(", ">(", "$(").Replace(text)+"\nEND", false)
	}
}
