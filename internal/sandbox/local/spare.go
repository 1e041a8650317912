package local

import (
	"maps"
	"path/filepath"
	"sync"
	"time"

	"github.com/hermesgw/hermes/internal/pathguard"
)

const (
	// spareDelay keeps the next trampoline's start out of the way of this command's answer.
	spareDelay = 20 * time.Millisecond
	spareLife  = 5 * time.Second
)

// A spare is a trampoline that is started ahead, since commands come in runs, with the rules that
// all conversations of a role share. It knows nothing of any conversation until it is sent a spec,
// and serves one command like any other.
type spare struct {
	mu      sync.Mutex
	waiting *launch
	coming  bool
}

// ordinary reports whether a spare can serve the launch: it is confined, and has only an output.
func (l *launch) ordinary() bool {
	return l.tier != nil && l.job.Input == nil && l.job.Errors == nil && !l.job.Terminal
}

// swap gives the spare, made over to l's job, or else l itself.
func (s *spare) swap(l *launch) *launch {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.waiting
	if w == nil || !l.ordinary() || w.tier != l.tier || w.network != l.network {
		return l
	}
	s.waiting = nil
	// It may have been killed, and its namespace is a copy of the mounts as they were.
	if _, err := w.control.Write(nil); err != nil || w.mounts.changed() {
		w.discard()
		return l
	}
	w.job, w.settings, w.paths = l.job, l.settings, l.paths
	return w
}

// renew starts a spare like the launch that has just ended, unless there is one.
func (s *spare) renew(like *launch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting != nil || s.coming || !like.ordinary() {
		return
	}
	s.coming = true
	l := &launch{Backend: like.Backend, tier: like.tier, network: like.network}
	time.AfterFunc(spareDelay, func() {
		err := l.startAhead(like.paths)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.coming = false; err != nil {
			l.close() // the next command meets the error itself
			return
		}
		s.waiting = l
		time.AfterFunc(spareLife, func() { s.dismiss(l) })
	})
}

// startAhead readies a launch for any session with settings like these.
func (l *launch) startAhead(like pathguard.Config) error {
	l.mounts = watchMounts()
	l.closers = append(l.closers, l.mounts)
	like.Workspace, like.SessionFiles = filepath.Dir(like.Workspace), nil
	like.Scratch = like.Workspace
	l.forecast = pathguard.NewForecast(like)
	if err := l.tier.lay(l); err != nil {
		return err
	}
	return l.start()
}

// confirm gives the launch's policy, and drops the rules laid ahead if the disk has changed since.
func (l *launch) confirm(c pathguard.Config) *pathguard.Policy {
	if l.forecast == nil {
		return pathguard.New(c)
	}
	policy, holds := l.forecast.Confirm(c)
	if !holds {
		l.laid = laidRules{}
	}
	return policy
}

// laidRules are a kernel's ruleset, and the grants that are in it.
type laidRules struct {
	fd     int
	grants map[pathguard.Rule]bool
}

// lacking gives the grants that are still to be added. It reports false if the ruleset cannot
// serve: there is none, or it grants something else, which cannot be taken back.
func (r laidRules) lacking(grants []pathguard.Rule) (rest []pathguard.Rule, usable bool) {
	surplus := maps.Clone(r.grants)
	for _, grant := range grants {
		if delete(surplus, grant); !r.grants[grant] {
			rest = append(rest, grant)
		}
	}
	return rest, r.grants != nil && len(surplus) == 0
}

// dismiss ends a spare that no command has taken.
func (s *spare) dismiss(l *launch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == l {
		s.waiting = nil
		l.discard()
	}
}

func (l *launch) discard() {
	l.close()
	go reap(l.pid)
}
