package pathguard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The file tools run in the daemon, which the kernel does not confine. So they decide on a real
// path and then open it a name at a time, following no link: what they open is what was judged.

// errAlias means that a path reached something protected under another name: by a hard link,
// a second mount, or a file system that ignores case.
var errAlias = errors.New("it is another name for a protected path")

type inode struct{ device, number uint64 }

func inodeOf(st *unix.Stat_t) inode {
	return inode{uint64(st.Dev), st.Ino} //nolint:unconvert // Dev is narrower on some systems
}

// IsSecretLink says whether a file is a hard link to a secret.
func (p *Policy) IsSecretLink(st *unix.Stat_t) bool {
	return st.Nlink > 1 && st.Mode&unix.S_IFMT == unix.S_IFREG && p.secretInodes()[inodeOf(st)]
}

// findSecretInodes looks two levels into the secret folders, which is where keys and state lie.
func (p *Policy) findSecretInodes() map[inode]bool {
	found := map[inode]bool{}
	// These hold only a folder for each conversation, and so grow without end.
	own := RealPath(p.config.HermesHome)
	workspaces, scratches := child(own, "workspaces"), child(own, "scratch")
	var add func(path string, depth int)
	add = func(path string, depth int) {
		var st unix.Stat_t
		if p.Access(path) != Hidden || unix.Lstat(path, &st) != nil {
			return
		}
		found[inodeOf(&st)] = true
		if depth == 0 || st.Mode&unix.S_IFMT != unix.S_IFDIR || path == workspaces || path == scratches {
			return
		}
		for _, entry := range list(path) {
			if depth > 1 || !entry.IsDir() {
				add(child(path, entry.Name()), depth-1)
			}
		}
	}
	for _, paths := range [][]string{p.gateway, p.credentials} {
		for _, path := range paths {
			add(path, 2)
		}
	}
	return found
}

// An opener opens real paths for one kind of access.
type opener struct {
	*Policy
	// stricter holds the paths of the rules that deny that access.
	stricter map[inode][]string
}

func (p *Policy) opener(access Access) opener {
	o := opener{Policy: p, stricter: map[inode][]string{}}
	add := func(path string) {
		var st unix.Stat_t
		if unix.Lstat(path, &st) == nil {
			o.stricter[inodeOf(&st)] = append(o.stricter[inodeOf(&st)], path)
		}
	}
	for _, rule := range p.rules {
		if rule.Access < access && rule.Kind != Missing {
			add(rule.Path)
		}
	}
	if access == Write && p.binary != "" {
		add(p.binary)
	}
	return o
}

// verify checks that what was found at path is not a protected thing under another name.
func (o opener) verify(st *unix.Stat_t, path string) error {
	names := o.stricter[inodeOf(st)]
	if slices.Contains(names, path) {
		return nil
	}
	if len(names) > 0 || o.IsSecretLink(st) && o.Access(path) != Hidden {
		return errAlias
	}
	return nil
}

// at opens the last name of path in the open folder dir.
func (o opener) at(dir int, path string, flags int) (fd int, st unix.Stat_t, err error) {
	fd, err = unix.Openat(dir, filepath.Base(path), flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, st, err
	}
	if err = unix.Fstat(fd, &st); err == nil {
		err = o.verify(&st, path)
	}
	if err == nil && isProc(fd) {
		err = errAlias
	}
	if err != nil {
		unix.Close(fd)
		return -1, st, err
	}
	return fd, st, nil
}

// folder opens a folder for use as the dir of other calls. With create, it makes what is missing.
func (o opener) folder(path string, create bool) (int, error) {
	dir, err := unix.Open("/", searchOnly|unix.O_CLOEXEC, 0)
	reached := "/"
	for name := range strings.SplitSeq(path, "/") {
		if err != nil {
			break
		}
		if name == "" {
			continue
		}
		reached = child(reached, name)
		var next int
		next, _, err = o.at(dir, reached, searchOnly)
		if create && errors.Is(err, unix.ENOENT) {
			if err = unix.Mkdirat(dir, name, o.newFolderMode(reached)); err == nil || errors.Is(err, unix.EEXIST) {
				next, _, err = o.at(dir, reached, searchOnly)
			}
		}
		unix.Close(dir)
		dir = next
	}
	return dir, err
}

func (p *Policy) newFolderMode(path string) uint32 {
	if p.Access(path) == Hidden {
		return 0o700 // ~/.ssh, for its config
	}
	return 0o777
}

// file opens a regular file in dir for reading.
func (o opener) file(dir int, path string) (fs.File, error) {
	// Look first, as merely opening a device can act on it.
	var st unix.Stat_t
	if err := unix.Fstatat(dir, filepath.Base(path), &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return nil, err
	}
	if err := regular(&st); err != nil {
		return nil, err
	}
	fd, st, err := o.at(dir, path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	if err = regular(&st); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0) // blocking again
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func regular(st *unix.Stat_t) error {
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return nil
	case unix.S_IFDIR:
		return unix.EISDIR
	}
	return errors.New("not a regular file")
}
