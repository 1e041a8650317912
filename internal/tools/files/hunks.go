package files

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"unicode"

	"github.com/hermesgw/hermes/internal/prose"
)

// A lineEdit replaces the lines from first up to end, counted from 0.
type lineEdit struct {
	first, end int
	lines      []string
}

// edits places a section's hunks in its file.
func (s *section) edits(d *document, exists bool) ([]edit, string, error) {
	if s.add {
		return s.create(d, exists)
	}
	f := newHunkFinder(d)
	var changes []lineEdit
	from := 0
	for i, h := range s.hunks {
		first, err := f.locate(h, from)
		if err != nil && from > 0 {
			// Hunks come in order, as a rule.
			if earlier, again := f.locate(h, 0); again == nil {
				first, err = earlier, nil
			}
		}
		if err != nil {
			return nil, "", fmt.Errorf("no file was changed, as hunk %d %w", i+1, err)
		}
		changes = append(changes, h.lineEdits(first)...)
		from = first + len(h.old())
	}
	edits, err := f.toEdits(changes)
	return edits, "applied " + prose.Count(len(s.hunks), "hunk"), err
}

func (s *section) create(d *document, exists bool) ([]edit, string, error) {
	if exists {
		return nil, "", errors.New(`it exists already; use "*** Update File", or write_file to replace it`)
	}
	var content strings.Builder
	for _, h := range s.hunks {
		for _, line := range h.lines {
			content.WriteString(line[1:] + "\n")
		}
	}
	edits, summary := replaceWhole(d, false, content.String())
	return edits, summary, nil
}

// old returns the lines that a hunk expects in the file.
func (h hunk) old() (lines []string) {
	for _, line := range h.lines {
		if line[0] != '+' {
			lines = append(lines, line[1:])
		}
	}
	return lines
}

// lineEdits returns what a hunk that starts at a line changes. Its context is not touched.
func (h hunk) lineEdits(at int) (changes []lineEdit) {
	for _, line := range h.lines {
		switch line[0] {
		case '+':
			changes = append(changes, lineEdit{at, at, []string{line[1:]}})
			continue
		case '-':
			changes = append(changes, lineEdit{at, at + 1, nil})
		}
		at++
	}
	return changes
}

// A hunkFinder finds runs of whole lines in a document.
type hunkFinder struct {
	*document
	// levels compare lines exactly, then without trailing whitespace, then without indentation too.
	levels [3]lineText
	seed   maphash.Seed
}

// A lineText is a document's lines in trimmed form, each between two line feeds.
type lineText struct {
	trim   func(string) string
	text   string
	starts []int // the line feed before each line, and the last one
	// hashes has hashSize bytes for each line. Every hunk searches it, far quicker than the text.
	hashes []byte
}

const hashSize = 4

func (f *hunkFinder) appendHash(hashes []byte, line string) []byte {
	return binary.LittleEndian.AppendUint32(hashes, uint32(maphash.String(f.seed, line)))
}

func newHunkFinder(d *document) *hunkFinder {
	return &hunkFinder{d, [...]lineText{
		{trim: func(s string) string { return s }},
		{trim: func(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }},
		{trim: strings.TrimSpace},
	}, maphash.MakeSeed()}
}

// level builds a level on first use.
func (f *hunkFinder) level(i int) *lineText {
	t := &f.levels[i]
	if t.starts == nil {
		var b strings.Builder
		b.Grow(len(f.view) + 2)
		t.starts = make([]int, 0, strings.Count(f.view, "\n")+2)
		t.hashes = make([]byte, 0, hashSize*cap(t.starts))
		for line := range strings.Lines(f.view) {
			line = t.trim(strings.TrimSuffix(line, "\n"))
			t.starts, t.hashes = append(t.starts, b.Len()), f.appendHash(t.hashes, line)
			b.WriteByte('\n')
			b.WriteString(line)
		}
		t.starts = append(t.starts, b.Len())
		b.WriteByte('\n')
		t.text = b.String()
	}
	return t
}

func (f *hunkFinder) lineCount() int { return len(f.level(0).starts) - 1 }

// offset returns where a line starts in the view.
func (f *hunkFinder) offset(line int) int { return min(f.level(0).starts[line], len(f.view)) }

