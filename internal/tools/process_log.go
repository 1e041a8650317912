package tools

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/hermesgw/hermes/internal/redact"
)

const (
	// logSize is how much of the end of its output a process keeps at least. It may keep twice that.
	logSize = 256 << 10
	// longestPrompt bounds the unfinished line that is shown.
	longestPrompt = 1000
)

// A processLog keeps the end of an output. Secrets are masked on the way in, so no cut can halve one.
type processLog struct {
	redactor *redact.Redactor

	mu     sync.Mutex
	masker io.WriteCloser
	kept   keptText
	polled int64 // how much of the output has been given as news
	// prompt is the unfinished last line, unmasked. The masker holds it back, but it may be a question.
	prompt []byte
}

type keptText struct {
	text         []byte
	dropped      int64
	droppedLines int
}

func (k *keptText) Write(p []byte) (int, error) {
	if k.text = append(k.text, p...); len(k.text) > 2*logSize {
		gone := k.text[:len(k.text)-logSize]
		k.dropped, k.droppedLines = k.dropped+int64(len(gone)), k.droppedLines+bytes.Count(gone, []byte("\n"))
		k.text = append(k.text[:0], k.text[len(gone):]...)
	}
	return len(p), nil
}

func newProcessLog(r *redact.Redactor) *processLog {
	l := &processLog{redactor: r}
	l.masker = r.Writer(&l.kept)
	return l
}

func (l *processLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	end := bytes.LastIndexByte(p, '\n')
	if end >= 0 {
		l.prompt = l.prompt[:0]
	}
	l.prompt = append(l.prompt, p[end+1:min(len(p), end+2+longestPrompt-len(l.prompt))]...)
	return l.masker.Write(p)
}

func (l *processLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.masker.Close() // keptText cannot fail
	l.prompt, l.masker = nil, nil
}

// unfinished gives the last line so far, less a last word that may be the start of a secret.
func (l *processLog) unfinished() string {
	if len(l.prompt) > longestPrompt {
		return ""
	}
	line := l.redactor.Output(string(l.prompt))
	word := line[strings.LastIndexByte(line, ' ')+1:]
	if len(word) >= redact.MinLength && !strings.ContainsAny(word[len(word)-1:], ":?>$#])") {
		return line[:len(line)-len(word)] + "[…]"
	}
	return line
}

// news gives the output since it was last called.
func (l *processLog) news() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	total := l.kept.dropped + int64(len(l.kept.text))
	from := max(l.polled, total-MaxOutput)
	var gap string
	if from > l.polled {
		gap = fmt.Sprintf("[… %d bytes left out; the action log may still have them …]\n", from-l.polled)
	}
	l.polled = total
	return strings.ToValidUTF8(gap+string(l.kept.text[from-l.kept.dropped:])+l.unfinished(), "\uFFFD")
}

func (l *processLog) tail(size int) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.ToValidUTF8(string(last(l.kept.text, size)), "\uFFFD")
}

// page gives up to limit lines after skipping offset, or the last ones if that is negative, and says which they are.
func (l *processLog) page(offset, limit int) (text, which string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := string(l.kept.text) + l.unfinished()
	total := l.kept.droppedLines
	for range strings.Lines(all) {
		total++
	}
	if offset < 0 {
		offset = total - limit
	}
	offset = max(offset, l.kept.droppedLines)
	var page strings.Builder
	number, shown := l.kept.droppedLines, 0
	for line := range strings.Lines(all) {
		if number++; number > offset && shown < limit && page.Len() < MaxOutput {
			page.WriteString(ClipLine(strings.TrimSuffix(line, "\n"), 0, 2000) + "\n")
			shown++
		}
	}
	return page.String(), fmt.Sprintf("This is %d of %d lines, from offset %d.", shown, total, offset)
}
