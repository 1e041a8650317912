package terminal

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/hermesgw/hermes/platforms"
)

// chat is what the adapters share.
type chat struct {
	id string

	clock sync.Mutex
	seq   int64
}

// Name implements platforms.Adapter.
func (*chat) Name() string { return Name }

// Limits implements platforms.Adapter.
func (*chat) Limits() platforms.Limits { return platforms.Limits{Transient: true} }

// DirectChat implements platforms.Adapter.
func (c *chat) DirectChat(string) platforms.Chat { return Chat(c.id) }

// Chat is the chat of an adapter whose Options.Chat is id.
func Chat(id string) platforms.Chat { return platforms.Chat{Platform: Name, ID: cmp.Or(id, Name)} }

// receipt counts by the clock, so that ids and positions also grow from one run to the next.
func (c *chat) receipt() platforms.Receipt {
	c.clock.Lock()
	defer c.clock.Unlock()
	c.seq = max(c.seq+1, time.Now().UnixNano())
	return platforms.Receipt{MessageID: strconv.FormatInt(c.seq, 10), Position: platforms.Position{Seq: c.seq}}
}

func (c *chat) message(text string) platforms.Message {
	r := c.receipt()
	return platforms.Message{Key: r.MessageID, Chat: Chat(c.id), From: platforms.User{ID: Name}, Position: r.Position, Text: text}
}

// stopWork ends the turns under way, which would otherwise go on unasked at the next start.
// A waiting approval stays.
func (c *chat) stopWork(ctx context.Context, sink platforms.Sink, state func() State) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopWait)
	defer cancel()
	stoppedAt := 0
	for s := state(); s.working() && ctx.Err() == nil; s = state() {
		if s.Unanswered != stoppedAt {
			stoppedAt = s.Unanswered
			if err := sink.Deliver(ctx, []platforms.Message{c.message("/stop")}); err != nil {
				return err
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
	_ = sink.Settled(ctx, Chat(c.id)) // what is not printed now is printed at the next start
	return nil
}