// findLines returns up to limit lines, from a line on, at which lines stand. They are all
// of the strictest level that has any.
func (f *hunkFinder) findLines(lines []string, from, limit int) (found []int) {
	for i := 0; i < len(f.levels) && len(found) == 0; i++ {
		found = f.findIn(f.level(i), lines, from, limit)
	}
	return found
}

func (f *hunkFinder) findIn(t *lineText, lines []string, from, limit int) (found []int) {
	var want strings.Builder
	var hashes []byte
	for _, line := range lines {
		want.WriteString("\n" + t.trim(line))
		hashes = f.appendHash(hashes, t.trim(line))
	}
	want.WriteByte('\n')
	for at := from * hashSize; len(found) < limit; at++ {
		n := bytes.Index(t.hashes[at:], hashes)
		if n < 0 {
			break
		}
		if at += n; at%hashSize == 0 && strings.HasPrefix(t.text[t.starts[at/hashSize]:], want.String()) {
			found = append(found, at/hashSize)
		}
	}
	return found
}

// findAnchor prefers a whole line to a part of one.
func (f *hunkFinder) findAnchor(anchor string, from int) (line int, ok bool) {
	t := f.level(len(f.levels) - 1)
	if whole := f.findIn(t, []string{anchor}, from, 1); whole != nil {
		return whole[0], true
	}
	n := strings.Index(t.text[t.starts[from]:], anchor)
	next, _ := slices.BinarySearch(t.starts, t.starts[from]+n+1)
	return next - 1, n >= 0
}

// locate returns the line at which a hunk starts. Its error follows the words "hunk N".
func (f *hunkFinder) locate(h hunk, from int) (int, error) {
	below := from // the line after the last anchor
	for _, anchor := range h.anchors {
		line, ok := f.findAnchor(anchor, below)
		if !ok {
			return 0, errors.New("has an @@ line that the file does not hold")
		}
		from, below = line, line+1 // the context may repeat the anchor
	}
	old, anchored := h.old(), len(h.anchors) > 0
	switch {
	case len(old) == 0 && anchored && !h.atEnd:
		return below, nil
	case len(old) == 0:
		return f.lineCount(), nil
	case h.atEnd:
		from = max(from, f.lineCount()-len(old))
	}

	found := f.findLines(old, from, placesListed+1)
	switch {
	case len(found) == 0 && h.atEnd:
		return 0, errors.New("does not match the end of the file")
	case len(found) == 0 && len(f.findLines(old, 0, 1)) > 0:
		return 0, errors.New("matches only above its @@ line or the hunk before it")
	case len(found) == 0:
		return 0, fmt.Errorf("was not found. %s", f.explainMiss(strings.Join(old, "\n")))
	case len(found) > 1 && !anchored:
		for i, line := range found {
			found[i] = f.offset(line)
		}
		return 0, fmt.Errorf("has at least %s. Add context lines or an @@ line", f.places(found))
	}
	return found[0], nil
}

// toEdits puts changes in order, joins those that touch, and turns lines into offsets.
func (f *hunkFinder) toEdits(changes []lineEdit) ([]edit, error) {
	slices.SortStableFunc(changes, func(a, b lineEdit) int { return cmp.Or(a.first-b.first, a.end-b.end) })
	var joined []lineEdit
	for _, c := range changes {
		switch n := len(joined) - 1; {
		case n < 0 || joined[n].end < c.first:
			joined = append(joined, c)
		case joined[n].end == c.first:
			joined[n].end, joined[n].lines = c.end, append(joined[n].lines, c.lines...)
		default:
			return nil, fmt.Errorf("no file was changed, as two hunks change line %d", c.first+1)
		}
	}

	edits := make([]edit, len(joined))
	unended := f.view != "" && !strings.HasSuffix(f.view, "\n")
	for i, c := range joined {
		text := strings.Join(c.lines, "\n")
		switch {
		case len(c.lines) == 0:
		case !unended || c.end < f.lineCount():
			text += "\n"
		case c.first == c.end: // after a last line that has no ending
			text = "\n" + text
		}
		edits[i] = edit{span{f.offset(c.first), f.offset(c.end)}, text}
	}
	return edits, nil
}
