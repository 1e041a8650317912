package files

import (
	"errors"
	"path"
	"slices"
	"strings"
)

// maxAlternatives bounds what the braces in a glob expand to.
const maxAlternatives = 64

var errBadGlob = errors.New("the glob is malformed, or its braces give too many choices")

// A glob matches paths below a folder. It has *, ?, [a-z], {a,b}, and ** for any number of
// folders. Without a slash it matches a name at any depth.
type glob [][]string // the names of each alternative

func compileGlob(pattern string) (glob, error) {
	var g glob
	for todo := []string{pattern}; len(todo) > 0; todo = todo[1:] {
		p := todo[0]
		if len(g)+len(todo) > maxAlternatives {
			return nil, errBadGlob
		}
		if before, rest, ok := strings.Cut(p, "}"); ok && strings.Contains(before, "{") {
			open := strings.LastIndexByte(before, '{')
			for choice := range strings.SplitSeq(before[open+1:], ",") {
				todo = append(todo, before[:open]+choice+rest)
			}
			continue
		}
		p = strings.ReplaceAll(p, "[!", "[^")
		if _, err := path.Match(p, ""); err != nil {
			return nil, errBadGlob
		}
		if !strings.Contains(p, "/") {
			p = "**/" + p
		}
		g = append(g, strings.Split(strings.TrimPrefix(strings.TrimPrefix(p, "./"), "/"), "/"))
	}
	return g, nil
}

// match takes a path as its names.
func (g glob) match(names []string) bool {
	return slices.ContainsFunc(g, func(pattern []string) bool { return matchNames(pattern, names) })
}

func matchNames(pattern, names []string) bool {
	if len(pattern) == 2 && pattern[0] == "**" { // the usual case
		pattern, names = pattern[1:], names[len(names)-1:]
	}
	// On a mismatch, the last ** takes one more name.
	p, star, resume := 0, -1, 0
	for n := 0; n < len(names); {
		switch {
		case p < len(pattern) && pattern[p] == "**":
			star, resume = p, n
			p++
		case p < len(pattern) && matchName(pattern[p], names[n]):
			p, n = p+1, n+1
		case star >= 0:
			resume++
			p, n = star+1, resume
		default:
			return false
		}
	}
	return p == len(pattern)
}

func matchName(pattern, name string) bool {
	// A .gitignore has many rules such as *.log, which Match would try at every position.
	if end := len(pattern) - 1; end >= 0 && strings.IndexByte("*?]", pattern[end]) < 0 && !strings.HasSuffix(name, pattern[end:]) {
		return false
	}
	ok, _ := path.Match(pattern, name) // compileGlob has checked the pattern
	return ok
}
