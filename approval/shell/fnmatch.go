package shell

import (
	"strings"
	"unicode/utf8"
)

// MatchName reports whether s matches a pattern with *, ? and [...], in which a slash or a dot is like any character.
func MatchName(pattern, s string) bool { return fnmatch(pattern, s) }

// fnmatch matches s against a pattern with *, ? and [...]. It only ever returns to the latest star, so its time is at
// worst the product of the two lengths.
func fnmatch(pattern, s string) bool {
	p, i, star, resume := 0, 0, -1, 0
	for i < len(s) {
		if p < len(pattern) && pattern[p] == '*' {
			if p++; p == len(pattern) {
				return true
			}
			star, resume = p, i
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if n := matchRune(pattern[p:], r); n > 0 {
			p, i = p+n, i+size
			continue
		}
		if star < 0 {
			return false
		}
		_, size = utf8.DecodeRuneInString(s[resume:])
		resume += size
		p, i = star, resume
	}
	return strings.Trim(pattern[p:], "*") == ""
}

// matchRune returns the length of the pattern's first element if it matches r, or else 0.
func matchRune(pattern string, r rune) int {
	if pattern == "" {
		return 0
	}
	if n := bracketLen(pattern); n > 0 {
		if inSet(pattern[1:n-1], r) {
			return n
		}
		return 0
	}
	if first, size := utf8.DecodeRuneInString(pattern); first == r || first == '?' {
		return size
	}
	return 0
}

// bracketLen returns the length of the [...] that starts pattern, or 0. An unclosed bracket is an ordinary character.
func bracketLen(pattern string) int {
	if pattern[0] != '[' {
		return 0
	}
	start := 2 // the first member may be a ]
	if strings.HasPrefix(pattern, "[!") {
		start++
	}
	if start < len(pattern) {
		if end := strings.IndexByte(pattern[start:], ']'); end >= 0 {
			return start + end + 1
		}
	}
	return 0
}

func inSet(set string, r rune) bool {
	set, negated := strings.CutPrefix(set, "!")
	for set != "" {
		low, size := utf8.DecodeRuneInString(set)
		high := low
		if set = set[size:]; len(set) > 1 && set[0] == '-' {
			high, size = utf8.DecodeRuneInString(set[1:])
			set = set[1+size:]
		}
		if low <= r && r <= high {
			return !negated
		}
	}
	return negated
}
