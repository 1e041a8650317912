package discord

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/wire"
)

// Run makes one connection, fetches what was missed, and then passes on events until it ends.
func (a *Adapter) Run(ctx context.Context, sink platforms.Sink) error {
	a.running.Lock()
	defer a.running.Unlock()
	r := &run{Adapter: a, sink: sink, ownRoles: map[string]bool{}, awaited: map[string]bool{}}
	defer r.tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return runError(r.run(ctx))
}

// A run is the state of one connection.
type run struct {
	*Adapter
	sink  platforms.Sink
	tasks sync.WaitGroup

	gap         platforms.Gap
	connected   time.Time
	application string
	ownRoles    map[string]bool // those that Discord manages for the bot, one on each server
	awaited     map[string]bool // servers that READY named and that are yet to be described
	stirred     []channel       // those with a message in the gap, yet to be fetched
}

func (r *run) run(ctx context.Context) error {
	address, err := r.awaitTurn(ctx)
	if err != nil {
		return err
	}
	if r.gap, err = r.sink.Gap(); err != nil {
		return err
	}
	if r.gap.Since.IsZero() {
		// The cursor is saved before connecting, so no instant is left in which a crash loses a message.
		r.gap.Since = time.Now()
		r.sink.CaughtUp(r.gap.Since)
	}

	s := r.newSocket(ctx, address)
	err = s.open(ctx)
	if s.dialled.Load() {
		r.identify.spend(time.Now())
	}
	if err != nil {
		return err
	}
	r.connected = time.Now()
	r.sink.Alive()
	r.tasks.Go(func() { s.watch(ctx, r.sink.Alive) })

	early, err := r.awaitGuilds(ctx, s.events)
	if err != nil {
		return err
	}
	r.tasks.Go(func() { r.registerCommands(ctx, r.application) })
	if err := r.catchUp(ctx); err != nil {
		return fmt.Errorf("cannot fetch missed messages: %w", err)
	}
	r.caughtUp(r.connected)
	for batch := early; err == nil; {
		if err = r.handle(ctx, batch); err == nil {
			batch, err = nextBatch(ctx, s.events)
		}
	}
	return err
}

// caughtUp moves the cursor, unless a server's missed messages are still to be fetched. A
// server can stay unavailable for good, so it holds the cursor only for a while.
func (r *run) caughtUp(t time.Time) {
	const longestHold = 2 * time.Minute
	if len(r.stirred) == 0 && (len(r.awaited) == 0 || t.Sub(r.connected) > longestHold) {
		r.sink.CaughtUp(t)
	}
}

// awaitTurn gives the websocket's address, if the budget allows a connection.
func (r *run) awaitTurn(ctx context.Context) (string, error) {
	var answer struct {
		URL   string     `json:"url"`
		Limit startLimit `json:"session_start_limit"`
	}
	if err := r.call(ctx, get("/gateway/bot"), &answer); err != nil {
		return "", err
	}
	if wait := r.identify.wait(time.Now(), answer.Limit); wait > 0 {
		return "", fmt.Errorf("the bot has connected too often, with %d of Discord's %d a day left; "+
			"look for a failing network, restarts, or another program with this token: %w",
			answer.Limit.Remaining, answer.Limit.Total, &platforms.RateLimitError{RetryAfter: wait.Truncate(time.Second) + time.Second})
	}
	if r.options.Unpaced {
		return answer.URL, nil
	}
	return answer.URL, wire.Sleep(ctx, time.Until(r.identify.last.Add(identifyGap)))
}

// nextBatch waits for an event, and takes those behind it too, so that they share a commit.
func nextBatch(ctx context.Context, events <-chan event) ([]event, error) {
	select {
	case e := <-events:
		batch := []event{e}
		for range len(events) {
			batch = append(batch, <-events)
		}
		return batch, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// A delivery is what a batch of events comes to.
type delivery struct {
	messages []platforms.Message
	owed     []*pending // interactions to acknowledge
	alive    time.Time
}

// handle delivers a batch. Any error ends the run, and the next catch-up brings its messages again.
func (r *run) handle(ctx context.Context, batch []event) error {
	var d delivery
	var ended error
	for _, e := range batch {
		if ended = r.read(ctx, e, &d); ended != nil {
			break
		}
	}
	if err := r.deliver(ctx, d.messages); err != nil {
		return err
	}
	for _, p := range d.owed {
		r.tasks.Go(func() { r.acknowledge(ctx, p) })
	}
	if !d.alive.IsZero() {
		r.caughtUp(d.alive)
	}
	return ended
}

func (r *run) deliver(ctx context.Context, messages []platforms.Message) error {
	if len(messages) == 0 {
		return nil
	}
	return r.sink.Deliver(ctx, messages)
}

func (r *run) read(ctx context.Context, e event, d *delivery) error {
	switch {
	case e.err != nil:
		return e.err
	case !e.alive.IsZero():
		d.alive = e.alive
	case e.kind == "MESSAGE_CREATE":
		if m, ok := decode[message](r, e); ok && r.wanted(&m) {
			return r.readMessage(ctx, &m, d)
		}
	case e.kind == "INTERACTION_CREATE":
		if i, ok := decode[interaction](r, e); ok {
			return r.readInteraction(ctx, i, d)
		}
	case r.learn(e):
		return r.catchUpChannels(ctx)
	}
	return nil
}

func decode[T any](r *run, e event) (v T, ok bool) {
	if json.Unmarshal(e.data, &v) != nil { // the error could quote the message
		r.log.Warn("cannot read an event from Discord; an upgrade of the gateway may help", "event", e.kind)
		return v, false
	}
	return v, true
}
