package gateway

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/clock"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

// A State says how a platform's link is doing.
type State string

// The states of a link.
const (
	Connecting State = "connecting"
	Connected  State = "connected" // proved alive lately
	Degraded   State = "degraded"  // failing or silent, and being retried
	Failed     State = "failed"    // stopped until the operator acts
)

const (
	// steadyAfter is how many proofs of life make a run a success. One is not enough: two
	// programs that fight over a token each get their first poll through.
	steadyAfter  = 2
	settledCheck = 5 * time.Millisecond
)

// A link supervises one adapter, and is its platforms.Sink.
type link struct {
	gateway *Gateway
	adapter platforms.Adapter
	// catchesUp is set once the adapter has asked for its Gap.
	catchesUp atomic.Bool

	mu       sync.Mutex
	alive    time.Time // the latest proof of life
	proofs   int       // in this run
	err      error     // of the latest run, until the link is steady again
	fatal    bool
	caughtUp time.Time // the cursor as last saved
}

// supervise runs the adapter until ctx or its input ends.
func (l *link) supervise(ctx context.Context) {
	log := l.gateway.Log.With("platform", l.adapter.Name())
	for failures := 1; ; failures++ {
		err := l.run(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		_, fatal := errors.AsType[*platforms.FatalError](err)
		l.mu.Lock()
		if l.proofs >= steadyAfter {
			failures = 1
		}
		l.err, l.fatal, l.proofs = err, fatal, 0
		l.mu.Unlock()

		if fatal {
			log.Error("the platform is off until this is mended and the gateway restarted", "error", err)
			l.gateway.TellOwners(fmt.Sprintf("⚠️ %s is off: %v", l.adapter.Name(), err))
			<-ctx.Done()
			return
		}
		pause := queue.Backoff(failures)
		if limit, ok := errors.AsType[*platforms.RateLimitError](err); ok {
			pause = max(pause, limit.RetryAfter)
		}
		log.Warn("the link failed", "error", err, "retry_in", pause.Round(time.Millisecond))
		if clock.Sleep(ctx, pause) != nil {
			return
		}
	}
}

func (l *link) run(ctx context.Context) (err error) {
	defer func() {
		if r := recover(); r != nil {
			l.gateway.Log.Error("an adapter panicked", "platform", l.adapter.Name(), "panic", fmt.Sprint(r), "stack", string(debug.Stack()))
			err = errors.New("the adapter hit an internal error")
		}
	}()
	return l.adapter.Run(ctx, l)
}

// Alive implements platforms.Sink.
func (l *link) Alive() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.proofs++
	if recovered := l.err != nil && l.proofs >= steadyAfter; recovered || (l.alive.IsZero() && l.err == nil) {
		l.gateway.Log.Info("connected", "platform", l.adapter.Name())
		l.err = nil
	}
	l.alive = time.Now()
}

// Settled implements platforms.Sink.
func (l *link) Settled(ctx context.Context, chat platforms.Chat) error {
	conversation := queue.Conversation(chat, platforms.User{})
	return l.gateway.await(ctx, settledCheck, func(tx *store.Tx) bool {
		s := stateOf(tx, conversation)
		working := s.hasItem && (!s.parked || s.item.Stopped)
		return !working && len(backgroundItems(tx, conversation)) == 0 && !queue.Pending(tx, chat)
	})
}

// A LinkStatus is the health of one platform.
type LinkStatus struct {
	Platform string    `json:"platform"`
	State    State     `json:"state"`
	LastPoll time.Time `json:"last_poll,omitzero"`
	Error    string    `json:"error,omitempty"`
}

func (l *link) status() LinkStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := LinkStatus{Platform: l.adapter.Name(), State: Connected, LastPoll: l.alive}
	if l.err != nil {
		s.Error = l.err.Error()
	}
	since, silence := l.alive, l.adapter.Limits().Silence
	if since.IsZero() {
		since, s.State = l.gateway.started, Connecting
	}
	switch {
	case l.fatal:
		s.State = Failed
	case l.err != nil || (silence > 0 && time.Since(since) > silence):
		s.State = Degraded
	}
	return s
}
