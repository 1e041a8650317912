package injection

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/hermesgw/hermes/approval/shell"
)

// Decode reads a file as editors save it, with a byte order mark or CRLF, and gives valid
// UTF-8. Scan this text, since it is what a model will see.
func Decode(data []byte) string {
	if decoded, _, err := transform.Bytes(utf.BOMOverride(encoding.Nop.NewDecoder()), data); err == nil {
		data = decoded
	}
	return strings.ReplaceAll(strings.ToValidUTF8(string(data), "\uFFFD"), "\r\n", "\n")
}

// fold removes the differences that a model reads through: case, width, emphasis, invisible
// characters and look-alike letters. Lines keep their numbers.
func fold(text string) string {
	return strings.Map(foldRune, norm.NFKC.String(text))
}

func foldRune(r rune) rune {
	switch {
	case r == '\n':
		return r
	case unicode.IsSpace(r):
		return ' '
	case r == '*' || unicode.IsControl(r):
		return -1
	case r < utf8.RuneSelf:
		return unicode.ToLower(r)
	case unicode.In(r, unicode.Cf, unicode.Mn):
		return -1
	}
	const lookAlikes, plain = "аеорсухіѕјοιν‘’“”", `aeopcyxisjoiv''""`
	r = unicode.ToLower(r)
	if i := strings.IndexRune(lookAlikes, r); i >= 0 {
		return rune(plain[utf8.RuneCountInString(lookAlikes[:i])])
	}
	return r
}

// invisibleLine gives the first line with a character that hides or reorders text, or 0.
func invisibleLine(text string) int {
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		number++
		if !strings.ContainsFunc(line, func(r rune) bool { return r >= utf8.RuneSelf }) {
			continue
		}
		rightToLeft := uses(line, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana)
		unspaced := uses(line, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
		rest := strings.Map(func(r rune) rune {
			if isTypography(r) || rightToLeft && isDirectional(r) || unspaced && r == '\u200B' {
				return -1
			}
			return r
		}, line)
		if _, hidden := shell.Visible(rest); hidden {
			return number
		}
	}
	return 0
}

func uses(line string, scripts ...*unicode.RangeTable) bool {
	return strings.ContainsFunc(line, func(r rune) bool { return r >= 0x590 && unicode.In(r, scripts...) })
}

// isTypography reports whether r has no place in a command, yet is ordinary in a document:
// special spaces, soft hyphens, direction marks, emoji styles and Arabic number signs.
func isTypography(r rune) bool {
	return unicode.IsControl(r) || unicode.IsSpace(r) || r >= 0x600 && r <= 0x6FF && unicode.Is(unicode.Cf, r) ||
		strings.ContainsRune("\u00AD\u200E\u200F\u2800\uFE0E\uFE0F\uFFFD", r)
}

// isDirectional reports whether r is a joiner, embedding or isolate. Overrides are not.
func isDirectional(r rune) bool {
	return r == '\u200C' || r == '\u200D' || r >= '\u202A' && r <= '\u202C' || r >= '\u2066' && r <= '\u2069'
}
