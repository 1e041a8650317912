package gateway

import (
	"context"
	"time"

	"github.com/hermesgw/hermes/platforms"
)

const (
	typingDelay    = 200 * time.Millisecond // a faster reply needs no typing mark
	typingInterval = 4500 * time.Millisecond
)

// showTyping keeps a typing mark up until stop is called. A mark that is on its way is left
// to arrive, since cancelling a request costs its connection.
func (g *Gateway) showTyping(ctx context.Context, chat platforms.Chat) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var show func()
	show = func() {
		if ctx.Err() == nil {
			g.errands.run(func(ctx context.Context) { g.outbox.Typing(ctx, chat) })
			time.AfterFunc(typingInterval, show)
		}
	}
	first := time.AfterFunc(typingDelay, show)
	return func() {
		first.Stop()
		cancel()
	}
}
