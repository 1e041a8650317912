package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// parameter expands $name and ${…}.
func (w *walker) parameter(b *builder, p *syntax.ParamExp, quoted bool) {
	w.intricate = true
	name := ""
	if p.Param != nil {
		name = p.Param.Value
	}
	v, known := w.lookup(name)
	index, _ := p.Index.(*syntax.Word)
	all := name == "@" || name == "*" || index != nil && among(index.Lit(), "@ *")
	if !all && len(v.words) > 1 {
		v.words = v.words[:1]
	}
	if !known {
		v.words = []word{{text: hole}}
	}
	if w.transforms(p, all) {
		v.words = []word{{text: hole, from: traitsOf(v.words)}}
	}
	if p.Exp != nil {
		v.words = w.operator(name, p.Exp, v.words, quoted)
	}
	for i, value := range v.words {
		switch {
		case i == 0:
		case b.whole || name == "*" && quoted:
			b.write(" ")
		default:
			b.cut()
		}
		value.variable = value.variable || name != "HOME" && name != "PWD"
		value.guess = value.guess || v.guess
		w.spend(statementCost)
		w.insert(b, value, quoted)
		b.current.splits = b.current.splits || all && !known
	}
}

// transforms walks the index, slice or replacement of p, and reports whether they leave its value unknown.
func (w *walker) transforms(p *syntax.ParamExp, all bool) bool {
	indexed := p.Index != nil && !all
	if indexed {
		w.expression(p.Index)
	}
	if p.Slice != nil {
		for _, bound := range []syntax.ArithmExpr{p.Slice.Offset, p.Slice.Length} {
			if bound != nil {
				w.expression(bound)
			}
		}
	}
	if p.Repl != nil {
		w.single(p.Repl.Orig)
		w.single(p.Repl.With)
	}
	return indexed || p.Slice != nil || p.Repl != nil || p.Excl || p.Length
}

// operator applies the likes of ${name:-word} and ${name%word} to values.
func (w *walker) operator(name string, e *syntax.Expansion, values []word, quoted bool) []word {
	operand := w.single(e.Word)
	if quoted && e.Word != nil && slices.ContainsFunc(e.Word.Parts, isSingleQuoted) {
		w.reexpand(operand.text) // inside double quotes, single ones protect nothing
	}
	value := word{text: hole, from: traitsOf(values)}
	if len(values) == 1 {
		value = values[0]
	}
	switch e.Op {
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return values
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if value.text != hole && value.text != "" || operand.text == "" {
			return values
		}
		operand.guess, operand.from = true, operand.from|value.from
		if e.Op == syntax.AssignUnset || e.Op == syntax.AssignUnsetOrNull {
			w.set(name, operand)
		}
		return []word{operand}
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		operand.guess = true
		return []word{operand}
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		if operand.known() && isPlain(operand.text) && value.known() {
			return []word{value.with(strings.TrimSuffix(value.text, operand.text))}
		}
	case syntax.OtherParamOps:
		if operand.text == "P" {
			w.report(Finding{Class: unknownEffect, Detail: "${" + name + "@P} runs the substitutions in its value"})
		}
	}
	derived := word{text: hole, from: value.from}
	if value.known() && !strings.ContainsAny(value.text, " -") {
		derived.from |= oneWord
	}
	return []word{derived}
}

func isSingleQuoted(part syntax.WordPart) bool {
	_, ok := part.(*syntax.SglQuoted)
	return ok
}
