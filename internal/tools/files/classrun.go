package files

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// maxRun is how many slots of a classRun fit the bits of its state.
const maxRun = 64

// A classRun is a row of character classes that every match holds, such as \d\d\W[a-z]+. It rules
// text out many times faster than a regexp does. The zero value rules out nothing.
//
// Each slot in the row is a bit. A state has the bits of the slots at which the text so far may end.
type classRun struct {
	enters, stays [256]uint64 // by byte: the slots that it may begin, and those that it may prolong
	last          uint64
}

// A slot takes one character of a class, or with repeats several. With no ranges it is a gap in the row.
type slot struct {
	ranges  []rune // pairs of bounds
	repeats bool
}

// newClassRun takes the longest row without a gap.
func newClassRun(re *syntax.Regexp) (run classRun) {
	var longest, row []slot
	for _, p := range slots(re) {
		if row = append(row, p); p.ranges == nil {
			row = nil
		} else if len(row) > len(longest) {
			longest = row
		}
	}
	for i, p := range longest[:min(len(longest), maxRun)] {
		run.last = 1 << i
		for bounds := range slices.Chunk(p.ranges, 2) {
			run.add(bounds[0], bounds[1], p.repeats)
		}
	}
	return run
}

// add lets the last slot take a range. Beyond ASCII it takes any number of any bytes.
func (r *classRun) add(low, high rune, repeats bool) {
	if high >= utf8.RuneSelf {
		low, high = min(low, utf8.RuneSelf), 0xFF
	}
	for c := low; c <= high; c++ {
		r.enters[c] |= r.last
		if repeats || c >= utf8.RuneSelf {
			r.stays[c] |= r.last
		}
	}
}

func slots(re *syntax.Regexp) (row []slot) {
	switch re.Op {
	case syntax.OpCharClass:
		return []slot{{ranges: re.Rune}}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return []slot{{ranges: []rune{0, unicode.MaxRune}}}
	case syntax.OpLiteral:
		for _, c := range re.Rune {
			ranges := []rune{c, c}
			for other := unicode.SimpleFold(c); other != c && re.Flags&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
				ranges = append(ranges, other, other)
			}
			row = append(row, slot{ranges: ranges})
		}
		return row
	case syntax.OpCapture, syntax.OpConcat:
		for _, sub := range re.Sub {
			row = append(row, slots(sub)...)
		}
		return row
	case syntax.OpPlus:
		return repeated(slots(re.Sub[0]), 1, true)
	case syntax.OpRepeat:
		if re.Min > 0 {
			return repeated(slots(re.Sub[0]), re.Min, re.Max != re.Min)
		}
	}
	return []slot{{}}
}

func repeated(row []slot, times int, orMore bool) []slot {
	if len(row) != 1 {
		return append(row, slot{})
	}
	row = slices.Repeat(row, times)
	row[times-1].repeats = row[times-1].repeats || orMore
	return row
}

func (r *classRun) step(state uint64, c byte) uint64 {
	return (state<<1|1)&r.enters[c] | state&r.stays[c]
}

// in says whether text may hold the run.
func (r *classRun) in(text []byte) bool {
	var state uint64
	for _, c := range text {
		if state = r.step(state, c); state&r.last != 0 {
			return true
		}
	}
	return r.last == 0
}

// overlaps says whether the run could use a character of text, whatever stands around it.
func (r *classRun) overlaps(text string) bool {
	state := r.last - 1
	for _, c := range []byte(text) {
		if state = r.step(state, c); state&r.last != 0 {
			return true
		}
	}
	return state != 0
}
