package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// saveGrace is how long a file may stay missing or cut short before that
	// is taken as meant, and not as an editor half way through saving.
	saveGrace = 2 * time.Second
	// clockTick exceeds the step of a file system's clock, unless that counts whole seconds.
	clockTick = 50 * time.Millisecond
)

// A stamp is what stat says of a file; the zero stamp if it says nothing.
type stamp struct {
	inode   uint64
	size    int64
	changed int64 // Unix nanoseconds
}

// stampOf goes by the inode's change time, which unlike the modification time
// also moves on chmod and cannot be set back.
func stampOf(path string) stamp {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return stamp{}
	}
	return stamp{inode: st.Ino, size: st.Size, changed: st.Ctim.Nano()}
}

func (s stamp) age(now time.Time) time.Duration { return now.Sub(time.Unix(0, s.changed)) }

// A file is the result of reading one. It is never changed.
type file struct {
	path  string
	data  []byte
	err   error
	stamp stamp
	// settled means that any further edit must change the stamp. Until then
	// one could land in the same clock tick, so the contents are compared.
	settled bool
	saving  bool // someone is writing it; data is from before that
}

func (f *file) isCurrent() bool { return f.settled && stampOf(f.path) == f.stamp }

func (f *file) sameContents(g *file) bool {
	return bytes.Equal(f.data, g.data) && fmt.Sprint(f.err) == fmt.Sprint(g.err)
}

func readFile(path string, now time.Time) *file {
	f := &file{path: path, stamp: stampOf(path)}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && followLinks(path) != os.DevNull {
		f.err = fmt.Errorf("%s is not a regular file", path)
	} else {
		f.data, f.err = os.ReadFile(path)
	}
	tick := clockTick
	if f.stamp.changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	// An error such as "too many open files" may pass with no change to the file.
	isLasting := f.err == nil || errors.Is(f.err, fs.ErrNotExist) && f.stamp == stamp{}
	f.settled = isLasting && f.stamp.age(now) > tick
	return f
}

// reread returns the file as it is now, unless it is in the middle of being saved.
func (f *file) reread(now time.Time) *file {
	next := readFile(f.path, now)
	if f.isCutShortIn(next) && lastChange(next).age(now) > saveGrace {
		// Truncation sets the size before the time, so look twice.
		time.Sleep(2 * clockTick)
		next = readFile(f.path, now)
	}
	isTorn := stampOf(f.path) != next.stamp
	if isTorn || f.isCutShortIn(next) && lastChange(next).age(now).Abs() <= saveGrace {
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

// lastChange is the stamp of f or, if it is missing, of the folder that it left.
func lastChange(f *file) stamp {
	if f.err == nil {
		return f.stamp
	}
	latest := stamp{}
	for _, path := range []string{f.path, followLinks(f.path)} {
		dir := filepath.Dir(path)
		for stampOf(dir) == (stamp{}) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
		if s := stampOf(dir); s.changed > latest.changed {
			latest = s
		}
	}
	return latest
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
