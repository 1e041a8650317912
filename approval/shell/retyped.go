package shell

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// Retyped gives a sign in a command that a keyboard's smart punctuation may have made of a quote
// or of dashes, or 0. One between straight quotes is meant, since that keyboard would have curled
// those too. One in a comment or a here-document is only text.
func Retyped(command string) (sign rune) {
	if !strings.ContainsAny(command, curledQuotes+longDashes) {
		return 0
	}
	file, _, err := parse(command)
	if err != nil { // the sign is the likely cause
		return retypedIn(command)
	}
	documents := map[*syntax.Word]bool{}
	walkTree(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Redirect:
			documents[n.Hdoc] = true
		case *syntax.Word:
			for _, part := range n.Parts {
				if bare, ok := part.(*syntax.Lit); ok && sign == 0 && !documents[n] {
					sign = retypedIn(bare.Value)
				}
			}
		}
		return sign == 0
	})
	return sign
}

const curledQuotes, longDashes = "“”„‘’‚«»‹›", "—–"

// retypedIn passes over an apostrophe or a dash inside a word, as file names have them.
func retypedIn(text string) rune {
	inWord := func(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }
	for i, r := range text {
		if !strings.ContainsRune(curledQuotes+longDashes, r) {
			continue
		}
		before, _ := utf8.DecodeLastRuneInString(text[:i])
		after, _ := utf8.DecodeRuneInString(text[i+utf8.RuneLen(r):])
		if !strings.ContainsRune("’"+longDashes, r) || !inWord(before) || !inWord(after) {
			return r
		}
	}
	return 0
}
