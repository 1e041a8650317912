package undo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermesgw/hermes/internal/pathguard"
)

var errChanged = errors.New("something else has just changed it")

// A restore puts one checkpoint back. Its survey holds what that replaces.
type restore struct {
	*survey
	store   *Store
	shelf   *shelf
	entries []entry
	// present is what stands at each entry's path, and intact says that it is as the entry has it.
	present []*pathguard.Node
	intact  []bool
	pack    *os.File // the one read last
	packID  int64
	buffer  []byte
	written map[stamp]string // entries with one stamp were hard links

	restored, removed tally
}

// inspect looks at what is there now, and changes nothing.
func (r *restore) inspect() error {
	r.present, r.intact = make([]*pathguard.Node, len(r.entries)), make([]bool, len(r.entries))
	folders := map[string]bool{}
	for i := range r.entries {
		e := &r.entries[i]
		if !r.tree.MayWrite(e.path) {
			return fmt.Errorf("you may not write %s", r.shorten(e.path))
		}
		folders[e.path] = e.is(unix.S_IFDIR)
		n, err := r.tree.Stat(e.path)
		isBlocked := isNotFolder(err)
		switch {
		case errors.Is(err, unix.ENOENT), isBlocked && (e.Absent != 0 || folders[filepath.Dir(e.path)]):
		case isBlocked:
			return fmt.Errorf("a folder on the way to %s has become a link or a file; move that away first", r.shorten(e.path))
		case err != nil:
			return fmt.Errorf("cannot read %s: %w", r.shorten(e.path), err)
		default:
			r.present[i], r.intact[i] = &n, r.matches(e, &n)
			// A folder is left where one is wanted, and is only removed where none was if it is empty.
			if stays := n.Is(unix.S_IFDIR) && (e.is(unix.S_IFDIR) || e.Absent != 0); !stays && !r.intact[i] {
				r.takeAll(&n, overwritten)
			}
		}
		if !r.goesOn() {
			break
		}
	}
	if r.obstacle != "" {
		return fmt.Errorf("what it would replace cannot be saved first: %s; move that away first", r.obstacle)
	}
	return nil
}

// matches says whether what is there needs no restoring.
func (r *restore) matches(e *entry, n *pathguard.Node) bool {
	now := entryOf(n)
	switch {
	case e.Absent != 0:
		return e.Absent == absentFolder && !n.Is(unix.S_IFDIR) // the deed did not make this
	case now.Mode != e.Mode || now.Modified != e.Modified || now.Size != e.Size || now.link != e.link:
		return false
	case !e.is(unix.S_IFREG), e.Settled && now.stamp == e.stamp:
		return true
	}
	file, err := r.tree.Open(e.path)
	if err != nil {
		return false
	}
	defer file.Close()
	return r.copyChecked(io.Discard, file, e) == nil
}

// apply writes the entries. Each file is replaced whole, so that it can be run again after any failure.
func (r *restore) apply(ctx context.Context) error {
	for i := range r.entries {
		if r.present[i] != nil && r.present[i].Is(unix.S_IFDIR) && r.entries[i].is(unix.S_IFDIR) {
			r.unlock(r.present[i])
		}
		if r.entries[i].Absent != 0 || r.intact[i] {
			continue
		}
		if err := errors.Join(ctx.Err(), r.put(&r.entries[i], r.present[i])); err != nil {
			return fmt.Errorf("cannot write %s: %w", r.shorten(r.entries[i].path), err)
		}
	}
	// Deepest first, as a change in a folder sets its time.
	for i := range slices.Backward(r.entries) {
		if err := r.finish(i); err != nil {
			return fmt.Errorf("cannot write %s: %w", r.shorten(r.entries[i].path), err)
		}
	}
	synced := map[uint64]bool{}
	for i := range r.entries {
		if e := &r.entries[i]; !synced[e.Device] {
			err := r.tree.Sync(e.path)
			synced[e.Device] = err == nil
			if err != nil && !isMissing(err) && !errors.Is(err, os.ErrPermission) {
				return err
			}
		}
	}
	return nil
}

