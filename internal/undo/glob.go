package undo

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hermesgw/hermes/approval/shell"
)

// expand replaces each pattern with what bash would make of it, seeing only what the session can.
func (v *survey) expand(operands []shell.Operand) (files []shell.Operand) {
	for _, o := range operands {
		var matches []string
		if o.Glob {
			matches = v.glob(o)
		}
		if len(matches) == 0 {
			matches = []string{o.Text}
		}
		for _, text := range matches {
			if o.Glob && strings.HasPrefix(text, "-") {
				v.noteUnknown("a wildcard matches " + oneLine(text) + ", which would be taken for an option")
			}
			files = append(files, shell.Operand{Dir: o.Dir, Text: text})
		}
		v.bound(len(files))
	}
	return files
}

func (v *survey) glob(o shell.Operand) []string {
	found, wild := []string{""}, false // the words so far
	for element := range strings.SplitAfterSeq(o.Text, "/") {
		pattern, isWild := strings.TrimSuffix(element, "/"), strings.ContainsAny(element, "*?[")
		if wild && pattern == ".." {
			v.noteUnknown(changedFirst)
		}
		var next []string
		for _, text := range found {
			if !isWild {
				next = append(next, text+element)
				continue
			}
			for _, name := range v.matches(pathOf(shell.Operand{Dir: o.Dir, Text: text + "."}), pattern) {
				next = append(next, text+name+element[len(pattern):])
			}
			v.bound(len(next))
		}
		found, wild = next, wild || isWild
	}
	slices.Sort(found)
	// What comes after the last wildcard must exist too.
	if last := filepath.Base(o.Text); strings.HasSuffix(o.Text, "/") || !strings.ContainsAny(last, "*?[") {
		found = slices.DeleteFunc(found, func(text string) bool { return !v.exists(pathOf(shell.Operand{Dir: o.Dir, Text: text})) })
	}
	return found
}

func (v *survey) exists(path string) bool {
	resolved, ok := v.real(path, false)
	if ok && strings.HasSuffix(path, "/") {
		_, err := v.tree.Stat(filepath.Join(resolved, "x"))
		return v.stat(resolved) != nil && !isNotFolder(err)
	}
	return ok && v.stat(resolved) != nil
}

// matches returns the names in a folder that match one element of a pattern.
func (v *survey) matches(folder, pattern string) (names []string) {
	resolved, ok := v.locate(folder, true)
	if !ok {
		return nil
	}
	for path := range v.touched.paths {
		if filepath.Dir(path) == resolved && shell.MatchName(pattern, filepath.Base(path)) {
			names = append(names, filepath.Base(path))
		}
	}
	for _, n := range v.list(resolved) {
		if name := filepath.Base(n.Path); (name[0] != '.' || pattern[0] == '.') && matchName(pattern, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// matchName matches as a command would. Whether ? and [...] take a character or a byte depends on its locale.
func matchName(pattern, name string) bool {
	matches := shell.MatchName(pattern, name)
	if !matches && strings.ContainsAny(pattern, "?[") && utf8.RuneCountInString(name) != len(name) {
		return shell.MatchName(bytewise(pattern), bytewise(name))
	}
	return matches
}

// bytewise makes a character of each byte.
func bytewise(s string) string {
	runes := make([]rune, len(s))
	for i := range len(s) {
		runes[i] = rune(s[i])
	}
	return string(runes)
}
