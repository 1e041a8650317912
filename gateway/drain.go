package gateway

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
)

// Drain is Run for one source, without listening to any platform. It returns once the source's
// tasks have ended and the outbox is empty, for which it waits as long as patience.
func (g *Gateway) Drain(ctx context.Context, source string, patience time.Duration) error {
	const pause = 50 * time.Millisecond
	lanes := func(tx *store.Tx) []string {
		return slices.DeleteFunc(queue.Conversations(tx), func(name string) bool { return !strings.HasPrefix(name, source+"/") })
	}
	var unfinished []string
	if err := errors.Join(g.DB.View(func(tx *store.Tx) { unfinished = lanes(tx) }), g.outbox.Resume()); err != nil {
		return err
	}
	for _, lane := range unfinished {
		g.wake(lane)
	}
	if err := g.await(ctx, pause, func(tx *store.Tx) bool { return len(lanes(tx)) == 0 }); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("some messages are not through yet; they stay queued for the next run"))
	defer cancel()
	return g.await(ctx, pause, func(tx *store.Tx) bool { return queue.Unsent(tx) == 0 })
}