// unlock lets a read-only folder be filled. If that fails, so will the filling.
func (r *restore) unlock(folder *pathguard.Node) {
	if marks := folder.Marks(); marks.Mode&0o700 != 0o700 {
		marks.Mode |= 0o700
		_ = r.tree.MarkFolder(folder.Path, marks)
	}
}

func (r *restore) put(e *entry, present *pathguard.Node) error {
	isFolder := e.is(unix.S_IFDIR)
	if present != nil && isFolder && present.Is(unix.S_IFDIR) {
		return nil
	}
	if r.hasChanged(e.path, present) {
		return errChanged
	}
	if present != nil && (isFolder || present.Is(unix.S_IFDIR)) {
		if err := r.clear(e.path, !isFolder); err != nil {
			return err
		}
	}
	r.restored.count(e.path, isFolder, e.Size)
	switch {
	case isFolder:
		return r.tree.PutFolder(e.path)
	case e.is(unix.S_IFLNK):
		return r.tree.PutLink(e.path, e.Marks, e.link)
	}
	if twin, ok := r.written[e.stamp]; ok && r.tree.PutHardLink(e.path, e.Marks, twin) == nil {
		return nil
	}
	if err := r.openPack(e.Pack); err != nil {
		return err
	}
	r.written[e.stamp] = e.path
	return r.tree.PutFile(e.path, e.Marks, func(w io.Writer) error {
		return r.copyChecked(w, io.NewSectionReader(r.pack, e.Offset, e.Size), e)
	})
}

// clear removes what has been saved at and under a path. Anything newer makes it fail.
func (r *restore) clear(path string, isFolder bool) error {
	saved := r.survey.entries // in order of path
	place := func(path string) int {
		i, _ := slices.BinarySearchFunc(saved, path, func(e entry, path string) int { return strings.Compare(e.path, path) })
		return i
	}
	for _, e := range slices.Backward(saved[place(path+"/"):place(path+"0")]) { // "0" follows "/"
		if err := r.tree.Remove(e.path, e.is(unix.S_IFDIR)); err != nil {
			return err
		}
	}
	return r.tree.Remove(path, isFolder)
}

// hasChanged says whether a path holds something other than what inspect found there, and saved.
func (r *restore) hasChanged(path string, found *pathguard.Node) bool {
	now, err := r.tree.Stat(path)
	if err != nil {
		return false
	}
	return found == nil || now.Stat.Ino != found.Stat.Ino || now.Stat.Size != found.Stat.Size || now.Stat.Mtim != found.Stat.Mtim
}

// finish gives a folder its marks, or removes what the deed made.
func (r *restore) finish(i int) error {
	e, present := &r.entries[i], r.present[i]
	switch {
	case e.is(unix.S_IFDIR):
		// Another user's folder keeps its own.
		if err := r.tree.MarkFolder(e.path, e.Marks); !errors.Is(err, unix.EPERM) {
			return err
		}
	case e.Absent == 0 || present == nil || r.intact[i]:
	case present.Is(unix.S_IFDIR):
		_ = r.tree.Remove(e.path, true) // it stays if it has been put to other use
	case r.hasChanged(e.path, present):
		return errChanged
	default:
		r.removed.add(present)
		return r.tree.Remove(e.path, false)
	}
	return nil
}

func (r *restore) copyChecked(w io.Writer, content io.Reader, e *entry) error {
	hash := sha256.New()
	if _, err := io.CopyBuffer(io.MultiWriter(w, hash), io.LimitReader(content, e.Size+1), r.buffer); err != nil {
		return err
	}
	if [sha256.Size]byte(hash.Sum(nil)) != e.Sum {
		return errDamaged
	}
	return nil
}

func (r *restore) openPack(id int64) (err error) {
	if r.pack != nil && r.packID == id {
		return nil
	}
	r.closePack()
	file, ok := r.shelf.files[id]
	if !ok {
		return errDamaged
	}
	r.pack, err = os.Open(filepath.Join(r.store.opts.Folder, file.name))
	r.packID = id
	return err
}

func (r *restore) closePack() {
	if r.pack != nil {
		r.pack.Close()
		r.pack = nil
	}
}
