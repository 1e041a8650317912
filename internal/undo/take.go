package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/hermesgw/hermes/internal/pathguard"
)

// takeOrNote takes what is at a path, or notes that nothing is, so that a restore removes what the deed makes there.
func (v *survey) takeOrNote(path string, f fate) {
	n, err := v.tree.Stat(path)
	if err == nil {
		v.takeAll(&n, f)
		return
	}
	v.noteUnreadable(path, err)
	for gone := absentFile; errors.Is(err, fs.ErrNotExist) && v.tree.MayWrite(path); gone = absentFolder {
		if _, seen := v.seen[path]; !seen {
			v.seen[path] = spared
			v.entries = append(v.entries, entry{path: path, record: record{Absent: gone}})
		}
		path = filepath.Dir(path)
		_, err = v.tree.Stat(path)
	}
}

// takeAll takes a node with all that it holds.
func (v *survey) takeAll(root *pathguard.Node, f fate) {
	v.take(root, f)
	if !root.Is(unix.S_IFDIR) {
		return
	}
	for folders := []string{root.Path}; len(folders) > 0 && v.goesOn(); {
		folder := folders[len(folders)-1]
		folders = folders[:len(folders)-1]
		var doubtful []pathguard.Node
		v.visit(folder, func(n *pathguard.Node) {
			if n.Is(unix.S_IFDIR) {
				folders = append(folders, n.Path)
			}
			if isPlainlyOurs(n) {
				v.add(n, f)
			} else {
				doubtful = append(doubtful, *n)
			}
		})
		for i := range doubtful {
			v.take(&doubtful[i], f)
		}
	}
}

func isPlainlyOurs(n *pathguard.Node) bool {
	return int(n.Stat.Uid) == os.Geteuid() && n.Stat.Mode&0o400 != 0
}

// take takes one node, having checked that the modes allow it to be saved and put back.
func (v *survey) take(n *pathguard.Node, f fate) {
	if !v.tree.CanReplace(n.Path) {
		v.noteObstacle(v.shorten(n.Path) + " could not be written back")
	}
	if n.Is(unix.S_IFREG) && !isPlainlyOurs(n) {
		file, err := v.tree.Open(n.Path)
		if err != nil {
			v.noteUnreadable(n.Path, err)
			return
		}
		file.Close()
	}
	v.add(n, f)
}

// add counts a node, and lists it for saving.
func (v *survey) add(n *pathguard.Node, f fate) {
	was, seen := v.seen[n.Path]
	if seen && (was != spared || f == spared) {
		return
	}
	v.seen[n.Path] = f
	v.bound(len(v.seen))
	v.tallies[f].add(n)
	v.unlinked = v.unlinked || n.Is(unix.S_IFLNK)
	e := entryOf(n)
	switch {
	case seen, n.Is(unix.S_IFSOCK), n.Is(unix.S_IFIFO): // the last two hold no data
		return
	case n.Is(unix.S_IFBLK), n.Is(unix.S_IFCHR):
		v.noteObstacle(v.shorten(n.Path) + " is a device")
		return
	case !v.tree.MayWrite(n.Path):
		v.noteObstacle(v.shorten(n.Path) + " could not be written back")
		return
	case e.Size > v.settings.MaxFileBytes:
		v.noteObstacle(fmt.Sprintf("%s is larger than the %s that a checkpoint keeps of one file", v.shorten(n.Path), sizeOf(v.settings.MaxFileBytes)))
		return
	}
	v.entries = append(v.entries, e)
	if v.bytes += e.Size + e.overhead(); v.bytes > v.limit {
		v.stopped = v.stopped || !v.countsAll
		v.noteObstacle("it is more than the " + sizeOf(v.limit) + " that a checkpoint holds")
	}
}
