package gateway

import (
	"context"
	"time"

	"github.com/hermesgw/hermes/internal/clock"
	"github.com/hermesgw/hermes/platforms"
)

const (
	reactionDelay = 500 * time.Millisecond // a faster reply needs no mark, and the typing mark goes first
	outcomeWait   = time.Minute            // for the answer to leave and the chat's pace to recover
)

// showReaction marks the turn's message until stop is called, and then with the outcome. A turn
// that was stopped or waits for a person has none, and is left unmarked.
func (t *Turn) showReaction() (stop func()) {
	g := t.gateway
	if t.item.MessageID == "" || !g.Settings.Manners(t.Chat.Platform).Reactions {
		return func() {}
	}
	running, end := context.WithCancel(g.errands.ctx)
	outcome := make(chan platforms.Reaction, 1)
	go func() {
		marked := clock.Sleep(running, reactionDelay) == nil && g.outbox.React(running, t.Chat, t.item.MessageID, platforms.Working)
		if last := <-outcome; marked || t.item.Restarts > 0 { // an earlier run may have left its mark
			ctx, cancel := context.WithTimeout(g.errands.ctx, outcomeWait)
			defer cancel()
			g.outbox.React(ctx, t.Chat, t.item.MessageID, last)
		}
	}()
	return func() {
		outcome <- t.outcome
		end()
	}
}
