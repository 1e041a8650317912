package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// braces returns the words that brace expansion makes of one, or nil if it has no braces to expand.
func (w *walker) braces(parts []syntax.WordPart) [][]syntax.WordPart {
	if !slices.ContainsFunc(parts, opensBrace) {
		return nil
	}
	// Only unquoted text takes part. Each other piece travels through the expansion as its index between two NULs.
	var flat strings.Builder
	for i, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			flat.WriteString(lit.Value)
		} else {
			flat.WriteString(hole + strconv.Itoa(i) + hole)
		}
	}
	var words [][]syntax.WordPart
	w.expandBraces(flat.String(), 0, func(text string) {
		var made []syntax.WordPart
		for i, piece := range strings.Split(text, hole) {
			if i%2 == 1 {
				index, _ := strconv.Atoi(piece)
				made = append(made, parts[index])
			} else if piece != "" {
				made = append(made, &syntax.Lit{Value: piece})
			}
		}
		words = append(words, made)
	})
	return words
}

func opensBrace(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && lit.Value != "{}" && strings.Contains(lit.Value, "{")
}

// expandBraces emits each expansion of text, which has none to make before from.
func (w *walker) expandBraces(text string, from int, emit func(string)) {
	if !w.enter() {
		return
	}
	defer w.leave()
	for i := from; i < len(text) && !w.refused; i++ {
		if text[i] == '\\' {
			i++
			continue
		}
		if text[i] != '{' {
			continue
		}
		items, end := w.braceItems(text[i:])
		if items == nil {
			continue
		}
		w.countBraceWords(len(items) - 1)
		for _, item := range items {
			if w.spend(len(text)) {
				w.expandBraces(text[:i]+item+text[i+end:], i, emit)
			}
		}
		return
	}
	emit(text)
}

func (w *walker) countBraceWords(n int) {
	if w.braceWords += n; w.braceWords >= MaxBraceWords {
		w.refuse(fmt.Sprintf("braces expand to more than %d words", MaxBraceWords))
	}
}

// braceItems returns the alternatives of the {a,b} or {1..3} that starts text, and its length.
func (w *walker) braceItems(text string) (items []string, end int) {
	depth, start := 0, 1
	for i := 0; i < len(text) && w.spend(1); i++ {
		switch text[i] {
		case '\\':
			i++
		case '{':
			depth++
		case ',':
			if depth == 1 {
				items, start = append(items, text[start:i]), i+1
			}
		case '}':
			if depth--; depth > 0 {
				continue
			}
			if items == nil {
				return sequence(text[1:i]), i + 1
			}
			return append(items, text[start:i]), i + 1
		}
	}
	return nil, 0
}

// sequence expands 1..9, a..z or either with a step. It stops just past MaxBraceWords.
func sequence(text string) (items []string) {
	bounds := append(strings.SplitN(text, "..", 3), "1")
	if len(bounds) < 3 {
		return nil
	}
	first, errFirst := strconv.ParseInt(bounds[0], 10, 62)
	last, errLast := strconv.ParseInt(bounds[1], 10, 62)
	step, errStep := strconv.ParseInt(bounds[2], 10, 62)
	letters := isLetter(bounds[0]) && isLetter(bounds[1])
	if letters {
		first, last = int64(bounds[0][0]), int64(bounds[1][0])
	}
	if errStep != nil || !letters && (errFirst != nil || errLast != nil) {
		return nil
	}
	if step = max(step, -step, 1); last < first {
		step = -step
	}
	width := 0
	if isPadded(bounds[0]) || isPadded(bounds[1]) {
		width = min(max(len(bounds[0]), len(bounds[1])), 255) // no file's name is longer
	}
	for i := range min((last-first)/step, MaxBraceWords) + 1 {
		if n := first + i*step; letters {
			items = append(items, string(rune(n)))
		} else {
			items = append(items, fmt.Sprintf("%0*d", width, n))
		}
	}
	return items
}

func isPadded(number string) bool {
	number = strings.TrimPrefix(number, "-")
	return len(number) > 1 && number[0] == '0'
}
