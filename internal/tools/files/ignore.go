package files

import (
	"io"
	"slices"
	"strings"
)

// An ignoreRule is a line of a .gitignore file.
type ignoreRule struct {
	glob
	keep, foldersOnly bool
}

// parseIgnore reads a .gitignore file. Like git, it passes over a malformed line.
func parseIgnore(text string) (rules []ignoreRule) {
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		line, keep := strings.CutPrefix(line, "!")
		line, foldersOnly := strings.CutSuffix(line, "/")
		if g, err := compileGlob(line); err == nil {
			rules = append(rules, ignoreRule{g, keep, foldersOnly})
		}
	}
	return rules
}

// ignored lets the last rule that matches decide.
func ignored(rules []ignoreRule, names []string, isDir bool) bool {
	for _, rule := range slices.Backward(rules) {
		if (isDir || !rule.foldersOnly) && rule.match(names) {
			return !rule.keep
		}
	}
	return false
}

// ignoreRules reads the .gitignore of the folder that is searched, if it has one.
func (s *search) ignoreRules() []ignoreRule {
	rules := parseIgnore(".git\nnode_modules/")
	file, err := s.files.Open(s.root + "/.gitignore")
	if err != nil {
		return rules
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxIgnoreSize)) // a rule that is lost only widens the search
	return append(parseIgnore(string(text)), rules...)
}
