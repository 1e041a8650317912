package gateway

import (
	"strings"

	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// Stream shows an answer as it grows, in a draft that the next Say replaces. show is nil
// if streaming is off. Call stop before that Say.
func (t *Turn) Stream() (show func(soFar string), stop func()) {
	g := t.gateway
	if t.Task != nil {
		return t.streamTask(), func() {}
	}
	m := g.Settings.Manners(t.Chat.Platform)
	draft := t.newLive(m, platforms.Draft)
	if draft == nil || !m.Streaming {
		return nil, func() {}
	}
	draft.replyTo = t.letter(platforms.Outgoing{}).ReplyTo
	// After a restart, the draft that is there goes on.
	_ = g.DB.View(func(tx *store.Tx) { // without it, a second draft appears
		item, _ := queue.Head(tx, t.Conversation)
		draft.id = item.Draft
	})
	draft.posted = func(id string) {
		err := g.DB.Update(func(tx *store.Tx) { queue.Amend(tx, t.item, func(i *queue.Item) { i.Draft = id }) })
		if err != nil {
			g.Log.Warn("cannot record a draft, so the answer will not replace it", "error", err)
		}
	}
	return func(soFar string) {
		draft.set(min(typingDelay, m.EditInterval), func() markup.Text {
			text, _ := platforms.CutMedia(g.settledPart(soFar))
			if pieces := g.outbox.Split(t.Chat, markup.Parse(text), len(m.Cursor)+1); len(pieces) > 0 {
				return withCursor(pieces[0], m.Cursor)
			}
			return nil
		})
	}, draft.stop
}

func (t *Turn) streamTask() func(soFar string) {
	streamer, ok := t.gateway.sources[t.Task.Source].Source.(task.Streamer)
	if !ok {
		return nil
	}
	show := streamer.Stream(*t.Task)
	if show == nil {
		return nil
	}
	return func(soFar string) { show(t.gateway.settledPart(soFar)) }
}

// settledPart masks a growing text, and holds back its last word, which could be the start of a secret.
func (g *Gateway) settledPart(soFar string) string {
	return strings.TrimRightFunc(g.Redact(soFar), func(r rune) bool { return r > ' ' && r <= '~' })
}

func withCursor(text markup.Text, cursor string) markup.Text {
	if text[len(text)-1].Style&markup.Block != 0 {
		cursor = "\n" + cursor
	}
	return append(text, markup.Span{Text: cursor})
}
