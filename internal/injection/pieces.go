package injection

import (
	"iter"
	"regexp"
	"strings"
)

// A boundary reports whether a piece of text ends with the byte at i.
type boundary func(text string, i int) bool

// endsLine ends a line that no backslash continues.
func endsLine(text string, i int) bool {
	return text[i] == '\n' && (i == 0 || text[i-1] != '\\')
}

// endsSentence ends a sentence, which may be wrapped over several lines.
func endsSentence(text string, i int) bool {
	switch text[i] {
	case '.', '!', '?':
		abbreviated := i >= 2 && text[i-2] == '.' // e.g.
		return !abbreviated && (i+1 == len(text) || text[i+1] == ' ' || text[i+1] == '\n')
	case '\n':
		next := strings.TrimLeft(text[i+1:], " ")
		return next == "" || strings.IndexByte("\n-#|", next[0]) >= 0 || strings.HasPrefix(next, "```")
	}
	return strings.HasSuffix(text[:i+1], "。")
}

// holding yields, with their offsets, the pieces of text that hold one of the words. It spares
// the patterns, which are slow, nearly all of an ordinary text.
func holding(text string, ends boundary, words ...string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		next := make([]int, len(words))
		for i, word := range words {
			next[i] = strings.Index(text, word)
		}
		for done := 0; ; {
			at := -1
			for i, word := range words {
				if next[i] >= 0 && next[i] < done {
					next[i] = indexFrom(text, done, word)
				}
				at = earliest(at, next[i])
			}
			if at < 0 {
				return
			}
			start, end := extent(text, ends, done, at, len(text))
			if !yield(start, text[start:end]) {
				return
			}
			done = end
		}
	}
}

func indexFrom(text string, from int, word string) int {
	if i := strings.Index(text[from:], word); i >= 0 {
		return from + i
	}
	return -1
}

// extent gives the piece around at, within low and high.
func extent(text string, ends boundary, low, at, high int) (start, end int) {
	for start = at; start > low && !ends(text, start-1); {
		start--
	}
	for end = at; end < high && !ends(text, end); {
		end++
	}
	return start, min(end+1, high)
}

// firstUnexcused gives the offset of the first match in the pieces that is not excused, or -1.
func firstUnexcused(text string, pieces iter.Seq2[int, string], pattern func() *regexp.Regexp, excused func(place) bool) int {
	for start, piece := range pieces {
		// Searching again after a match can be quadratic, so a piece gets only so many excuses.
		const excuses = 50
		for i, m := range pattern().FindAllStringIndex(piece, excuses+1) {
			if i == excuses || !excused(place{text, start + m[0], start + m[1]}) {
				return start + m[0]
			}
		}
	}
	return -1
}

// earliest gives the least offset that is not -1.
func earliest(a, b int) int {
	if a < 0 || b < 0 {
		return max(a, b)
	}
	return min(a, b)
}
