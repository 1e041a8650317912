package queue

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// Idle is what a Step returns when its lane has no more work.
const Idle time.Duration = -1

// A Step does one piece of a lane's work and says how long to rest before the next.
type Step func(ctx context.Context, lane string) time.Duration

// Lanes runs each lane's steps in order, and different lanes side by side up to a limit.
// A lane that rests or waits for its turn holds no goroutine; an idle one holds nothing.
type Lanes struct {
	step  Step
	limit int

	mu      sync.Mutex
	lanes   map[string]*lane
	ready   []*lane
	workers int
	closed  bool
	wg      sync.WaitGroup
}

type lane struct {
	name   string
	queued bool               // in ready, or due there once its step ends
	cancel context.CancelFunc // set during a step
	timer  *time.Timer        // set during a rest
}

// NewLanes makes lanes that all take the same step.
func NewLanes(limit int, step Step) *Lanes {
	return &Lanes{step: step, limit: limit, lanes: map[string]*lane{}}
}

// Wake has the lane take a step that starts after this call.
func (s *Lanes) Wake(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.lanes[name]
	if l == nil {
		l = &lane{name: name}
		s.lanes[name] = l
	}
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
	if s.closed || l.queued {
		return
	}
	l.queued = true
	if l.cancel != nil {
		return
	}
	s.ready = append(s.ready, l)
	if s.workers < s.limit {
		s.workers++
		s.wg.Go(s.work)
	}
}

// Interrupt cancels the lane's present step and has it take another.
func (s *Lanes) Interrupt(name string) {
	s.mu.Lock()
	if l := s.lanes[name]; l != nil && l.cancel != nil {
		l.cancel()
	}
	s.mu.Unlock()
	s.Wake(name)
}

// Active reports whether the lane is working, resting or waiting for its turn.
func (s *Lanes) Active(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lanes[name] != nil
}

// Working counts the lanes that are in a step.
func (s *Lanes) Working() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.workers
}

// growStack makes room while the stack is still short. Left to itself, the runtime would copy
// it several times during a step, each time with more frames to adjust.
//
//go:noinline
func growStack() {
	var room [10 << 10]byte
	runtime.KeepAlive(&room)
}

func (s *Lanes) work() {
	growStack()
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.ready) > 0 && !s.closed {
		l := s.ready[0]
		s.ready = s.ready[1:]
		ctx, cancel := context.WithCancel(context.Background())
		l.queued, l.cancel = false, cancel

		s.mu.Unlock()
		rest := s.step(ctx, l.name)
		cancel()
		s.mu.Lock()

		l.cancel = nil
		switch {
		case l.queued || rest == 0:
			l.queued = true
			s.ready = append(s.ready, l)
		case rest > 0 && !s.closed:
			l.timer = time.AfterFunc(rest, func() { s.Wake(l.name) })
		default:
			delete(s.lanes, l.name)
		}
	}
	s.workers--
}

// Close starts no more steps, gives those under way the grace period, then cancels them and waits.
func (s *Lanes) Close(grace time.Duration) {
	s.mu.Lock()
	s.closed = true
	for _, l := range s.lanes {
		if l.timer != nil {
			l.timer.Stop()
		}
	}
	s.mu.Unlock()

	overdue := time.AfterFunc(grace, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, l := range s.lanes {
			if l.cancel != nil {
				l.cancel()
			}
		}
	})
	defer overdue.Stop()
	s.wg.Wait()
}
