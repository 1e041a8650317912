package files

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/tools"
)

const (
	maxPatchFiles = 100
	maxPatchHunks = 500
)

// A section is the part of a V4A patch that is about one file.
type section struct {
	path  string
	add   bool
	hunks []hunk
}

// A hunk is one place in a file.
type hunk struct {
	anchors []string // lines that come before it, in order
	lines   []string // each starts with ' ', '-' or '+'
	atEnd   bool     // it ends where the file does
}

func (c fileCall) planV4A(patch string) (tools.Plan, error) {
	sections, err := parseV4A(patch)
	if err != nil {
		var paths []string
		for _, s := range sections {
			paths = append(paths, c.files.Resolve(s.path))
		}
		return tools.Plan{Writes: strings.Join(paths, ", ")}, err
	}
	var requests []request
	for _, s := range sections {
		requests = append(requests, request{path: s.path, creates: s.add, edits: s.edits})
	}
	return c.planRewrites(requests...)
}

// A v4aParser reads a patch line by line.
type v4aParser struct {
	sections []*section
	current  *section
	hunk     hunk
	hunks    int
	blanks   int // empty lines, which are context only if the hunk goes on after them
}

// parseV4A returns the sections that it has read even with an error.
func parseV4A(patch string) ([]*section, error) {
	switch {
	case strings.TrimSpace(patch) == "":
		return nil, tools.Required("patch")
	case len(patch) > maxEditSize:
		return nil, errTooLarge
	}
	var p v4aParser
	number, begun, ended := 0, false, false
	for line := range strings.SplitSeq(toLF(patch), "\n") {
		number++
		var err error
		switch strings.TrimRight(line, " \t") {
		case "*** Begin Patch":
			begun, ended = true, false
		case "*** End Patch":
			p.endHunk()
			p.current, ended = nil, true
		default:
			err = p.read(line)
		}
		if err != nil {
			return p.sections, fmt.Errorf("line %d of the patch: %w", number, err)
		}
	}
	p.endHunk()
	if begun && !ended {
		return p.sections, errors.New(`the patch seems cut short: it has no "*** End Patch"`)
	}
	return p.sections, p.check()
}

func (p *v4aParser) check() error {
	if len(p.sections) == 0 {
		return errors.New(`the patch has no "*** Update File: path" or "*** Add File: path" line`)
	}
	for _, s := range p.sections {
		if !s.add && !slices.ContainsFunc(s.hunks, hunk.changes) {
			return fmt.Errorf("the patch has no + or - line for '%s'", s.path)
		}
	}
	return nil
}

func (h hunk) changes() bool {
	return slices.ContainsFunc(h.lines, func(line string) bool { return line[0] != ' ' })
}

func (p *v4aParser) read(line string) error {
	switch {
	case len(p.sections) > maxPatchFiles || p.hunks >= maxPatchHunks && len(p.hunk.lines) > 0:
		return fmt.Errorf("a patch holds at most %d files and %d hunks", maxPatchFiles, maxPatchHunks)
	case strings.HasPrefix(line, "***"):
		return p.header(strings.TrimSpace(line[len("***"):]))
	case line == "":
		p.blanks++
	case p.current == nil && strings.ContainsAny(line[:1], "+-@"):
		return errors.New(`a change must follow "*** Update File: path" or "*** Add File: path"`)
	case p.current == nil, line == `\ No newline at end of file`:
	case p.current.add && line[0] != '+':
		return errors.New("each line of a new file must start with +")
	case strings.HasPrefix(line, "@@"):
		if len(p.hunk.lines) > 0 {
			p.endHunk()
		}
		if text := anchorText(line); text != "" {
			p.hunk.anchors = append(p.hunk.anchors, text)
		}
	case strings.ContainsAny(line[:1], " +-"):
		for ; p.blanks > 0 && len(p.hunk.lines) > 0; p.blanks-- {
			p.hunk.lines = append(p.hunk.lines, " ")
		}
		p.hunk.lines, p.blanks = append(p.hunk.lines, line), 0
	default:
		return errors.New("each line of a hunk must start with a space, - or +")
	}
	return nil
}

func (p *v4aParser) header(text string) error {
	p.hunk.atEnd = text == "End of File"
	p.endHunk()
	kind, path, _ := strings.Cut(text, ":")
	path = strings.TrimSpace(path)
	switch kind {
	case "End of File":
		return nil
	case "Delete File", "Move File", "Move to":
		return errors.New("patch does not delete or move files; run rm or mv with the terminal tool. Nothing was changed")
	case "Add File", "Update File":
	default:
		return errors.New(`expected "*** Update File: path", "*** Add File: path", "*** End of File" or "*** End Patch"`)
	}
	if err := checkPath(path); err != nil {
		return err
	}
	add := kind == "Add File"
	if i := slices.IndexFunc(p.sections, func(s *section) bool { return s.path == path && !s.add }); i >= 0 && !add {
		p.current = p.sections[i]
		return nil
	}
	p.current = &section{path: path, add: add}
	p.sections = append(p.sections, p.current)
	return nil
}

func (p *v4aParser) endHunk() {
	if len(p.hunk.lines) > 0 {
		p.current.hunks = append(p.current.hunks, p.hunk)
		p.hunks++
	}
	p.hunk, p.blanks = hunk{}, 0
}

// anchorText reads "@@ text", "@@ text @@" and a unified diff's "@@ -1,2 +1,3 @@ text".
func anchorText(line string) string {
	text := strings.TrimSpace(line[len("@@"):])
	if numbers, rest, ok := strings.Cut(text, "@@"); ok && strings.Trim(numbers, "-+, 0123456789") == "" {
		text = rest
	}
	return strings.TrimSpace(strings.TrimSuffix(text, "@@"))
}
