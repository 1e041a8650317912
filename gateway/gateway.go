// Package gateway carries messages between the platforms and the agent.
//
// To follow a message, read intake.go, which authorizes it and commits it to the inbox;
// step.go, which gives it its turn; turn.go, which commits its answer to the outbox; and
// queue/deliver.go, which sends that. Chat commands and answers to prompts skip the queue:
// they take effect in the commit that accepts them.
package gateway

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/clock"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
)

const (
	// maxTurns is how many conversations work at once. The others wait in order.
	maxTurns = 256
	// At shutdown, turns and then sends get this long to finish. What is left resumes at the next start.
	turnGrace = 3 * time.Second
	sendGrace = 2 * time.Second
)

// A Gateway is the running daemon.
type Gateway struct {
	Options
	started time.Time
	links   map[string]*link
	outbox  *queue.Outbox
	turns   *queue.Lanes
	sources map[string]source

	refused, declined, unsaved throttle
	errands                    *errands
	noticed                    sync.Map    // the owners who have had the Notice
	noNotice                   atomic.Bool // there was none to give, so nobody is kept in noticed
}

// New makes a gateway. Nothing moves until Run.
func New(o Options) (g *Gateway, err error) {
	g = &Gateway{Options: o, started: time.Now(), links: map[string]*link{}, sources: map[string]source{}, errands: newErrands()}
	for _, a := range o.Adapters {
		g.links[a.Name()] = &link{gateway: g, adapter: a}
	}
	g.turns = queue.NewLanes(maxTurns, g.step)
	g.Serve(task.Background, background{g})
	g.outbox, err = queue.NewOutbox(o.DB, o.Spool, o.Log, letters{g}, o.Adapters...)
	return g, err
}

// Run takes up what an earlier run left and serves until ctx ends, or all input has.
func (g *Gateway) Run(ctx context.Context) error {
	if err := g.resume(); err != nil {
		return err
	}
	var sweeper, wg sync.WaitGroup
	defer sweeper.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sweeper.Go(func() { g.sweepDaily(ctx) })
	for _, l := range g.links {
		wg.Go(func() { l.supervise(ctx) })
	}
	wg.Wait()
	if len(g.links) == 0 { // it serves only tasks
		<-ctx.Done()
	}
	return nil
}

// resume wakes the outbox, and each conversation that has a message or a prompt waiting.
func (g *Gateway) resume() error {
	var unfinished []string
	err := g.DB.View(func(tx *store.Tx) {
		unfinished = queue.Conversations(tx)
		for _, r := range approval.WaitingIn(tx, "") {
			unfinished = append(unfinished, r.Conversation)
		}
	})
	if err != nil {
		return err
	}
	if err := g.outbox.Resume(); err != nil {
		return err
	}
	slices.Sort(unfinished)
	for _, conversation := range slices.Compact(unfinished) {
		g.promptAgain(conversation)
		g.wake(conversation)
	}
	return nil
}

// Close finishes or parks the work under way. Call it once Run, if it was called, has returned.
func (g *Gateway) Close() {
	var wg sync.WaitGroup
	for _, s := range g.sources {
		wg.Go(func() { s.lanes.Close(turnGrace) })
	}
	g.turns.Close(turnGrace)
	wg.Wait()
	g.outbox.Close(sendGrace)
	g.errands.close()
}

// lanesOf gives the lanes in which a conversation runs.
func (g *Gateway) lanesOf(conversation string) *queue.Lanes {
	name, _, _ := strings.Cut(conversation, "/")
	if s, ok := g.sources[name]; ok {
		return s.lanes
	}
	return g.turns
}

func (g *Gateway) wake(conversation string) { g.lanesOf(conversation).Wake(conversation) }

// serves reports whether this run has the platform or source of that name. Its work waits for one that has.
func (g *Gateway) serves(name string) bool {
	_, isSource := g.sources[name]
	return isSource || g.links[name] != nil
}

// await looks at the database after each pause, until done reports true or ctx ends.
func (g *Gateway) await(ctx context.Context, pause time.Duration, done func(*store.Tx) bool) error {
	for {
		var isDone bool
		if err := g.DB.View(func(tx *store.Tx) { isDone = done(tx) }); err != nil || isDone {
			return err
		}
		if clock.Sleep(ctx, pause) != nil {
			return context.Cause(ctx)
		}
	}
}
