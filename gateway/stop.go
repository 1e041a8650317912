package gateway

import (
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
)

func (g *Gateway) stop(tx *store.Tx, in incoming, _ string) {
	asked := g.cancelPrompt(tx, confirmationLane(in.conversation()))
	if item, ok := queue.Head(tx, in.conversation()); ok && item.Kind != queue.Reset {
		g.stopItems(tx, item) // later messages keep their place
	} else if !asked && !g.stopBackground(tx, in.conversation()) {
		g.reply(tx, in, "Nothing is running.")
	}
}

// stopItems marks items from the head of one conversation, which then abandons them.
func (g *Gateway) stopItems(tx *store.Tx, items ...queue.Item) {
	if len(items) == 0 {
		return
	}
	for _, item := range items {
		queue.Amend(tx, item, func(i *queue.Item) { i.Stopped = i.Kind != queue.Reset })
	}
	conversation := items[0].Conversation()
	g.cancelPrompt(tx, conversation)
	tx.OnCommit(func() { g.lanesOf(conversation).Interrupt(conversation) })
}
