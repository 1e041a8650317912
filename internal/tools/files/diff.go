package files

import (
	"fmt"
	"strings"
)

// diff shows edits as the whole lines that go and come.
func (d *document) diff(edits []edit) string {
	var out strings.Builder
	done, number := 0, 1
	for len(edits) > 0 {
		start := done + strings.LastIndexByte(d.view[done:edits[0].start], '\n') + 1
		number += strings.Count(d.view[done:start], "\n")
		var after string
		var end int
		after, end, edits = d.editLines(start, edits)
		fmt.Fprintf(&out, "@@ line %d\n", number)
		for line := range strings.Lines(d.view[start:end]) {
			out.WriteString("-" + strings.TrimSuffix(line, "\n") + "\n")
		}
		for line := range strings.Lines(after) {
			out.WriteString("+" + strings.TrimSuffix(line, "\n") + "\n")
		}
		number += strings.Count(d.view[start:end], "\n")
		done = end
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD")
}

// editLines applies the first edit and those that share a line with it, from the start of
// its line. It returns the new lines, the end of the old ones, and the other edits.
func (d *document) editLines(start int, edits []edit) (after string, end int, rest []edit) {
	var out strings.Builder
	at, lineEnd := start, -1
	for len(edits) > 0 && (lineEnd < 0 || edits[0].start <= lineEnd) {
		e := edits[0]
		out.WriteString(d.view[at:e.start])
		out.WriteString(e.text)
		at, edits = e.end, edits[1:]
		atLineStart := at == 0 || d.view[at-1] == '\n'
		if atLineStart && (out.Len() == 0 || strings.HasSuffix(out.String(), "\n")) {
			return out.String(), at, edits
		}
		if lineEnd < at {
			lineEnd = endOfLine(d.view, at)
		}
	}
	end = min(lineEnd+1, len(d.view))
	return out.String() + d.view[at:end], end, edits
}
