package telegram

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// An entity is a format of incoming text. It counts in UTF-16 units.
type entity struct {
	Type     string `json:"type"`
	Offset   int    `json:"offset"`
	Length   int    `json:"length"`
	Language string `json:"language"`
	User     user   `json:"user"`
}

func (e entity) isCode() bool { return e.Type == "code" || e.Type == "pre" }

func inCode(formats []format, at int) bool {
	return slices.ContainsFunc(formats, func(f format) bool { return f.isCode() && f.from <= at && at < f.to })
}

// A format is an entity and the bytes that it covers.
type format struct {
	entity
	extent
}

// locate leaves out any entity that does not lie within text.
func locate(text string, entities []entity) []format {
	if len(entities) == 0 {
		return nil
	}
	offsets := make([]int, 0, len(text)+1) // of each unit, in bytes
	for i, r := range text {
		for range utf16.RuneLen(r) {
			offsets = append(offsets, i)
		}
	}
	offsets = append(offsets, len(text))
	var formats []format
	for _, e := range entities {
		if e.Offset >= 0 && e.Length > 0 && e.Length < len(offsets)-e.Offset {
			formats = append(formats, format{e, extent{offsets[e.Offset], offsets[e.Offset+e.Length]}})
		}
	}
	return formats
}

// marks are what Telegram's apps take out of a text when they make the format.
func (f format) marks() (opening, closing string) {
	switch f.Type {
	case "code":
		return "`", "`"
	case "pre":
		return "```" + f.Language + "\n", "\n```"
	case "italic":
		return "__", "__"
	case "strikethrough":
		return "~~", "~~"
	case "spoiler":
		return "||", "||"
	}
	return "", ""
}

// shellCommand is what follows "!" or "/run". Any other text comes back whole.
func shellCommand(text string) (body string, ok bool) {
	if body, ok := strings.CutPrefix(text, "!"); ok && !strings.HasPrefix(body, "!") {
		return body, true
	}
	if rest, ok := strings.CutPrefix(text, "/"); ok && strings.EqualFold(leadingName(rest), "run") {
		return strings.TrimLeftFunc(rest, func(r rune) bool { return r == '@' || isNameChar(r) }), true
	}
	return text, false
}

// hasTypography reports whether text holds, outside code, what the apps make of --, << or >> as they are typed.
func hasTypography(text string, formats []format) bool {
	for at, r := range text {
		if strings.ContainsRune("—«»", r) && !inCode(formats, at) {
			return true
		}
	}
	return false
}

// asTyped is text from start on, with the marks of its code put back. A shell command gets all
// its marks back, or "a || b || c" would run as "a b c". A format around the whole only
// keeps the app from changing it, and is dropped.
//
// Bold in a shell command cannot be known: ** may have been typed, or a bold name pasted, which
// ** would turn into a wildcard. Nor can a sign that the app may have put in: "—dry-run" is no option.
func asTyped(text string, start int, formats []format) (typed string, known bool) {
	body, command := shellCommand(text[start:])
	if !command && strings.HasPrefix(body, "/") {
		return body, true // its arguments are often pasted from code, such as a pairing code
	}
	if command && hasTypography(text, formats) {
		return text[start:], false
	}
	first := len(text) - len(strings.TrimLeftFunc(body, unicode.IsSpace))
	last := len(strings.TrimRightFunc(text, unicode.IsSpace))

	type mark struct {
		at   int
		text string
	}
	var openings, closings []mark
	for _, f := range formats { // outer ones come first
		switch whole := f.from <= first && f.to >= last; {
		case whole, f.from < start, command && f.from < len(text)-len(body), !command && !f.isCode():
		case f.Type == "bold":
			return text[start:], false
		default:
			opening, closing := f.marks()
			openings, closings = append(openings, mark{f.from, opening}), append(closings, mark{f.to, closing})
		}
	}
	slices.Reverse(closings)
	marks := slices.Concat(closings, openings)
	slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(a.at, b.at) })
	var out strings.Builder
	for _, m := range marks {
		out.WriteString(text[start:m.at])
		out.WriteString(m.text)
		start = m.at
	}
	return out.String() + text[start:], true
}
