package terminal

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// A key is a control character or an escape sequence, or else text to insert.
type key struct {
	code string
	text string
}

const (
	enter = "\r"
	ctrlC = "\x03"
	ctrlD = "\x04"
	ctrlL = "\x0c"
	ctrlZ = "\x1a"
	// tooLong stands for a paste that was dropped.
	tooLong = "too long"

	escape     = '\x1b'
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
)

// A keyboard turns a terminal's bytes into keys.
type keyboard struct {
	pending  []byte // the start of a key, or a paste so far
	pasting  bool
	overflow bool
}

// feed takes what one read gave.
func (k *keyboard) feed(data []byte) (keys []key) {
	searched := max(0, len(k.pending)-len(pasteEnd))
	k.pending = append(k.pending, data...)
	for len(k.pending) > 0 {
		if k.pasting {
			end := bytes.Index(k.pending[searched:], []byte(pasteEnd))
			if end < 0 {
				k.boundPaste()
				break
			}
			rest := k.pending[searched+end+len(pasteEnd):]
			keys = append(keys, k.endPaste(k.pending[:searched+end]))
			k.pending = rest
			continue
		}
		next, size := nextKey(k.pending)
		if size == 0 {
			break
		}
		k.pending, searched = k.pending[size:], 0
		if k.pasting = next.code == pasteStart; !k.pasting {
			keys = append(keys, next)
		}
	}
	return keys
}

func (k *keyboard) boundPaste() {
	if len(k.pending) > maxMessage {
		k.pending, k.overflow = bytes.Clone(k.pending[len(k.pending)-len(pasteEnd):]), true
	}
}

func (k *keyboard) endPaste(pasted []byte) key {
	overflow := k.overflow
	*k = keyboard{}
	if overflow {
		return key{code: tooLong}
	}
	return key{text: disarm(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(pasted)))}
}

// giveUp stops waiting for the rest of a key, as after a lone Escape, or of a paste.
func (k *keyboard) giveUp() []key {
	if k.pasting {
		return []key{k.endPaste(k.pending)}
	}
	k.pending = nil
	return nil
}

// nextKey gives a size of 0 if data ends within the key.
func nextKey(data []byte) (k key, size int) {
	switch c := data[0]; {
	case c == '\r':
		size = 1
		if len(data) > 1 && data[1] == '\n' {
			size = 2
		}
		// More in the same read is a paste, from a terminal that does not bracket them.
		if len(data) > size && (data[size] >= ' ' || data[size] == '\r' || data[size] == '\t') {
			return key{text: "\n"}, size
		}
		return key{code: enter}, size
	case c == escape:
		size = sequenceSize(data)
		return key{code: string(data[:size])}, size
	case c < ' ' || c == '\x7f':
		return key{code: string(data[:1])}, 1
	case !utf8.FullRune(data):
		return key{}, 0
	}
	r, size := utf8.DecodeRune(data)
	return key{text: disarm(string(r))}, size
}

func sequenceSize(data []byte) int {
	switch {
	case len(data) < 2:
		return 0
	case data[1] == escape || data[1] == ctrlC[0] || data[1] >= utf8.RuneSelf:
		return 1
	case data[1] != '[' && data[1] != 'O':
		return 2
	}
	for i, c := range data[2:] {
		if c < ' ' || c >= '@' {
			return i + 3
		}
	}
	return 0
}
