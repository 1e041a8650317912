package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyStaleTemporaryFoldersAreEmptied(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	// The times of links cannot be set, so it is the fresh file that lies ahead.
	now, precious := time.Now().Add(time.Hour), filepath.Join(outside, "precious")
	err := errors.Join(
		os.MkdirAll(path("stale/cache"), 0o700), os.WriteFile(path("stale/cache/file"), nil, 0o400), os.Chmod(path("stale/cache"), 0o500),
		os.WriteFile(precious, nil, 0o600), os.Symlink(outside, path("stale/link")), os.Symlink(outside, path("link")),
		os.MkdirAll(path("used/deep"), 0o700), os.WriteFile(path("used/a"), nil, 0o600), os.WriteFile(path("used/deep/fresh"), nil, 0o600),
		os.Chtimes(path("used/deep/fresh"), now, now.Add(time.Hour)),
	)
	if err = errors.Join(err, EmptyStale(t.Context(), dir, now), EmptyStale(t.Context(), path("missing"), now)); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(path("stale")); err != nil || len(left) > 0 {
		t.Errorf("the stale folder holds %v, %v", left, err)
	}
	for _, kept := range []string{precious, path("used/a")} {
		if _, err := os.Stat(kept); err != nil {
			t.Error(err)
		}
	}
}
