package terminal

import (
	"slices"
	"strings"
	"unicode"
)

const maxHistory = 500

// An editor holds the message that is being typed. That of x/term takes every character to
// be one column wide and has no newlines.
type editor struct {
	text   []rune
	cursor int

	history []string
	// back is how far up the history the text is from, and unsent what was there before.
	back   int
	unsent string
}

func (e *editor) String() string { return string(e.text) }

func (e *editor) set(text string) { e.text = []rune(text); e.cursor = len(e.text) }

// take empties the editor, and keeps its text in the history.
func (e *editor) take() string {
	text := e.String()
	if strings.TrimSpace(text) != "" && (len(e.history) == 0 || e.history[len(e.history)-1] != text) {
		e.history = append(e.history[max(0, len(e.history)-maxHistory+1):], text)
	}
	e.text, e.cursor, e.back = nil, 0, 0
	return text
}

func (e *editor) insert(text string) {
	runes := []rune(text)
	e.text = slices.Insert(e.text, e.cursor, runes...)
	e.cursor += len(runes)
}

// cut deletes from the cursor to a place on either side of it.
func (e *editor) cut(to int) {
	from := min(e.cursor, to)
	e.text, e.cursor = slices.Delete(e.text, from, max(e.cursor, to)), from
}

// press applies a key, and ignores one that means nothing.
func (e *editor) press(k key) {
	switch k.code {
	case "":
		e.insert(k.text)
	case "\t":
		e.insert("\t")
	case "\n", "\x1b\r": // Ctrl-J, Alt-Enter
		e.insert("\n")
	case "\x02", "\x1b[D", "\x1bOD":
		e.cursor = e.left()
	case "\x06", "\x1b[C", "\x1bOC":
		e.cursor = e.right()
	case "\x1bb", "\x1b[1;5D", "\x1b[1;3D":
		e.cursor = e.wordLeft()
	case "\x1bf", "\x1b[1;5C", "\x1b[1;3C":
		e.cursor = e.wordRight()
	case "\x01", "\x1b[H", "\x1bOH", "\x1b[1~", "\x1b[7~":
		e.cursor = e.lineStart(e.cursor)
	case "\x05", "\x1b[F", "\x1bOF", "\x1b[4~", "\x1b[8~":
		e.cursor = e.lineEnd(e.cursor)
	case "\x10", "\x1b[A", "\x1bOA":
		e.up()
	case "\x0e", "\x1b[B", "\x1bOB":
		e.down()
	case "\x7f", "\b":
		e.cut(e.left())
	case ctrlD, "\x1b[3~":
		e.cut(e.right())
	case "\x17", "\x1b\x7f": // Ctrl-W, Alt-Backspace
		e.cut(e.wordLeft())
	case "\x1bd":
		e.cut(e.wordRight())
	case "\x15": // Ctrl-U
		e.cut(e.lineStart(e.cursor))
	case "\x0b": // Ctrl-K
		e.cut(e.lineEnd(e.cursor))
	}
}

// joined reports whether the character at i is drawn as one with the one before it.
func (e *editor) joined(i int) bool {
	const joiner = '\u200d'
	if i <= 0 || i >= len(e.text) || e.text[i] == '\n' || e.text[i-1] == '\n' {
		return false
	}
	r := e.text[i]
	skinTone := 0x1F3FB <= r && r <= 0x1F3FF
	return skinTone || r == joiner || e.text[i-1] == joiner || unicode.In(r, unicode.Mn, unicode.Me)
}

func (e *editor) left() int {
	i := max(e.cursor-1, 0)
	for e.joined(i) {
		i--
	}
	return i
}

func (e *editor) right() int {
	i := min(e.cursor+1, len(e.text))
	for e.joined(i) {
		i++
	}
	return i
}

func (e *editor) wordLeft() int {
	i := e.cursor
	for _, space := range []bool{true, false} {
		for i > 0 && unicode.IsSpace(e.text[i-1]) == space {
			i--
		}
	}
	return i
}

func (e *editor) wordRight() int {
	i := e.cursor
	for _, space := range []bool{true, false} {
		for i < len(e.text) && unicode.IsSpace(e.text[i]) == space {
			i++
		}
	}
	return i
}

func (e *editor) lineStart(i int) int {
	for i > 0 && e.text[i-1] != '\n' {
		i--
	}
	return i
}

func (e *editor) lineEnd(i int) int {
	for i < len(e.text) && e.text[i] != '\n' {
		i++
	}
	return i
}

// up goes to the line above, and from the first line to an earlier message.
func (e *editor) up() {
	if start := e.lineStart(e.cursor); start > 0 {
		e.cursor = min(e.lineStart(start-1)+e.cursor-start, start-1)
	} else if e.back < len(e.history) {
		e.back++
		if e.back == 1 {
			e.unsent = e.String()
		}
		e.set(e.history[len(e.history)-e.back])
	}
}

func (e *editor) down() {
	if end := e.lineEnd(e.cursor); end < len(e.text) {
		e.cursor = min(end+1+e.cursor-e.lineStart(e.cursor), e.lineEnd(end+1))
	} else if e.back > 1 {
		e.back--
		e.set(e.history[len(e.history)-e.back])
	} else if e.back == 1 {
		e.back = 0
		e.set(e.unsent)
	}
}

// complete extends the text as far as the words that start with it agree, and reports whether any does.
func (e *editor) complete(words []string) bool {
	text, common := e.String(), ""
	for _, word := range words {
		if text == "" || !strings.HasPrefix(word, text) {
			continue
		}
		if common == "" {
			common = word
		}
		for !strings.HasPrefix(word, common) {
			common = common[:len(common)-1]
		}
	}
	if common != "" {
		e.set(common)
	}
	return common != ""
}

// view lays the text out after a prompt, in rows of at most limit columns.
func (e *editor) view(p palette, prompt row, limit int) view {
	var v view
	lead, start, used := prompt, 0, prompt.width
	endRow := func(end int) {
		v.rows = append(v.rows, lead.plus(p.row("", string(e.text[start:end]))))
		lead, start, used = row{"  ", 2}, end, 2
	}
	mark := func(i int) {
		if i == e.cursor {
			v.cursorRow, v.beforeCursor = len(v.rows), lead.plus(p.row("", string(e.text[start:i])))
		}
	}
	for i, r := range e.text {
		if r != '\n' && used+columns(r) > limit {
			endRow(i)
		}
		mark(i)
		used += columns(r)
		if r == '\n' {
			endRow(i)
			start++
		}
	}
	mark(len(e.text))
	endRow(len(e.text))
	return v
}
