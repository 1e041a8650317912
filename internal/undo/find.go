package undo

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/internal/pathguard"
)

// A found is a file as find sees it, and what the expression has done to it.
type found struct {
	*pathguard.Node
	shown   string
	now     time.Time
	isEmpty func() bool

	pruned, deleted, withAll bool
}

func (f *found) canGo() bool { return !f.Is(unix.S_IFDIR) || f.isEmpty() }

// A test is a part of find's expression.
type test func(*found) bool

// A search is find's expression, parsed.
type search struct {
	args []string // still to read
	// odd is the first word that is not understood.
	odd                string
	minDepth, maxDepth int
	depthFirst, timed  bool
	test               test
}

func parseSearch(args []string) *search {
	s := &search{args: args, maxDepth: math.MaxInt}
	if len(args) > 1000 {
		s.refuse("that long")
	}
	s.test = s.or()
	if len(s.args) > 0 {
		s.refuse(s.args[0])
	}
	return s
}

func (s *search) refuse(word string) test {
	s.args = nil
	if s.odd == "" {
		s.odd = oneLine(strconv.Quote(word))
	}
	return always
}

func always(*found) bool { return true }

func (s *search) next() (word string) {
	if len(s.args) > 0 {
		word, s.args = s.args[0], s.args[1:]
	}
	return word
}

func (s *search) takes(words ...string) bool {
	return len(s.args) > 0 && slices.Contains(words, s.args[0]) && s.next() != ""
}

func (s *search) or() test {
	left := s.and()
	if !s.takes("-o", "-or") {
		return left
	}
	right := s.or()
	return func(f *found) bool { return left(f) || right(f) }
}

func (s *search) and() test {
	left := s.primary()
	if !s.takes("-a", "-and") && (len(s.args) == 0 || slices.Contains([]string{"-o", "-or", ")"}, s.args[0])) {
		return left
	}
	right := s.and()
	return func(f *found) bool { return left(f) && right(f) }
}

func (s *search) primary() test {
	switch word := s.next(); word {
	case "(":
		inner := s.or()
		if !s.takes(")") {
			return s.refuse(word)
		}
		return inner
	case "!", "-not":
		inner := s.primary()
		return func(f *found) bool { return !inner(f) }
	case "-name", "-iname", "-path", "-ipath", "-wholename":
		return s.name(word, s.next())
	case "-type":
		kind, ok := map[string]uint32{"f": unix.S_IFREG, "d": unix.S_IFDIR, "l": unix.S_IFLNK}[s.next()]
		if !ok {
			return s.refuse(word)
		}
		return func(f *found) bool { return f.Is(kind) }
	case "-mindepth", "-maxdepth":
		depth, err := strconv.Atoi(s.next())
		if err != nil {
			return s.refuse(word)
		}
		if word == "-mindepth" {
			s.minDepth = depth
		} else {
			s.maxDepth = depth
		}
		return always
	case "-size", "-mtime", "-mmin":
		return s.number(word, s.next())
	case "-empty":
		return func(f *found) bool { return f.isEmpty() }
	case "-prune":
		return func(f *found) bool { f.pruned = true; return true }
	case "-delete":
		s.depthFirst = true
		return func(f *found) bool { f.deleted = true; return f.canGo() }
	case "-exec", "-execdir":
		return s.exec()
	case "-depth":
		s.depthFirst = true
		return always
	case "-print", "-print0", "-ls", "-true", "-xdev", "-mount":
		return always
	default:
		return s.refuse(word)
	}
}

