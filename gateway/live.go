package gateway

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// A live message is kept up to date by edits, with the requests that its chat can spare.
// It is a courtesy: nothing that it shows is owed to anyone.
type live struct {
	outbox   *queue.Outbox
	chat     platforms.Chat
	kind     platforms.Live
	replyTo  string
	interval time.Duration
	// posted is told the message's id once it exists.
	posted func(id string)

	showing sync.Mutex // held during a request
	id      string

	mu      sync.Mutex
	text    func() markup.Text // nil if what is showing is up to date
	timer   *time.Timer        // set while an update is due
	stopped bool
}

// set has text shown after delay, or with the update that is already due.
func (l *live) set(delay time.Duration, text func() markup.Text) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = text
	if l.timer == nil && !l.stopped {
		l.timer = time.AfterFunc(delay, l.update)
	}
}

func (l *live) update() {
	l.showing.Lock()
	defer l.showing.Unlock()
	l.mu.Lock()
	text, stopped := l.text, l.stopped
	l.text = nil
	if text == nil {
		l.timer = nil
	}
	l.mu.Unlock()
	if text == nil || stopped {
		return
	}

	ctx, cancel := context.WithTimeout(context.Background(), errandTimeout)
	defer cancel()
	id, err := l.outbox.Show(ctx, l.chat, l.id, platforms.Outgoing{Text: text(), ReplyTo: l.replyTo, Live: l.kind})
	if err == nil && l.id == "" {
		l.id = id
		if l.posted != nil {
			l.posted(id)
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case errors.Is(err, queue.ErrBusy) && l.text == nil:
		l.text = text
	case err != nil && !errors.Is(err, queue.ErrBusy):
		l.stopped = true // another try could post a second copy
	}
	if !l.stopped {
		l.timer.Reset(l.interval)
	}
}

// stop returns once no request is under way and none will follow.
func (l *live) stop() {
	l.showing.Lock()
	defer l.showing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
	if l.timer != nil {
		l.timer.Stop()
	}
}

// newLive gives nil if the turn's platform cannot edit.
func (t *Turn) newLive(m Manners, kind platforms.Live) *live {
	if t.Task != nil || !t.gateway.canEdit(t.Chat.Platform) {
		return nil
	}
	return &live{outbox: t.gateway.outbox, chat: t.Chat, kind: kind, interval: m.EditInterval}
}

func (g *Gateway) canEdit(platform string) bool {
	l, ok := g.links[platform]
	if ok {
		_, ok = l.adapter.(platforms.Editor)
	}
	return ok
}
