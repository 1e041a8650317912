package undo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hermesgw/hermes/internal/store"
)

// A checkpoint's file is named by its id. One that has been dropped stays as a pack while a later one needs its contents.
const (
	liveSuffix = ".checkpoint"
	packSuffix = ".pack"
)

func (s *Store) path(id int64, suffix string) string {
	return filepath.Join(s.opts.Folder, strconv.FormatInt(id, 10)+suffix)
}

// locked runs f while no other goroutine or process changes the store.
func (s *Store) locked(ctx context.Context, f func() error) error {
	if err := os.MkdirAll(s.opts.Folder, 0o700); err != nil {
		return err
	}
	lock, err := os.OpenFile(filepath.Join(s.opts.Folder, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := store.AwaitLock(ctx, lock); err != nil {
		return err
	}
	return f()
}

// A shelf is what the store holds.
type shelf struct {
	live  []*header // newest first
	files map[int64]packFile
}

type packFile struct {
	name string
	size int64
}

// look reads the store's folder. A checkpoint whose header is damaged counts as a pack.
func (s *Store) look() (*shelf, error) {
	found, err := os.ReadDir(s.opts.Folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	sh := &shelf{files: make(map[int64]packFile, len(found))}
	for _, file := range found {
		suffix := filepath.Ext(file.Name())
		id, err := strconv.ParseInt(file.Name()[:len(file.Name())-len(suffix)], 10, 64)
		if err != nil || suffix != liveSuffix && suffix != packSuffix {
			continue
		}
		known, err := s.describe(id, file.Name())
		if errors.Is(err, fs.ErrNotExist) {
			continue // dropped meanwhile, as a listing takes no lock
		}
		if err != nil {
			return nil, err
		}
		sh.files[id] = packFile{file.Name(), known.size}
		if suffix == liveSuffix && known.header != nil {
			sh.live = append(sh.live, known.header)
		}
	}
	for id := range s.headers.Range {
		if _, kept := sh.files[id.(int64)]; !kept {
			s.headers.Delete(id)
		}
	}
	slices.SortFunc(sh.live, func(a, b *header) int { return cmp.Compare(b.ID, a.ID) })
	return sh, nil
}

type description struct {
	*header
	size int64
}

func (s *Store) describe(id int64, name string) (description, error) {
	if known, ok := s.headers.Load(id); ok {
		return known.(description), nil
	}
	file, err := os.Open(filepath.Join(s.opts.Folder, name))
	if err != nil {
		return description{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return description{}, err
	}
	h, err := readHeader(file, info.Size())
	if err != nil && !errors.Is(err, errDamaged) {
		return description{}, err
	}
	if h != nil && h.ID != id {
		h = nil
	}
	s.headers.Store(id, description{h, info.Size()})
	return description{h, info.Size()}, nil
}

func (s *Store) manifest(h *header) ([]entry, error) {
	file, err := os.Open(s.path(h.ID, liveSuffix))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readManifest(file, h)
}

// needed returns the files that some checkpoints are made of, and their size.
func (sh *shelf) needed(checkpoints []*header) (ids map[int64]bool, bytes int64) {
	ids = map[int64]bool{}
	for _, h := range checkpoints {
		for _, id := range append(slices.Clip(h.Needs), h.ID) {
			if !ids[id] {
				ids[id], bytes = true, bytes+sh.files[id].size
			}
		}
	}
	return ids, bytes
}
