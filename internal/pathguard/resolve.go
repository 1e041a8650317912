package pathguard

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermesgw/hermes/internal/stamp"
)

// maxLinks is the kernel's own limit on the links in one path.
const maxLinks = 40

// A location is where a path leads, whether or not anything is there.
type location struct {
	path  string
	kind  Kind
	links []string // the real path of every link on the way
}

// A resolver follows links. It remembers what it saw, as a policy's paths share most of their folders.
type resolver struct {
	kinds map[string]Kind
	lists map[string][]os.DirEntry
	// stamps, if not nil, takes that of each folder before the first look into it.
	stamps map[string]stamp.Stamp
}

func newResolver() resolver {
	return resolver{kinds: map[string]Kind{}, lists: map[string][]os.DirEntry{}}
}

// RealPath resolves one absolute path.
func RealPath(path string) string { return newResolver().resolve(path).path }

// resolve follows an absolute path. A loop ends at one of its links, which nothing will open.
func (r resolver) resolve(path string) location {
	at := location{path: "/", kind: Folder}
	for path != "" {
		var name string
		name, path, _ = strings.Cut(path, "/")
		switch {
		case name == "" || name == ".":
		case name == "..":
			at.path = parent(at.path)
			at.kind = r.kind(at.path)
		case at.kind != Folder:
			at.path, at.kind = child(at.path, name), Missing
		default:
			at.path = child(at.path, name)
			at.kind = r.kind(at.path)
		}
		if at.kind != Link || len(at.links) == maxLinks {
			continue
		}
		if target, err := os.Readlink(at.path); err == nil {
			at.links = append(at.links, at.path)
			at.path, at.kind, path = parent(at.path), Folder, target+"/"+path
			if strings.HasPrefix(target, "/") {
				at.path = "/"
			}
		}
	}
	return at
}

func (r resolver) kind(path string) Kind {
	kind, seen := r.kinds[path]
	if seen {
		return kind
	}
	r.enter(parent(path))
	var st unix.Stat_t
	switch err := unix.Lstat(path, &st); {
	case err != nil:
		kind = Missing
	case st.Mode&unix.S_IFMT == unix.S_IFDIR:
		kind = Folder
	case st.Mode&unix.S_IFMT == unix.S_IFLNK:
		kind = Link
	default:
		kind = File
	}
	r.kinds[path] = kind
	return kind
}

func (r resolver) list(dir string) []os.DirEntry {
	entries, seen := r.lists[dir]
	if !seen {
		r.enter(dir)
		entries = list(dir)
		r.lists[dir] = entries
	}
	return entries
}

func (r resolver) enter(dir string) {
	if _, entered := r.stamps[dir]; !entered && r.stamps != nil {
		r.stamps[dir] = stamp.Of(dir)
	}
}

// list returns a folder's entries in no order, or none if it cannot be read.
func list(dir string) []os.DirEntry {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	f := os.NewFile(uintptr(fd), dir)
	defer f.Close()
	entries, _ := f.ReadDir(-1)
	return entries
}
