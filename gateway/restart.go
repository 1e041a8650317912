package gateway

import (
	"context"
	"time"

	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/store"
)

const restartOrder = "restart"

func (g *Gateway) restart(tx *store.Tx, in incoming, _ string) {
	g.push(tx, queue.Item{Kind: queue.Order, Name: restartOrder, Chat: in.Chat, From: in.From, Apart: true})
	g.Trail.Add(tx, audit.Event{Kind: audit.Settings, By: in.sender(), Subject: "/restart", Outcome: "asked"})
}

// restart leaves its item in the inbox, so that the next run answers it and restarts no more.
func (t *Turn) restart(ctx context.Context) (rest time.Duration, err error) {
	if t.fromEarlierRun() {
		return 0, t.finishWith(ctx, "The gateway has restarted.")
	}
	if err := t.gateway.Restart(); err != nil {
		return 0, t.finishWith(ctx, "I have not restarted: "+err.Error())
	}
	return queue.Idle, nil
}
