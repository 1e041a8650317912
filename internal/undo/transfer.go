package undo

import (
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermesgw/hermes/approval/shell"
)

// transfer follows cp, mv, ln and install.
func (v *survey) transfer(s *shell.Step) {
	if len(s.Files) == 0 {
		return
	}
	into := pathOf(s.Into)
	isFolder := false
	if resolved, err := v.tree.Real(into, !s.NoFollow); err == nil && !s.Exact {
		n, err := v.tree.Stat(resolved)
		isFolder = err == nil && n.Is(unix.S_IFDIR)
	}
	var arrivals []string
	for _, source := range v.expand(s.Files) {
		target := strings.TrimRight(into, "/")
		if name := filepath.Base(source.Text); isFolder && name != ".." {
			target += "/" + name
		}
		if resolved, ok := v.arrive(s, pathOf(source), target); ok {
			arrivals = append(arrivals, resolved)
		}
		if runtime.GOOS == "darwin" && s.Recursive && isFolder && strings.HasSuffix(source.Text, "/") { // BSD's cp takes what is in it
			v.arrive(s, pathOf(source), into+"/")
		}
		if resolved, err := v.tree.Real(pathOf(source), false); err == nil && s.Action == shell.Move {
			n, err := v.tree.Stat(resolved)
			if err == nil {
				v.exceptChangeTo(resolved)
			}
			v.unlinked = v.unlinked || n.Is(unix.S_IFLNK)
			v.removed.add(resolved)
		}
	}
	for _, path := range arrivals {
		v.touch(path)
		if !s.Plain {
			v.arrived.add(path)
		}
	}
}

// arrive follows one source to its target, and returns that target's real path.
func (v *survey) arrive(s *shell.Step, source, target string) (string, bool) {
	if s.Keeps {
		resolved, err := v.tree.Real(target, false)
		return resolved, err == nil
	}
	resolved, ok := v.locate(target, false)
	if ok {
		v.land(s, source, resolved)
	}
	return resolved, ok
}

// land takes what one source would replace at target.
func (v *survey) land(s *shell.Step, source, target string) {
	n := v.stat(target)
	if n != nil && n.Is(unix.S_IFLNK) && s.Action == shell.Copy { // cp writes through it, or replaces it
		if s.Plain {
			v.take(n, spared)
		} else {
			v.overwrite(n, false)
		}
		resolved, ok := v.locate(target, true)
		if !ok {
			return
		}
		n = v.stat(resolved)
	}
	switch {
	case n == nil:
	case n.Is(unix.S_IFDIR) && s.Recursive:
		v.merge(s, source, n.Path)
	case n.Is(unix.S_IFDIR):
	case s.Action == shell.Move:
		// With its source back too, the restore loses neither.
		if resolved, ok := v.locate(source, false); ok {
			if moved := v.stat(resolved); moved != nil && !moved.Is(unix.S_IFDIR) {
				v.take(moved, spared)
			}
		}
		fallthrough
	default:
		v.overwrite(n, s.Action == shell.Copy)
	}
}

// merge follows the copy of a folder into one that exists.
func (v *survey) merge(s *shell.Step, source, target string) {
	resolved, ok := v.locate(source, true)
	if !ok {
		return
	}
	if v.touched.meets(resolved) {
		v.noteUnknown(changedFirst)
	}
	for _, n := range v.list(resolved) {
		if inner := filepath.Join(target, filepath.Base(n.Path)); n.Is(unix.S_IFDIR) {
			v.land(s, n.Path, inner)
		} else {
			single := *s
			single.Recursive = false
			v.land(&single, n.Path, inner)
		}
	}
}
