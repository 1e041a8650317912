package files

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/hermesgw/hermes/internal/redact"
)

// maxClues bounds the passes over a file that are made to save one by the regexp.
const maxClues = 16

// A matcher is a regexp, and a quick way to rule out most text without it.
type matcher struct {
	regexp *regexp.Regexp
	// clues are texts of which every match holds one. None of them can overlap a mask, so
	// text that has no clue has none after masking either.
	clues         [][]byte
	fold          bool // the clues have been through blurCase, and stand for any case
	run           classRun
	runInMask     bool   // masking may make a run where there was none
	line, blurred []byte // buffers
}

func newMatcher(pattern string) (*matcher, error) {
	re, err := regexp.Compile(pattern)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf(`the pattern is not a valid RE2 regular expression: %s. Put \ before ( [ { * + ? to match them; `+
			`to find files by a glob, set target to "files"`, bad.Code)
	}
	tree, parseErr := syntax.Parse(pattern, syntax.Perl)
	if err := errors.Join(err, parseErr); err != nil {
		return nil, err
	}
	m := &matcher{regexp: re, run: newClassRun(tree)}
	m.runInMask = m.run.overlaps(redact.Mask)
	for _, clue := range m.findClues(tree) {
		text := []byte(clue)
		if m.fold {
			text = blurCase(nil, text)
		}
		m.clues = append(m.clues, text)
	}
	return m, nil
}

// findClues returns nothing if a match need not hold any particular text.
func (m *matcher) findClues(re *syntax.Regexp) (clues []string) {
	switch re.Op {
	case syntax.OpLiteral:
		fold := re.Flags&syntax.FoldCase != 0
		m.fold = m.fold || fold
		return literalClue(string(re.Rune), fold)
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		if re.Op != syntax.OpRepeat || re.Min > 0 {
			return m.findClues(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if c := m.findClues(sub); shortest(c) > shortest(clues) {
				clues = c
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			c := m.findClues(sub)
			if clues = append(clues, c...); len(c) == 0 || len(clues) > maxClues {
				return nil
			}
		}
	}
	return clues
}

// literalClue returns the longest part of a literal that a search for bytes is sure to find.
func literalClue(literal string, fold bool) (clue []string) {
	unsure := func(r rune) bool {
		// Brackets may be a mask's, and U+FFFD matches invalid bytes. K and S have a third case beyond ASCII.
		return strings.ContainsRune("[]\uFFFD", r) || fold && (r > unicode.MaxASCII || strings.ContainsRune("kKsS", r))
	}
	for part := range strings.FieldsFuncSeq(literal, unsure) {
		inMask := strings.Contains(redact.Mask, part) || fold && strings.Contains(redact.Mask, strings.ToUpper(part))
		if !inMask && len(part) > shortest(clue) {
			clue = []string{part}
		}
	}
	return clue
}

func shortest(texts []string) int {
	if len(texts) == 0 {
		return 0
	}
	return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
}

// mayMatch is false only if nothing in text matches, whether masked or not.
func (m *matcher) mayMatch(text []byte) bool {
	return m.hasClue(text) && (m.runInMask || m.run.in(text))
}

func (m *matcher) hasClue(text []byte) bool {
	if len(m.clues) == 0 {
		return true
	}
	if m.fold {
		m.blurred = blurCase(m.blurred, text)
		text = m.blurred
	}
	return slices.ContainsFunc(m.clues, func(clue []byte) bool { return bytes.Contains(text, clue) })
}

// matches takes a masked line.
func (m *matcher) matches(line string) bool {
	m.line = append(m.line[:0], line...)
	return m.hasClue(m.line) && m.run.in(m.line) && m.regexp.MatchString(line)
}

// blurCase writes text over buffer with the bit of ASCII's lower case set in every byte.
// That also confuses some other bytes, which costs no more than a needless look.
func blurCase(buffer, text []byte) []byte {
	buffer = slices.Grow(buffer[:0], len(text))[:len(text)]
	i := 0
	for ; i+8 <= len(text); i += 8 {
		binary.LittleEndian.PutUint64(buffer[i:], binary.LittleEndian.Uint64(text[i:])|0x2020202020202020)
	}
	for ; i < len(text); i++ {
		buffer[i] = text[i] | 0x20
	}
	return buffer
}
