package undo

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/internal/pathguard"
)

const changedFirst = "an earlier part of the command may change which files it reaches"

// follow looks up one step. What it changes counts only against later ones.
func (v *survey) follow(s *shell.Step) {
	switch {
	case s.Action == shell.Caveat:
		v.noteObstacle(s.Unknown)
		return
	case s.Action == shell.Other:
		v.except(s.Unknown)
		return
	case s.Action == shell.Touch || s.Action == shell.Enter || s.Keeps:
	case s.Unknown != "":
		v.noteUnknown(s.Unknown)
	case v.doubt != "":
		v.noteUnknown(v.doubt)
	case s.After == "":
	case s.Action == shell.Delete || s.Action >= shell.Find:
		v.noteUnknown(s.After + " may change the files first")
	default: // to write where nothing is yet destroys nothing
		v.noteObstacle(s.After + " may change the files first")
	}
	switch s.Action {
	case shell.Enter:
		v.enter(s)
	case shell.Copy, shell.Move, shell.Link:
		v.transfer(s)
	case shell.Find:
		v.find(s)
	case shell.GitClean, shell.GitRevert:
		v.git(s)
	default:
		for _, file := range v.expand(s.Files) {
			v.change(s, pathOf(file))
		}
	}
}

func pathOf(o shell.Operand) string {
	if strings.HasPrefix(o.Text, "/") {
		return o.Text
	}
	return o.Dir + "/" + o.Text // not cleaned, as ".." comes after links
}

// locate resolves a path that a step destroys, and checks that no earlier step has changed its meaning.
func (v *survey) locate(path string, follow bool) (string, bool) {
	resolved, ok := v.real(path, follow)
	climbs := strings.Contains(path+"/", "/../") && (v.unlinked || len(v.arrived.paths)+len(v.reverted.paths) > 0)
	if ok && (climbs || v.arrived.meets(resolved) || v.reverted.meets(resolved)) {
		v.noteUnknown(changedFirst)
	}
	return resolved, ok && v.goesOn()
}

func (v *survey) change(s *shell.Step, path string) {
	if s.Action == shell.Touch {
		if resolved, err := v.tree.Real(path, true); err == nil {
			if n, err := v.tree.Stat(resolved); err == nil && n.Is(unix.S_IFREG) {
				v.exceptChangeTo(resolved)
			}
			v.touch(resolved)
		}
		return
	}
	resolved, ok := v.locate(path, s.Action == shell.Overwrite)
	if !ok {
		return
	}
	switch n := v.stat(resolved); {
	case s.Action != shell.Delete:
		v.overwrite(n, s.Action == shell.Overwrite)
		v.touch(resolved)
	case n == nil, filepath.Base(path) == ".", filepath.Base(path) == "..": // which rm refuses
	case s.Recursive:
		v.takeAll(n, deleted)
		v.removed.add(resolved)
	case !n.Is(unix.S_IFDIR) || s.Folders && v.isEmptied(resolved):
		v.take(n, deleted)
		v.removed.add(resolved)
	}
}

// exceptChangeTo notes that a path is added to or moved, unless it has been saved.
func (v *survey) exceptChangeTo(path string) {
	if _, saved := v.seen[path]; !saved {
		v.except("the change to " + v.shorten(path))
	}
}

func (v *survey) touch(path string) {
	v.touched.add(path)
	if strings.HasPrefix(filepath.Base(path), "-") {
		v.arrived.add(path) // a wildcard would make an option of it
	}
}

// overwrite takes a file or link that is about to be replaced, or with inPlace written into.
func (v *survey) overwrite(n *pathguard.Node, inPlace bool) {
	switch {
	case n == nil, n.Is(unix.S_IFDIR), n.Is(unix.S_IFIFO), n.Is(unix.S_IFSOCK):
		return
	case n.Is(unix.S_IFLNK):
		v.doubt = changedFirst
	case inPlace && n.Stat.Nlink > 1:
		v.noteObstacle(v.shorten(n.Path) + " has other hard links, which a restore would not reach")
	}
	v.take(n, overwritten)
}

// isEmptied says whether all that a folder holds has been deleted by now.
func (v *survey) isEmptied(folder string) bool {
	return !slices.ContainsFunc(v.list(folder), func(n pathguard.Node) bool {
		return v.seen[n.Path] != deleted && !v.removed.covers(n.Path)
	})
}

// enter checks that a cd will work. If it failed, the rest would run in the wrong folder.
func (v *survey) enter(s *shell.Step) {
	for _, file := range s.Files {
		// The shell takes ".." before links, and falls back on taking it after them.
		resolved, err := v.tree.Real(filepath.Clean(pathOf(file)), true)
		var n pathguard.Node
		if err == nil {
			n, err = v.tree.Stat(resolved)
		}
		works := err == nil && n.Is(unix.S_IFDIR) && n.Stat.Mode&0o100 != 0 && !v.removed.covers(resolved) && !v.unlinked
		climbsBack := strings.Contains(strings.TrimLeft(file.Text, "./"), "..")
		if climbsBack || !works && (!s.Guarded || strings.Contains(file.Text, "..")) {
			v.doubt = cmp.Or(v.doubt, "it changes to a folder that may not be there")
		}
	}
}
