// Package undo works out what a command or an edit would destroy, keeps a copy, and puts it back.
package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/pathguard"
	"github.com/hermesgw/hermes/internal/sandbox"
)

// A Deed is a command or an edit that is about to happen.
type Deed struct {
	Session sandbox.Session
	// User is who asked, and Approver who answered the prompt, if anyone: each as "telegram:123".
	User, Approver string
	// Command runs in Place.
	Command string
	Place   sandbox.Place
	// Writes is the path that a file tool changes.
	// For an edit of several files it is only their label, and Files lists them.
	Writes string
	Files  []string
	// Unconfined says that it reaches outside the sandbox.
	Unconfined bool
}

// A Forecast is what a deed would destroy. It is zero for a command that destroys no files.
// An edit that only makes a file has no losses, but is undoable: a restore removes the file.
type Forecast struct {
	// Losses are lines for the prompt, such as "Deletes 37 files, 1.2 MB, in ~/photos".
	Losses []string `json:"losses,omitempty"`
	// Undoable says that all of it can be saved first. Otherwise Obstacle says why not.
	Undoable bool   `json:"undoable,omitempty"`
	Obstacle string `json:"obstacle,omitempty"`
	// Except names what else an undoable command does, which a restore leaves, such as "what npm does".
	Except []string `json:"except,omitempty"`
}

// A Backend is where deeds are done.
type Backend interface {
	Run(context.Context, sandbox.Job) (sandbox.Result, error)
	// Policy fails with ErrElsewhere if the session's files are not this machine's. Then nothing here is read.
	Policy(sandbox.Session) (*pathguard.Policy, error)
}

// Settings are the options that may change while the gateway runs.
type Settings struct {
	Enabled bool
	// MaxBytes bounds the store, and MaxFileBytes one file in it.
	MaxBytes, MaxFileBytes int64
	// Keep is how many checkpoints of commands, and as many of edits, are kept for each person.
	Keep      int
	Retention time.Duration
}

// share is what one checkpoint may hold. For a member it bounds all of theirs together too.
func (s Settings) share(owner bool) int64 {
	if owner {
		return s.MaxBytes / 2
	}
	return s.MaxBytes / 4
}

// Options configure a Store.
type Options struct {
	// Folder holds the checkpoints. Several processes may share it.
	Folder   string
	Backend  Backend
	Settings func() Settings
	// Redact masks secrets in a command before it is stored.
	Redact func(string) string
	// Record puts an event on the audit trail.
	Record func(audit.Event) error
}

// A Store keeps checkpoints. It is safe for concurrent use, and does nothing until it is asked.
type Store struct {
	opts Options
	// patience is how long Foresee counts. It leaves time to stop git and to word the answer.
	patience time.Duration
	headers  sync.Map // by id; a header never changes
}

// maxSurvey is how long Save looks for the files.
const maxSurvey = time.Minute

// New returns a Store.
func New(opts Options) *Store { return &Store{opts: opts, patience: 180 * time.Millisecond} }

// Foresee says what a deed would destroy, within 200 ms. It changes nothing.
func (s *Store) Foresee(ctx context.Context, d Deed) Forecast {
	v := s.newSurvey(d)
	if v == nil {
		return Forecast{}
	}
	defer v.close()
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	v.countsAll = true
	v.run(ctx)
	return v.forecast()
}

// Save keeps what a deed is about to destroy, durably. If only a part is known, it keeps that,
// and the forecast names the obstacle. After an error the deed must not run.
func (s *Store) Save(ctx context.Context, d Deed) (Forecast, error) {
	if !s.opts.Settings().Enabled {
		return s.Foresee(ctx, d), nil
	}
	v := s.newSurvey(d)
	if v == nil {
		return Forecast{}, nil
	}
	defer v.close()
	looking, cancel := context.WithTimeout(ctx, maxSurvey)
	defer cancel()
	v.run(looking)
	if ctx.Err() != nil {
		return Forecast{}, ctx.Err()
	}
	if v.stopped || len(v.entries) == 0 || d.Command != "" && len(v.losses()) == 0 {
		return v.forecast(), nil
	}
	h := &header{
		User: d.User, Approver: d.Approver, Conversation: d.Session.ID, Shares: d.Session.Shares, Owner: d.Session.Owner,
		Unconfined: d.Unconfined, Home: v.home, Edit: d.Command == "", Subject: s.opts.Redact(d.Command),
	}
	if h.Edit {
		h.Subject = "an edit of " + v.shorten(cmp.Or(d.Writes, strings.Join(d.Files, ", ")))
	}
	err := s.locked(ctx, func() error {
		if err := s.write(ctx, h, v); err != nil {
			return err
		}
		return s.prune(h)
	})
	if err != nil {
		return Forecast{Losses: v.losses()}, fmt.Errorf("cannot save a checkpoint in %s: %w", s.opts.Folder, err)
	}
	return v.forecast(), nil
}

// newSurvey is nil for a deed that can destroy no files, whatever is on the disk.
func (s *Store) newSurvey(d Deed) *survey {
	v := &survey{deed: d, backend: s.opts.Backend, settings: s.opts.Settings()}
	if d.Command != "" {
		v.steps = shell.Steps(d.Command, shell.Env{Dir: d.Place.Dir, Home: d.Place.Home})
	} else if len(d.Files) == 0 && d.Writes != "" {
		v.deed.Files = []string{d.Writes}
	}
	if len(v.steps) == 0 && len(v.deed.Files) == 0 {
		return nil
	}
	v.limit = v.settings.share(d.Session.Owner)
	return v
}

// ErrElsewhere is the obstacle on a backend other than the local one.
var ErrElsewhere = errors.New("only the local backend keeps checkpoints")
