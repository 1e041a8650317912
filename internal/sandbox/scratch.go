package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

var errInUse = errors.New("something in it has changed lately")

// EmptyStale empties each folder of dir in which nothing has changed since a time. The folder
// itself stays, so a command that starts meanwhile still has its TMPDIR.
func EmptyStale(ctx context.Context, dir string, since time.Time) error {
	folders, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		if folder.IsDir() && ctx.Err() == nil {
			err = errors.Join(err, emptyIfStale(ctx, filepath.Join(dir, folder.Name()), since))
		}
	}
	return err
}

// emptyIfStale works within a root, so no link that a command has left or swaps in leads out.
func emptyIfStale(ctx context.Context, dir string, since time.Time) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case info.ModTime().After(since):
			return errInUse
		case info.IsDir() && info.Mode()&0o700 != 0o700: // as in Go's module cache
			return root.Chmod(path, info.Mode()|0o700)
		}
		return ctx.Err()
	})
	if errors.Is(err, errInUse) {
		return nil
	} else if err != nil {
		return err
	}
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		err = errors.Join(err, root.RemoveAll(entry.Name()))
	}
	return err
}
