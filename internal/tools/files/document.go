package files

import (
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/redact"
)

// A document is a file under edit. Edits are matched against its view, so a match says
// nothing about a secret, and are then carried over to the real bytes.
type document struct {
	redactor *redact.Redactor
	raw      string
	// view is what read_file shows: masked, with LF endings and no byte order mark.
	view    string
	secrets []span // in raw
	masks   []int  // where each secret's mask starts in view
}

// An edit replaces a span of the view.
type edit struct {
	span
	text string
}

func newDocument(r *redact.Redactor, raw string) *document {
	d := &document{redactor: r, raw: raw, secrets: findSecrets(r, raw)}
	var view strings.Builder
	at := d.start()
	for i, s := range d.secrets {
		d.secrets[i].start = max(at, s.start)
		view.WriteString(toLF(raw[at:d.secrets[i].start]))
		d.masks = append(d.masks, view.Len())
		view.WriteString(redact.Mask)
		at = s.end
	}
	view.WriteString(toLF(raw[at:]))
	d.view = view.String()
	return d
}

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// start is the offset in raw at which the view begins.
func (d *document) start() int {
	return len(d.raw) - len(strings.TrimPrefix(d.raw, byteOrderMark))
}

// insideMask says whether an offset in the view would cut a secret's mask in two.
func (d *document) insideMask(at int) bool {
	i, _ := slices.BinarySearch(d.masks, at)
	return i > 0 && at < d.masks[i-1]+len(redact.Mask)
}

// lineAt returns the number of the line that holds an offset in the view.
func (d *document) lineAt(at int) int { return 1 + strings.Count(d.view[:at], "\n") }

// A cursor walks through the view and the real bytes in step.
type cursor struct {
	*document
	inView, inRaw, secret int
}

// advance moves on to an offset in the view, and returns the same place in raw.
func (c *cursor) advance(to int) int {
	for c.inView < to {
		switch {
		case c.secret < len(c.masks) && c.masks[c.secret] == c.inView:
			c.inView, c.inRaw = c.inView+len(redact.Mask), c.secrets[c.secret].end
			c.secret++
		case c.view[c.inView] == '\n' && c.raw[c.inRaw] == '\r':
			c.inView, c.inRaw = c.inView+1, c.inRaw+2
		default:
			c.inView, c.inRaw = c.inView+1, c.inRaw+1
		}
	}
	return c.inRaw
}

// apply returns the file's bytes after edits that are in order and do not overlap.
func (d *document) apply(edits []edit) (string, error) {
	size := len(d.view)
	for _, e := range edits {
		size += len(e.text) - (e.end - e.start)
	}
	if size > maxEditSize {
		return "", errTooLarge
	}
	texts, err := d.unmask(edits)
	if err != nil {
		return "", err
	}

	var out strings.Builder
	out.Grow(size)
	c := cursor{document: d, inRaw: d.start()}
	done, lineEnd, ending := 0, -1, ""
	var kept []span // the secrets in out
	secrets := d.secrets
	copyUpTo := func(end int) {
		for ; len(secrets) > 0 && secrets[0].end <= end; secrets = secrets[1:] {
			if s, shift := secrets[0], out.Len()-done; s.start >= done {
				kept = append(kept, span{s.start + shift, s.end + shift})
			}
		}
		out.WriteString(d.raw[done:end])
	}
	for i, e := range edits {
		start := c.advance(e.start)
		end := c.advance(e.end)
		if lineEnd < start {
			lineEnd = endOfLine(d.raw, start)
			ending = d.endingAt(lineEnd) // once a line, as it may search the whole file
		}
		copyUpTo(start)
		written := withEndings(texts[i].text, d.raw[start:end], ending)
		kept = append(kept, texts[i].secretsIn(written, out.Len())...)
		out.WriteString(written)
		done = end
	}
	copyUpTo(len(d.raw))
	if err := d.checkMasking(out.String(), kept); err != nil {
		return "", err
	}
	return out.String(), nil
}

// endOfLine returns the offset of the first line feed from at, or the end of s.
func endOfLine(s string, at int) int {
	if i := strings.IndexByte(s[at:], '\n'); i >= 0 {
		return at + i
	}
	return len(s)
}

// endingAt returns the ending of the line that ends at an offset in raw. A last line
// without one goes by the file's first.
func (d *document) endingAt(lineEnd int) string {
	if lineEnd == len(d.raw) {
		lineEnd = strings.IndexByte(d.raw, '\n')
	}
	if lineEnd > 0 && d.raw[lineEnd-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// withEndings gives the lines of text, which replaces old, their endings. Lines that were
// in old keep theirs. Others get the one that most of old has, or else the usual one.
func withEndings(text, old, usual string) string {
	crlf := strings.Count(old, "\r\n")
	lf := strings.Count(old, "\n") - crlf
	if crlf > lf {
		usual = "\r\n"
	} else if lf > crlf {
		usual = "\n"
	}
	if crlf == 0 || lf == 0 {
		return strings.ReplaceAll(text, "\n", usual)
	}

	before := map[string][]string{}
	for line := range strings.Lines(old) {
		before[toLF(line)] = append(before[toLF(line)], line)
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		if same := before[line]; len(same) > 0 {
			out.WriteString(same[0])
			before[line] = same[1:]
		} else {
			out.WriteString(strings.Replace(line, "\n", usual, 1))
		}
	}
	return out.String()
}
