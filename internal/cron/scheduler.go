package cron

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
)

const (
	// nap is the longest sleep. Timers stand still in a suspend and ignore a change of the clock.
	nap = 10 * time.Second
	// batch is how many jobs start in one commit, which chat messages may have to share.
	batch = 100
	// correction is how far back the clock must go for times of day to count again.
	correction = 3 * time.Hour
)

// Settings are the operator's. They may change at any time.
type Settings struct {
	Zone *time.Location
	// Model runs the jobs that name none.
	Model string
	// CatchUp gives a repeating job one late run for all that it missed.
	CatchUp bool
	// Heading puts the job's name above its answer.
	Heading bool
	// MaxJobs holds for each owner, and the other two for each member.
	MaxJobs, MemberMaxJobs int
	MemberMinInterval      time.Duration
}

// Options connect a Scheduler.
type Options struct {
	DB    *store.DB
	Queue task.Queue
	// Home holds scripts/ and cron/.
	Home     string
	Settings func() Settings
	HasSkill func(name string) bool
	// Redact masks the gateway's secrets in what is stored.
	Redact func(string) string
	Trail  *audit.Trail
	Log    *slog.Logger
}

// A Scheduler keeps the jobs, and is the task.Source of their runs. None is run before Start.
type Scheduler struct {
	Options
	clock func() time.Time
	woken chan struct{}

	mu      sync.Mutex
	ctx     context.Context // nil unless started
	stop    func()
	looping bool
	loop    sync.WaitGroup
}

// New starts nothing.
func New(o Options) *Scheduler {
	return &Scheduler{Options: o, clock: time.Now, woken: make(chan struct{}, 1)}
}

func (s *Scheduler) now() time.Time { return s.clock().Round(0).In(s.Settings().Zone) }

// Start runs jobs as they fall due, until Close. It holds no goroutine before there is a job.
func (s *Scheduler) Start(ctx context.Context) error {
	s.mu.Lock()
	s.ctx, s.stop = context.WithCancel(ctx)
	s.mu.Unlock()
	if err := s.announceImport(); err != nil {
		return err
	}
	return s.DB.View(func(tx *store.Tx) {
		if _, waiting := agenda.First(tx, ""); waiting {
			s.wake()
		}
	})
}

// Tick submits the runs that are due, in place of Start.
func (s *Scheduler) Tick(ctx context.Context) error {
	for {
		if wait, waiting, err := s.step(ctx); err != nil || !waiting || wait > 0 {
			return err
		}
	}
}

// Close returns once no further run will be submitted.
func (s *Scheduler) Close() {
	s.mu.Lock()
	if s.ctx != nil {
		s.stop()
		s.ctx = nil
	}
	s.mu.Unlock()
	s.loop.Wait()
}

func (s *Scheduler) started() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ctx != nil
}

// wake has the scheduler look at the agenda again.
func (s *Scheduler) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx := s.ctx; ctx != nil && !s.looping {
		s.looping = true
		s.loop.Go(func() { s.serve(ctx) })
	}
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

func (s *Scheduler) serve(ctx context.Context) {
	for ctx.Err() == nil {
		var alarm <-chan time.Time
		switch wait, waiting, err := s.step(ctx); {
		case err != nil && ctx.Err() == nil:
			s.Log.Error("cannot start the scheduled jobs", "error", err)
			alarm = time.After(nap)
		case waiting:
			alarm = time.After(min(wait, nap))
		}
		select {
		case <-alarm:
		case <-s.woken:
		case <-ctx.Done():
		}
	}
}

// step starts what is due, and says how long it is until the next appointment, if there is one.
func (s *Scheduler) step(ctx context.Context) (wait time.Duration, waiting bool, err error) {
	err = s.DB.View(func(tx *store.Tx) {
		var first appointment
		first, waiting = agenda.First(tx, "")
		now := s.now()
		if basis, _ := bases.Get(tx, basisKey); basis.holds(now) {
			wait = first.At.Sub(now)
		}
	})
	if err != nil || !waiting || wait > 0 {
		return wait, waiting, err
	}
	return 0, true, s.DB.Persist(ctx, func(tx *store.Tx) {
		now := s.align(tx)
		for range batch {
			a, found := agenda.First(tx, "")
			if !found || a.At.After(now) {
				return
			}
			agenda.Delete(tx, a.key())
			if j, found := jobs.Get(tx, a.Job); found {
				s.attend(tx, &j, now)
			}
		}
	})
}
