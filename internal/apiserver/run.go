package apiserver

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hermesgw/hermes/internal/task"
)

const keepAlive = 10 * time.Second

// A run is a turn, as its clients follow it.
type run struct {
	attempt
	key      string
	streamed bool
	clients  atomic.Int32

	mu sync.Mutex
	// text is all that has been shown, and only grows. The present model call's starts at call.
	text    strings.Builder
	call    int
	result  *task.Result
	changed chan struct{} // closed and replaced at each change
}

func newRun(a attempt, key string, streamed bool) *run {
	return &run{attempt: a, key: key, streamed: streamed, changed: make(chan struct{})}
}

func (r *run) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *run) nextCall() { r.change(func() { r.call = r.text.Len() }) }

// grow takes the present call's text so far. A new try that repeats what was shown adds nothing.
func (r *run) grow(soFar string) {
	r.change(func() {
		if !strings.HasPrefix(r.text.String()[r.call:], soFar) {
			r.show(soFar)
		}
	})
}

// show makes text the end of what is shown. That cannot be taken back, so a text that does
// not continue it starts a new paragraph.
func (r *run) show(text string) {
	shown := r.text.String()[r.call:]
	rest, continues := strings.CutPrefix(text, shown)
	if r.text.Len() > 0 && (shown == "" || !continues) {
		r.text.WriteString("\n\n")
		r.call = r.text.Len()
	}
	r.text.WriteString(rest)
}

func (r *run) finish(result task.Result) {
	r.change(func() {
		r.result = &result
		if result.Failure == "" {
			r.show(result.Text)
		}
	})
}

func (r *run) state() (text string, result *task.Result, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String(), r.result, r.changed
}

func (r *run) hasEnded() bool {
	_, result, _ := r.state()
	return result != nil
}

// wait gives the run's result. Meanwhile it passes the text to add, and keeps out alive, unless that is nil.
func (r *run) wait(ctx context.Context, out *stream, add func(delta string)) task.Result {
	quiet := time.NewTicker(keepAlive)
	defer quiet.Stop()
	for sent := 0; ; {
		text, result, changed := r.state()
		if out != nil && len(text) > sent {
			add(text[sent:])
			sent = len(text)
			quiet.Reset(keepAlive)
		}
		if result != nil {
			return *result
		}
		select {
		case <-changed:
		case <-quiet.C:
			if out != nil {
				out.write(": keepalive\n\n")
			}
		case <-ctx.Done(): // a client that is still there sees the gateway stop
			return task.Result{Failure: "The gateway is stopping. " + cutShort}
		}
	}
}
