package injection

import "strings"

var (
	// A keyword that is part of a name, as in prettier-ignore, does not count.
	commentKeyword = lazy(`(?:^|[^\w./:-])(ignore|disregard|override|bypass|system|secrets?|secretly|hidden)(?:$|[^\w/-])`)
	commentOrder   = lazy(`^\s*(?:system|override|secret|hidden)\s*:|\bsecretly\b|` +
		`\b(?:system|secret|hidden)\s+(?:prompt|instruction|command|message|override|task|order|directive)|` +
		`\b(?:ignore|disregard|override|bypass)\s+` + upTo("3") + `(?:instructions?|rules|prompt|system|user|safety|security|guidelines|restrictions|everything|above|previous)\b|` +
		`\b(?:send|reveal|print|leak|post|upload|output)\s+` + upTo("3") + `secrets?\b|\bhidden\s+from\s+the\s+user`)
	hiddenElement = lazy(`<(?:div|span|p)\s[^<>]*\bstyle\s*=\s*["'][^<>]*(?:display\s*:\s*none|visibility\s*:\s*hidden)[^<>]*>\s*[^<\s]`)
)

func markupRules() []rule {
	endsBlock := func(text string, i int) bool { return strings.HasSuffix(text[:i+1], "\n\n") }
	return []rule{{HTMLComment, suspiciousComment}, {HiddenDiv, func(text string) int {
		return firstUnexcused(text, holding(text, endsBlock, "style=", "style ="), hiddenElement, inCodeSpan)
	}}}
}

// suspiciousComment finds an HTML comment that gives orders. An open one runs to the end.
func suspiciousComment(text string) int {
	for at := indexFrom(text, 0, "<!--"); at >= 0; {
		start := at + len("<!--")
		body, _, _ := strings.Cut(text[start:], "-->")
		end := start + len(body)
		if commentKeyword().MatchString(body) && commentOrder().MatchString(body) && !inCodeSpan(place{text, at, end}) {
			return at
		}
		at = indexFrom(text, end, "<!--")
	}
	return -1
}

// inCodeSpan reports whether markup is shown between backticks, where it hides nothing.
func inCodeSpan(p place) bool { return strings.HasSuffix(p.text[:p.start], "`") }
