package gateway

import (
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
)

// steer queues an ordinary message, which the present turn may take in ahead of its place.
func (g *Gateway) steer(tx *store.Tx, in incoming, text string) {
	if in.Text = text; text == "" {
		g.reply(tx, in, "Give a message, as in: /steer leave the tests alone")
		return
	}
	present, _ := queue.Head(tx, in.conversation())
	g.enqueue(tx, in, queue.Item{Kind: queue.Talk, Text: withContext(in), Steers: present.ID})
}

// Steering gives what /steer has sent to this turn. take removes that from the inbox, and belongs
// in the commit that adds it to the history.
func (t *Turn) Steering(tx *store.Tx) (texts []string, take func(*store.Tx)) {
	var items []queue.Item
	for _, item := range queue.Items(tx, t.Conversation) {
		if item.Steers == t.item.ID && !item.Stopped {
			items, texts = append(items, item), append(texts, item.Text)
		}
	}
	return texts, func(tx *store.Tx) {
		for _, item := range items {
			queue.Remove(tx, item)
		}
	}
}
