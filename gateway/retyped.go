package gateway

import "strings"

// retypedSign gives the first sign in a shell command that a keyboard's smart punctuation may
// have made of a quote or of dashes, or 0. One between straight quotes is meant, since that
// keyboard would have curled those too.
func retypedSign(command string) rune {
	var quote rune
	escaped := false
	for _, r := range command {
		switch {
		case quote == 0 && strings.ContainsRune("“”„‘’‚«»‹›—–", r):
			return r
		case escaped:
			escaped = false
		case r == '\\' && quote != '\'':
			escaped = true
		case r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		}
	}
	return 0
}
