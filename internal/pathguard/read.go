package pathguard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermesgw/hermes/internal/sandbox"
)

// A refusal is an error that the policy, not the disk, gave.
type refusal string

func (r refusal) Error() string        { return string(r) }
func (r refusal) Is(target error) bool { return target == fs.ErrPermission }

// Open opens a regular file for reading.
func (p *Policy) Open(path string) (fs.File, error) {
	path = p.Resolve(path)
	target := RealPath(path)
	// An owner may be asked to approve an edit of ~/.ssh/config, and an edit starts with a read.
	if p.Access(target) == Hidden && !p.isSSHConfig(target) {
		return nil, p.readError(path, errAlias)
	}
	var file fs.File
	err := asShell(func() error {
		o := p.opener(Read)
		dir, err := o.folder(parent(target), false)
		if err != nil {
			return err
		}
		defer unix.Close(dir)
		file, err = o.file(dir, target)
		return err
	})
	return file, p.readError(path, err)
}

// Locate checks a command's workdir argument and returns its real path.
func (p *Policy) Locate(workdir string) (string, error) {
	at := newResolver().resolve(p.Resolve(workdir))
	switch {
	case p.Access(at.path) == Hidden && !p.config.Unconfined:
		return "", refusal(fmt.Sprintf("workdir '%s' is outside what this session may read", workdir))
	case at.kind != Folder:
		return "", fmt.Errorf("workdir '%s' is not an existing folder", workdir)
	}
	return at.path, nil
}

// Walk visits the folders and regular files that may be read under root.
func (p *Policy) Walk(root string, visit func(sandbox.Entry) error) error {
	root = p.Resolve(root)
	at := newResolver().resolve(root)
	if p.Access(at.path) == Hidden {
		return p.readError(root, errAlias)
	}
	w := walker{opener: p.opener(Read), visit: visit}
	var dir int
	err := asShell(func() (err error) {
		dir, err = w.folder(parent(at.path), false)
		return err
	})
	if err != nil {
		return p.readError(root, err)
	}
	defer unix.Close(dir)
	if at.kind == Folder {
		var folder *os.File
		if folder, err = w.openFolder(dir, at.path); err != nil {
			return p.readError(root, err)
		}
		// Dropping capabilities anew for each file would cost as much as opening it.
		err = asShell(func() error { return w.walk(folder, at.path, root) })
	} else {
		var file fs.File
		if file, err = w.openFile(dir, at.path, root); err != nil {
			return err
		}
		file.Close()
		err = w.visitFile(dir, at.path, root)
	}
	if errors.Is(err, fs.SkipAll) || errors.Is(err, fs.SkipDir) {
		return nil
	}
	return err
}

// A walker knows each thing by its real path, and by the one shown to the caller.
type walker struct {
	opener
	visit func(sandbox.Entry) error
}

// walk visits what is in an open folder, and closes it.
func (w walker) walk(folder *os.File, path, shown string) error {
	defer folder.Close()
	entries, _ := folder.ReadDir(-1) // what could be listed is still worth visiting
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	dir := int(folder.Fd())
	for _, entry := range entries {
		path, shown := child(path, entry.Name()), child(shown, entry.Name())
		var err error
		switch {
		case w.rules[path].Path != "" && w.rules[path].Access == Hidden:
		case entry.IsDir():
			err = w.visitFolder(dir, path, shown)
		case entry.Type().IsRegular():
			err = w.visitFile(dir, path, shown)
		}
		if errors.Is(err, fs.SkipDir) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (w walker) visitFolder(dir int, path, shown string) error {
	if err := w.visit(sandbox.Entry{Path: shown, IsDir: true}); errors.Is(err, fs.SkipDir) {
		return nil
	} else if err != nil {
		return err
	}
	if folder, err := w.openFolder(dir, path); err == nil {
		return w.walk(folder, path, shown)
	}
	return nil
}

func (w walker) visitFile(dir int, path, shown string) error {
	// Afterwards the number in dir may belong to another folder.
	defer func() { dir = -1 }()
	return w.visit(sandbox.Entry{Path: shown, Open: func() (fs.File, error) { return w.openFile(dir, path, shown) }})
}

func (w walker) openFolder(dir int, path string) (folder *os.File, err error) {
	err = asShell(func() error {
		fd, _, err := w.at(dir, path, unix.O_RDONLY|unix.O_DIRECTORY)
		if err == nil {
			folder = os.NewFile(uintptr(fd), path)
		}
		return err
	})
	return folder, err
}

func (w walker) openFile(dir int, path, shown string) (file fs.File, err error) {
	err = asShell(func() (err error) {
		file, err = w.file(dir, path)
		return err
	})
	return file, w.readError(shown, err)
}

func (p *Policy) readError(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case !errors.Is(err, errAlias):
		return fmt.Errorf("cannot read '%s': %w", path, err)
	case p.config.Owner:
		return protectedReadError(path)
	}
	return refusal(fmt.Sprintf("Read denied: '%s' is outside this conversation's workspace.", path))
}
