package main

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"time"

	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/store"
)

const (
	selectOp = control.Op[auditQuery, audit.Selection]("audit select")
	pageOp   = control.Op[audit.Selection, audit.Page]("audit records")
	verifyOp = control.Op[audit.Pin, audit.Report]("audit verify")
	adoptOp  = control.Op[[]audit.Event, none]("audit adopt")
)

type auditQuery struct {
	audit.Filter
	Limit int `json:"limit"`
}

func (a admin) handleAudit(h control.Handlers) {
	selectOp.Handle(h, func(q auditQuery) (s audit.Selection, err error) {
		err = a.db.View(func(tx *store.Tx) { s = audit.Select(tx, q.Filter, q.Limit) })
		return s, err
	})
	pageOp.Handle(h, func(s audit.Selection) (p audit.Page, err error) {
		err = a.db.View(func(tx *store.Tx) { p = audit.Read(tx, s) })
		return p, err
	})
	verifyOp.Handle(h, func(pin audit.Pin) (r audit.Report, err error) {
		err = a.db.View(func(tx *store.Tx) { r = audit.Verify(tx, pin) })
		return r, err
	})
	adoptOp.Handle(h, func(events []audit.Event) (none, error) {
		return none{}, a.db.Update(func(tx *store.Tx) {
			for _, e := range events {
				a.trail.Adopt(tx, e)
			}
		})
	})
}

func auditRetention(live *config.Live) func() audit.Retention {
	return func() audit.Retention {
		const century = 36_500 // and a Duration holds three
		s := live.Current().Audit
		return audit.Retention{Age: time.Duration(min(s.RetentionDays, century)) * 24 * time.Hour, Acts: s.MaxRecords, Refusals: s.MaxRefusals}
	}
}

// A trailSource is a copy of a terminal chat's database or, with no chat, the gateway's own.
// Neither stays locked while a pager holds the output up.
type trailSource struct {
	chat string
	db   *store.DB // nil for the gateway's, once it has one
}

func askTrail[In, Out any](t trailSource, op control.Op[In, Out], in In) (Out, error) {
	if t.db == nil {
		return call(op, in)
	}
	return op.Call(admin{db: t.db}.handlers(), in)
}

type trailSources []trailSource

// openTrails gives the gateway's trail and then each chat's. The error names those that it could not open.
func openTrails() (trailSources, error) {
	trails := trailSources{{}}
	home, err := config.Home()
	if err != nil {
		return nil, err
	}
	if !hasDatabase(home) {
		if trails[0].db, err = passingDatabase(); err != nil {
			return nil, err
		}
	}
	for _, id := range chatsIn(home) {
		db, unread := store.OpenCopy(filepath.Join(home, chatFolder(id), chatDatabaseName))
		if unread == nil {
			trails = append(trails, trailSource{id, db})
		} else if !errors.Is(unread, fs.ErrNotExist) {
			err = errors.Join(err, fmt.Errorf("a terminal chat was left out: %w", unread))
		}
	}
	return trails, err
}

func (trails trailSources) close() {
	for _, t := range trails {
		if t.db != nil {
			_ = t.db.Close() // it was only read
		}
	}
}

// merge shows the newest events of all trails, oldest first, and reports whether the limit left any out.
func (trails trailSources) merge(q auditQuery, show func(auditEntry) error) (older bool, err error) {
	type stream struct {
		auditEntry
		next func() (audit.Event, error, bool)
	}
	var streams []*stream
	advance := func(s *stream) (err error) {
		var more bool
		if s.Event, err, more = s.next(); !more {
			streams = slices.DeleteFunc(streams, func(other *stream) bool { return other == s })
		}
		return err
	}
	surplus := -q.Limit
	for _, t := range trails {
		selection, err := askTrail(t, selectOp, q)
		if err != nil {
			return false, err
		}
		surplus, older = surplus+selection.Count, older || selection.Older
		next, stop := iter.Pull2(selection.Events(func(s audit.Selection) (audit.Page, error) { return askTrail(t, pageOp, s) }))
		defer stop()
		streams = append(streams, &stream{auditEntry{Chat: t.chat}, next})
		if err := advance(streams[len(streams)-1]); err != nil {
			return false, err
		}
	}
	for older = older || surplus > 0; len(streams) > 0 && err == nil; surplus-- {
		first := slices.MinFunc(streams, func(a, b *stream) int { return a.At.Compare(b.At) })
		if surplus <= 0 {
			err = show(first.auditEntry)
		}
		err = errors.Join(err, advance(first))
	}
	return older, err
}

// handOverTrail moves the events of a chat that is about to be erased to the gateway's trail.
func handOverTrail(path string) error {
	db, err := store.OpenReadOnly(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer db.Close()
	const batchSize = 100 // which fits a request to the daemon
	var batch []audit.Event
	flush := func() (err error) {
		if len(batch) > 0 {
			_, err = call(adoptOp, batch)
		}
		batch = nil
		return err
	}
	// A chat notes the settings that it starts with, which alone are no news to the gateway.
	kinds := slices.DeleteFunc(audit.Kinds(), func(k audit.Kind) bool { return k == audit.Settings })
	_, err = trailSources{{db: db}}.merge(auditQuery{Filter: audit.Filter{Kinds: kinds}}, func(e auditEntry) error {
		if batch = append(batch, e.Event); len(batch) < batchSize {
			return nil
		}
		return flush()
	})
	return errors.Join(err, flush())
}
