package files

import (
	"strings"
	"unicode"

	"github.com/hermesgw/hermes/internal/redact"
)

// A span is a range of bytes in a text.
type span struct{ start, end int }

// findSecrets returns what the redactor masks in raw, in order. A secret of several lines
// gives a span for each, so that masking keeps the line numbers.
func findSecrets(r *redact.Redactor, raw string) []span {
	var secrets []span
	for _, found := range r.Spans(raw) {
		s := span{found.Start, found.End}
		if !strings.Contains(raw[s.start:s.end], "\n") {
			secrets = append(secrets, s)
			continue
		}
		at := s.start
		for line := range strings.Lines(raw[s.start:s.end]) {
			if text := strings.TrimSpace(line); text != "" {
				start := at + len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
				secrets = append(secrets, span{start, start + len(text)})
			}
			at += len(line)
		}
	}
	return secrets
}

// firstExposed returns the offset of the first byte in parts, which are in order, that the
// redactor does not mask in raw.
func firstExposed(r *redact.Redactor, raw string, parts []span) (at int, found bool) {
	if len(parts) == 0 {
		return 0, false
	}
	masked := r.Spans(raw)
	for _, part := range parts {
		for at = part.start; at < part.end; at = masked[0].End {
			for len(masked) > 0 && masked[0].End <= at {
				masked = masked[1:]
			}
			if len(masked) == 0 || masked[0].Start > at {
				return at, true
			}
		}
	}
	return 0, false
}

// maskPart returns a part of raw with a mask for each secret that reaches into it.
func maskPart(raw string, secrets []span, part span) string {
	if len(secrets) == 0 {
		return raw[part.start:part.end]
	}
	var b strings.Builder
	b.Grow(part.end - part.start)
	at := part.start
	for _, s := range secrets {
		if s.end > part.start && s.start < part.end {
			b.WriteString(raw[at:max(at, s.start)])
			b.WriteString(redact.Mask)
			at = min(s.end, part.end)
		}
	}
	b.WriteString(raw[at:part.end])
	return b.String()
}
