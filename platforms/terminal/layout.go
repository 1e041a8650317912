package terminal

import (
	"cmp"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/hermesgw/hermes/platforms/markup"
)

// A style is the parameters of an SGR sequence.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	yellow style = "1;33"
	cyan   style = "36"
	accent style = "1;36"
)

// A palette says whether styles are shown.
type palette bool

func paletteOf(f *os.File) palette { return palette(isScreen(f) && os.Getenv("NO_COLOR") == "") }

func (p palette) paint(s style, text string) string {
	if !p || s == "" || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[m"
}

func styleOf(span markup.Span) style {
	var parameters []string
	add := func(on bool, s style) {
		if on {
			parameters = append(parameters, string(s))
		}
	}
	add(span.Style&markup.Bold != 0, bold)
	add(span.Style&(markup.Italic|markup.Quote) != 0, "3")
	add(span.Style&markup.Strike != 0, "9")
	add(span.Style&(markup.Code|markup.Block) != 0, cyan)
	add(span.URL != "", "4")
	return style(strings.Join(parameters, ";"))
}

// disarm replaces the characters with which a text could redraw or reorder the screen.
func disarm(text string) string {
	return strings.Map(func(r rune) rune {
		reorders := ('\u2028' <= r && r <= '\u202e') || ('\u2066' <= r && r <= '\u2069')
		if reorders || (unicode.IsControl(r) && r != '\n' && r != '\t') {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

const tab = "    "

// columns is the most that a terminal may take for r. Terminals disagree about marks and
// emoji, and a row that is longer than we think would spill past its margin.
func columns(r rune) int {
	switch {
	case r == '\t':
		return len(tab)
	case r < utf8.RuneSelf:
		return 1
	}
	kind := width.LookupRune(r).Kind()
	if kind == width.EastAsianWide || kind == width.EastAsianFullwidth || r >= 0x1F000 || !unicode.IsGraphic(r) {
		return 2
	}
	return 1
}

// A row is one line of the screen, ready to print.
type row struct {
	text  string
	width int
}

func (p palette) row(s style, text string) row {
	r := row{text: p.paint(s, strings.ReplaceAll(text, "\t", tab))}
	for _, c := range text {
		r.width += columns(c)
	}
	return r
}

func (r row) plus(more row) row { return row{r.text + more.text, r.width + more.width} }

// A line is disarmed text without a newline.
type line struct {
	markup.Text
}

func linesOf(text markup.Text) []line {
	lines := []line{{}}
	for _, span := range text {
		for i, part := range strings.Split(disarm(markup.Text{span}.String()), "\n") {
			if i > 0 {
				lines = append(lines, line{})
			}
			if last := &lines[len(lines)-1]; part != "" || span.Style&markup.Block != 0 {
				last.Text = append(last.Text, markup.Span{Text: part, Style: span.Style, URL: linkMark(span, part)})
			}
		}
	}
	for len(lines) > 0 && lines[len(lines)-1].String() == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

// linkMark keeps a link's style for a text that already spells the address out.
func linkMark(span markup.Span, text string) string {
	if span.URL == "" {
		return ""
	}
	return text
}

func (l line) is(s markup.Style) bool { return len(l.Text) > 0 && l.Text[0].Style&s != 0 }

// A frame says how a kind of message looks. Every row starts with the margin, which is how
// a reader tells the gateway's questions from text that imitates one.
type frame struct {
	margin      string
	marginStyle style
	// style, if set, takes the place of the text's own.
	style style
}

var (
	replyFrame    = frame{margin: "  "}
	progressFrame = frame{margin: "  ", style: faint}
	questionFrame = frame{margin: "┃ ", marginStyle: yellow}
)

// wrap lays lines out in rows of at most limit columns.
func (p palette) wrap(f frame, limit int, lines ...line) []row {
	var rows []row
	for _, l := range lines {
		first := p.row(f.marginStyle, f.margin)
		next := first
		switch {
		case l.is(markup.Block):
			// A command's own line breaks must not look like ours.
			first, next = first.plus(row{"  ", 2}), next.plus(p.row(faint, "↪ "))
		case l.is(markup.Quote):
			first = first.plus(p.row(faint, "> "))
			next = first
		}
		rows = append(rows, p.wrapLine(l, f.style, first, next, limit-first.width)...)
	}
	return rows
}

func (p palette) wrapLine(l line, override style, first, next row, room int) []row {
	rows := []row{first}
	rest := l.String()
	left := fit(rest, room, !l.is(markup.Block))
	for _, span := range l.Text {
		s := cmp.Or(override, styleOf(span))
		for text := span.Text; text != ""; {
			if left == 0 {
				rows, left = append(rows, next), fit(rest, room, !l.is(markup.Block))
			}
			n := min(left, len(text))
			rows[len(rows)-1] = rows[len(rows)-1].plus(p.row(s, text[:n]))
			text, rest, left = text[n:], rest[n:], left-n
		}
	}
	return rows
}

// fit gives how many bytes of text go in a row: at least one character.
func fit(text string, room int, byWords bool) int {
	afterSpace := 0
	for i, r := range text {
		if room -= columns(r); room < 0 && i > 0 {
			if byWords && afterSpace > i/2 {
				return afterSpace
			}
			return i
		}
		if r == ' ' {
			afterSpace = i + 1
		}
	}
	return len(text)
}
