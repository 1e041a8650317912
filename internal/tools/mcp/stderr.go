package mcp

import (
	"strings"
	"sync"
	"unicode"

	"github.com/hermesgw/hermes/internal/redact"
)

const (
	maxQuote = 400
	// keptLog is so much more than is shown that a secret cut off at its start is not.
	keptLog = 32 << 10
)

// A tail keeps the end of a program's stderr.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept = append(t.kept, p...); len(t.kept) > 2*keptLog {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-keptLog:]...)
	}
	return len(p), nil
}

func (t *tail) last(r *redact.Redactor) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(r.Output(string(t.kept)))
	return oneLine(strings.ToValidUTF8(text[max(0, len(text)-maxQuote):], ""))
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