func (s *search) name(word, pattern string) test {
	if strings.Contains(pattern, `\`) || strings.Contains(pattern, "[:") || strings.Contains(pattern, "[^") {
		return s.refuse(pattern)
	}
	return func(f *found) bool {
		text := f.shown
		if word == "-name" || word == "-iname" {
			text = filepath.Base(text)
		}
		if word == "-iname" || word == "-ipath" {
			return matchName(strings.ToLower(pattern), strings.ToLower(text))
		}
		return matchName(pattern, text)
	}
}

// number parses a comparison, with the rounding of GNU find.
func (s *search) number(word, value string) test {
	digits, unit := value, int64(512)
	if last := len(value) - 1; word == "-size" && last > 0 {
		if u, ok := map[byte]int64{'c': 1, 'w': 2, 'b': 512, 'k': 1 << 10, 'M': 1 << 20, 'G': 1 << 30}[value[last]]; ok {
			digits, unit = value[:last], u
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return s.refuse(value)
	}
	s.timed = s.timed || word != "-size"
	return func(f *found) bool {
		measure, age := (f.Stat.Size+unit-1)/unit, f.now.Sub(time.Unix(f.Stat.Mtim.Unix()))
		switch {
		case word == "-mtime":
			measure = int64(math.Floor(age.Hours() / 24))
		case word == "-mmin" && digits[0] == '-':
			measure = int64(math.Floor(age.Minutes()))
		case word == "-mmin":
			measure = int64(math.Ceil(age.Minutes()))
		}
		switch digits[0] {
		case '+':
			return measure > n
		case '-':
			return measure < -n
		}
		return measure == n
	}
}

// exec understands a plain rm, rmdir or unlink of the file found.
func (s *search) exec() test {
	program, withAll := s.next(), false
	for len(s.args) > 0 && strings.HasPrefix(s.args[0], "-") {
		option := s.next()
		if strings.Trim(option, "-rRfvd") != "" && option != "--force" && option != "--recursive" {
			return s.refuse(option)
		}
		withAll = withAll || option != "--force" && strings.ContainsAny(option, "rR")
	}
	if !slices.Contains([]string{"rm", "/bin/rm", "/usr/bin/rm", "rmdir", "unlink"}, program) || !s.takes("{}") {
		return s.refuse("-exec " + program)
	}
	// With ";" the program's success is the test's value, so nothing may follow that depends on it.
	if !s.takes("+") && (!s.takes(";") || slices.Contains(s.args, "-prune") || slices.Contains(s.args, "-exec") || slices.Contains(s.args, "-execdir")) {
		return s.refuse("-exec " + program)
	}
	return func(f *found) bool {
		f.deleted, f.withAll = true, f.withAll || withAll
		return true
	}
}

func (v *survey) find(step *shell.Step) {
	if len(step.Files) == 0 {
		return
	}
	s := parseSearch(step.Args)
	if s.odd != "" {
		v.noteUnknown("what find selects with " + s.odd + " is only known when it runs")
		return
	}
	for _, root := range v.expand(step.Files) {
		resolved, ok := v.locate(pathOf(root), false)
		if !ok {
			continue
		}
		if v.touched.meets(resolved) {
			v.noteUnknown(changedFirst)
		}
		if n := v.stat(resolved); n != nil {
			v.search(s, n, root.Text, 0)
		}
	}
}

func (v *survey) search(s *search, n *pathguard.Node, shown string, depth int) {
	descend := func() {
		if !n.Is(unix.S_IFDIR) || depth >= s.maxDepth {
			return
		}
		inside := v.list(n.Path)
		for i := 0; i < len(inside) && v.goesOn(); i++ {
			v.search(s, &inside[i], strings.TrimSuffix(shown, "/")+"/"+filepath.Base(inside[i].Path), depth+1)
		}
	}
	if s.depthFirst {
		descend()
	}
	f := found{Node: n, shown: shown, now: v.began, isEmpty: func() bool {
		return n.Is(unix.S_IFREG) && n.Stat.Size == 0 || n.Is(unix.S_IFDIR) && v.isEmptied(n.Path)
	}}
	pruned := false
	if depth >= s.minDepth {
		s.test(&f)
		pruned = f.pruned
		if s.timed { // files age before find gets to them
			f.now, f.pruned = f.now.Add(time.Minute), false
			s.test(&f)
			pruned = pruned && f.pruned
		}
	}
	switch {
	case shown == ".": // which is never removed
	case f.withAll:
		v.takeAll(n, deleted)
		v.removed.add(n.Path)
		return
	case f.deleted && f.canGo():
		v.take(n, deleted)
		v.removed.add(n.Path)
	}
	if !s.depthFirst && !pruned {
		descend()
	}
}
