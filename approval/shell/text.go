package shell

import "strings"

// among reports whether s is one of the space-separated words of list.
func among(s, list string) bool {
	if s == "" || len(s) > len(list) || strings.Contains(s, " ") {
		return false
	}
	for at := 0; ; at++ {
		i := strings.Index(list[at:], s)
		if i < 0 {
			return false
		}
		at += i
		end := at + len(s)
		if (at == 0 || list[at-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
	}
}

// hasAnyPrefix reports whether s starts with one of the space-separated words of list.
func hasAnyPrefix(s, list string) bool {
	for prefix := range strings.SplitSeq(list, " ") {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}

// containsAny reports whether s holds one of the space-separated words of list.
func containsAny(s, list string) bool {
	for part := range strings.SplitSeq(list, " ") {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}

// baseName returns what follows the last slash.
func baseName(s string) string { return s[strings.LastIndexByte(s, '/')+1:] }

// past returns the index just after the next mark, or the length of s.
func past(s string, from int, mark string) int {
	if i := strings.Index(s[from:], mark); i >= 0 {
		return from + i + len(mark)
	}
	return len(s)
}

// closing returns the index of the next unescaped delimiter, or the length of s.
func closing(s string, from int, delimiter byte) int {
	for i := from; i < len(s); i++ {
		if s[i] == delimiter {
			return i
		}
		if s[i] == '\\' {
			i++
		}
	}
	return len(s)
}

func isLetter(s string) bool { return len(s) == 1 && s[0]|0x20 >= 'a' && s[0]|0x20 <= 'z' }
