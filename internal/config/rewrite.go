package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/hermesgw/hermes/internal/durable"
)

// rewrite replaces a file of the home by what edit makes of it, under a lock
// that other processes honour.
func (l *Live) rewrite(name string, edit func(string) (string, error)) error {
	path := filepath.Join(l.home, name)
	unlock, err := lockFile(path)
	if err != nil {
		return err
	}
	defer unlock()

	s := l.refresh()
	if s.problem != nil {
		return s.problem
	}
	errBusy := errors.New(name + " is being saved by another program; try again")
	f := findFile(s.files, path)
	if f.saving {
		return errBusy
	}
	text, err := decodeText(f.data)
	if err != nil {
		return err
	}
	edited, err := edit(text)
	if err != nil || edited == text {
		return err
	}
	return replaceFile(followLinks(path), edited, allowedMode(name), func() error {
		// Editors do not take the lock.
		if !readFile(path, l.now()).sameContents(f) {
			return errBusy
		}
		return nil
	})
}

// allowedMode is the most that a file keeps of its permissions when it is replaced.
func allowedMode(name string) fs.FileMode {
	if name == dotenvFile {
		return 0o600
	}
	return fs.ModePerm
}

func lockFile(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return lockedfile.MutexAt(followLinks(path) + ".lock").Lock()
}

// replaceFile writes text beside path and, if check still passes, renames it into place.
func replaceFile(path, text string, keep fs.FileMode, check func() error) error {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
		mode = info.Mode().Perm() & keep
	}
	dir := filepath.Dir(path)
	draft, err := durable.Draft(dir, filepath.Base(path)+".*.tmp", text, mode)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	if err := check(); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return durable.SyncFolder(dir)
}
