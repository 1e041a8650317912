package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/internal/pathguard"
)

// maxEntries bounds the memory that one checkpoint takes.
const maxEntries = 200_000

// errStopped ends a walk whose survey has run out of time or room.
var errStopped = errors.New("the survey stopped")

// A survey looks up on the disk what a deed would destroy, with the asker's reach.
type survey struct {
	deed     Deed
	steps    []shell.Step
	backend  Backend
	settings Settings
	limit    int64
	// countsAll goes on past the limit, for the prompt's sake.
	countsAll bool

	ctx   context.Context
	began time.Time
	tree  *pathguard.Tree
	home  string

	entries []entry
	seen    map[string]fate // by path
	bytes   int64           // what the entries would take in the store
	tallies [fates]tally
	// unknown says that there may be more than the tallies show, and stopped that the survey broke off.
	unknown, stopped bool
	obstacle         string // the first
	exceptions       []string

	trail
}

// open prepares to read the disk.
func (v *survey) open(ctx context.Context) (*pathguard.Policy, error) {
	policy, err := v.backend.Policy(v.deed.Session)
	if err != nil {
		return nil, err
	}
	v.ctx, v.began, v.seen = ctx, time.Now(), map[string]fate{}
	v.tree, v.home = policy.Tree(v.deed.Unconfined), pathguard.RealPath(policy.Home)
	return policy, nil
}

func (v *survey) close() {
	if v.tree != nil {
		v.tree.Close()
	}
}

func (v *survey) run(ctx context.Context) {
	policy, err := v.open(ctx)
	if err != nil {
		v.noteUnknown(err.Error())
		return
	}
	if !v.settings.Enabled {
		v.noteObstacle("checkpoints are switched off")
	}
	for _, file := range v.deed.Files {
		if path, ok := v.real(policy.Resolve(file), true); ok {
			v.takeOrNote(path, overwritten)
		}
	}
	for i := 0; i < len(v.steps) && v.goesOn(); i++ {
		v.follow(&v.steps[i])
	}
}

// noteObstacle says why the deed cannot be undone.
func (v *survey) noteObstacle(why string) {
	if v.obstacle == "" {
		v.obstacle = why
	}
}

// except notes an effect that destroys no known file, and that a restore does not take back.
func (v *survey) except(what string) {
	const shown = 3
	switch {
	case slices.Contains(v.exceptions, what), len(v.exceptions) > shown:
	case len(v.exceptions) == shown:
		v.exceptions = append(v.exceptions, "more")
	default:
		v.exceptions = append(v.exceptions, what)
	}
}

// noteUnknown says why not all that the deed destroys is known.
func (v *survey) noteUnknown(why string) {
	v.unknown = true
	v.noteObstacle(why)
}

// noteUnreadable takes a path that could not be looked at.
func (v *survey) noteUnreadable(path string, err error) {
	switch {
	case errors.Is(err, errStopped), isMissing(err):
	case errors.Is(err, pathguard.ErrClosed):
		v.noteUnknown("it reaches files that are closed to this conversation, at " + v.shorten(path))
	default:
		v.noteUnknown(fmt.Sprintf("%s cannot be read (%v)", v.shorten(path), err))
	}
}

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) || isNotFolder(err) }

// isNotFolder says that a file or a link stands where a path has a folder.
func isNotFolder(err error) bool { return errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) }

func (v *survey) goesOn() bool {
	if !v.stopped && v.ctx.Err() != nil {
		v.stopped = true
		v.noteObstacle("counting took too long, so it may be too large to save")
	}
	return !v.stopped
}

// real resolves a path as the deed would. It follows a link at its end only with follow.
func (v *survey) real(path string, follow bool) (string, bool) {
	resolved, err := v.tree.Real(path, follow)
	if err != nil {
		v.noteUnreadable(filepath.Clean(path), err)
	}
	return resolved, err == nil
}

// stat is nil if nothing is there, or it is out of reach.
func (v *survey) stat(path string) *pathguard.Node {
	n, err := v.tree.Stat(path)
	if err != nil {
		v.noteUnreadable(path, err)
		return nil
	}
	return &n
}

// list returns what a folder holds.
func (v *survey) list(path string) (nodes []pathguard.Node) {
	v.visit(path, func(n *pathguard.Node) {
		nodes = append(nodes, *n)
		v.bound(len(nodes))
	})
	return nodes
}

// bound stops the survey if it holds too many names.
func (v *survey) bound(names int) {
	if names > maxEntries {
		v.stopped = true
		v.noteObstacle(fmt.Sprintf("it reaches more than the %d files that a checkpoint holds", maxEntries))
	}
}

func (v *survey) visit(path string, f func(*pathguard.Node)) {
	err := v.tree.List(path, func(n *pathguard.Node) error {
		if len(n.Path) > unix.PathMax {
			return unix.ENAMETOOLONG
		}
		f(n)
		if !v.goesOn() {
			return errStopped
		}
		return nil
	})
	if err != nil {
		v.noteUnreadable(path, err)
	}
}

// commonPath returns the deepest path that holds both. The first may be empty.
func commonPath(folder, path string) string {
	if folder == "" {
		return path
	}
	for !pathguard.Within(path, folder) {
		folder = filepath.Dir(folder)
	}
	return folder
}
