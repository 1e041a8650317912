package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hermesgw/hermes/internal/stamp"
)

// saveGrace is how long a file may stay missing or cut short before that
// is taken as meant, and not as an editor half way through saving.
const saveGrace = 2 * time.Second

// A file is the result of reading one. It is never changed.
type file struct {
	path  string
	data  []byte
	err   error
	stamp stamp.Stamp
	// Until the stamp has settled, the contents are compared.
	settled bool
	saving  bool // someone is writing it; data is from before that
}

func (f *file) isCurrent() bool { return f.settled && stamp.Of(f.path) == f.stamp }

func (f *file) sameContents(g *file) bool {
	return bytes.Equal(f.data, g.data) && fmt.Sprint(f.err) == fmt.Sprint(g.err)
}

func readFile(path string, now time.Time) *file {
	f := &file{path: path, stamp: stamp.Of(path)}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && followLinks(path) != os.DevNull {
		f.err = fmt.Errorf("%s is not a regular file", path)
	} else {
		f.data, f.err = os.ReadFile(path)
	}
	// An error such as "too many open files" may pass with no change to the file.
	isLasting := f.err == nil || errors.Is(f.err, fs.ErrNotExist) && f.stamp == stamp.Stamp{}
	f.settled = isLasting && f.stamp.Settled(now)
	return f
}

// reread returns the file as it is now, unless it is in the middle of being saved.
func (f *file) reread(now time.Time) *file {
	next := readFile(f.path, now)
	if f.isCutShortIn(next) && sinceChange(next, now) > saveGrace {
		// Truncation sets the size before the time, so look twice.
		time.Sleep(2 * stamp.Tick)
		next = readFile(f.path, now)
	}
	isTorn := stamp.Of(f.path) != next.stamp
	if isTorn || f.isCutShortIn(next) && sinceChange(next, now).Abs() <= saveGrace {
		return &file{path: f.path, data: f.data, err: f.err, saving: true}
	}
	return next
}

// isCutShortIn reports whether next looks like a save that has not finished:
// missing, empty, stopped at a buffer's end, or stopped inside a line.
func (f *file) isCutShortIn(next *file) bool {
	if len(next.data) >= len(f.data) || next.err != nil && !errors.Is(next.err, fs.ErrNotExist) {
		return false
	}
	newline := []byte("\n")
	return len(next.data)%1024 == 0 ||
		bytes.HasPrefix(f.data, next.data) && bytes.HasSuffix(f.data, newline) && !bytes.HasSuffix(next.data, newline)
}

// sinceChange is the age of f or, if it is missing, of the folder that it left.
func sinceChange(f *file, now time.Time) time.Duration {
	if f.err == nil {
		return f.stamp.Age(now)
	}
	ageOfFolder := func(path string) time.Duration {
		dir := filepath.Dir(path)
		for stamp.Of(dir) == (stamp.Stamp{}) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
		return stamp.Of(dir).Age(now)
	}
	return min(ageOfFolder(f.path), ageOfFolder(followLinks(f.path)))
}

// followLinks returns where path leads, even if nothing is there yet.
func followLinks(path string) string {
	for range 40 {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}
