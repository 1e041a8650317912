package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// A screen is scrollback, which is written once, and below it live rows, which are redrawn.
type screen struct {
	out  io.Writer
	view view
	// width is the terminal's when view was drawn.
	width int
}

// A view is the live rows, of which there is at least one, and the cursor's place in them.
type view struct {
	rows      []row
	cursorRow int
	// beforeCursor is the start of that row. Printing it again places the cursor, however
	// wide the terminal takes its characters to be.
	beforeCursor row
}

// draw adds rows to the scrollback and shows v below them. It writes from the first row that changed.
func (s *screen) draw(scrollback []row, v view, width int) error {
	old, all := s.view, slices.Concat(scrollback, v.rows)
	s.view = v
	at, same := old.cursorRow, 0
	if width < s.width { // the terminal has wrapped the rows anew
		at += old.beforeCursor.width / width
		for _, r := range old.rows[:old.cursorRow] {
			at += max(r.width-1, 0) / width
		}
	} else {
		for same < min(len(old.rows), len(all)) && old.rows[same] == all[same] {
			same++
		}
	}
	s.width = width

	var b strings.Builder
	if same < max(len(old.rows), len(all)) {
		same = max(min(same, len(old.rows)-1, len(all)-1), 0)
		b.WriteString(move(same-at) + "\r")
		for i, r := range all[same:] {
			// Erasing the rest of the screen from its top would make tmux copy it to the scrollback.
			b.WriteString("\x1b[K" + r.text)
			if same+i < len(all)-1 {
				b.WriteString("\r\n")
			}
		}
		if all[len(all)-1].width > 0 {
			b.WriteString("\x1b[J")
		} else {
			b.WriteString(" \x1b[J")
		}
		at = len(all) - 1
	} else if len(scrollback) == 0 && old.cursorRow == v.cursorRow && old.beforeCursor == v.beforeCursor {
		return nil
	}
	b.WriteString(move(len(scrollback)+v.cursorRow-at) + "\r" + v.beforeCursor.text)
	_, err := io.WriteString(s.out, b.String())
	return err
}

func move(down int) string {
	switch {
	case down > 0:
		return fmt.Sprintf("\x1b[%dB", down)
	case down < 0:
		return fmt.Sprintf("\x1b[%dA", -down)
	}
	return ""
}
