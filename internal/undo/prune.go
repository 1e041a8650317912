package undo

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// prune drops checkpoints until the limits hold, but never newest.
func (s *Store) prune(newest *header) error {
	sh, err := s.look()
	if err != nil {
		return err
	}
	kept := sh.choose(s.opts.Settings(), newest.ID)
	needed, _ := sh.needed(kept)
	isKept := map[int64]bool{}
	for _, h := range kept {
		isKept[h.ID] = true
	}
	// All are unlisted before any is removed, so that a kill leaves no checkpoint without its contents.
	for _, h := range sh.live {
		if !isKept[h.ID] {
			if err := os.Rename(s.path(h.ID, liveSuffix), s.path(h.ID, packSuffix)); err != nil {
				return err
			}
			sh.files[h.ID] = packFile{name: filepath.Base(s.path(h.ID, packSuffix))}
		}
	}
	for id, file := range sh.files {
		if !needed[id] {
			err = errors.Join(err, os.Remove(filepath.Join(s.opts.Folder, file.name)))
		}
	}
	return err
}

// An account is one person's checkpoints, newest first. It shares no file with another.
type account struct {
	kept            []*header
	edits, commands int
	bytes           int64
}

func (a *account) dropOldest(sh *shelf) (freed int64) {
	before := a.bytes
	a.kept = a.kept[:len(a.kept)-1]
	_, a.bytes = sh.needed(a.kept)
	return before - a.bytes
}

// choose returns the checkpoints to keep. Room is taken from whoever holds most, oldest first.
func (sh *shelf) choose(settings Settings, newest int64) (kept []*header) {
	accounts, oldest := map[string]*account{}, time.Now().Add(-settings.Retention)
	for _, h := range sh.live {
		a := cmp.Or(accounts[h.User], &account{})
		accounts[h.User] = a
		count := &a.commands
		if h.Edit {
			count = &a.edits
		}
		*count++
		if h.ID == newest || *count <= settings.Keep && h.At.After(oldest) {
			a.kept = append(a.kept, h)
		}
	}
	canGive := func(a *account) bool { return len(a.kept) > 0 && a.kept[len(a.kept)-1].ID != newest }
	var total int64
	for _, a := range accounts {
		_, a.bytes = sh.needed(a.kept)
		for canGive(a) && !a.kept[0].Owner && a.bytes > settings.share(false) {
			a.dropOldest(sh)
		}
		total += a.bytes
	}
	for total > settings.MaxBytes {
		var largest *account
		for _, a := range accounts {
			if canGive(a) && (largest == nil || a.bytes > largest.bytes) {
				largest = a
			}
		}
		if largest == nil {
			break
		}
		total -= largest.dropOldest(sh)
	}
	for _, a := range accounts {
		kept = append(kept, a.kept...)
	}
	return kept
}
