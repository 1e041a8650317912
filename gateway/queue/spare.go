package queue

import (
	"context"
	"errors"
	"time"

	"github.com/hermesgw/hermes/internal/clock"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// The requests in this file are not stored and not retried. They use only what a chat's pace can spare.

const reactionPoll = 100 * time.Millisecond

// ErrBusy means that nothing was shown, and that a later try may work.
var ErrBusy = errors.New("the chat has no request to spare")

// Typing shows that a reply is coming.
func (o *Outbox) Typing(ctx context.Context, c platforms.Chat) {
	if typer, ok := o.routes[c.Platform].adapter.(platforms.Typer); ok && !o.lanes.Active(ChatKey(c)) {
		_ = o.spare(c, func() error { return typer.Typing(ctx, c) }) // nothing depends on the mark
	}
}

// React waits, until ctx ends, for the chat's letters to leave and for a request that the next
// letter will not miss. It reports whether the reaction may be showing.
func (o *Outbox) React(ctx context.Context, c platforms.Chat, messageID string, reaction platforms.Reaction) bool {
	r := o.routes[c.Platform]
	reactor, ok := r.adapter.(platforms.Reactor)
	for ; ok && ctx.Err() == nil; _ = clock.Sleep(ctx, reactionPoll) {
		if o.lanes.Active(ChatKey(c)) || !r.gate.ample(c) {
			continue
		}
		// Once it has left, it is left to arrive, so that the next cannot overtake it.
		err := o.spare(c, func() error { return reactor.React(context.WithoutCancel(ctx), c, messageID, reaction) })
		return err == nil || errors.Is(err, platforms.ErrUnknownOutcome)
	}
	return false
}

// Mention says text when nothing can or should be stored: the disk is full, or the reader is a stranger.
func (o *Outbox) Mention(ctx context.Context, c platforms.Chat, text string) {
	_, _ = o.show(ctx, c, "", platforms.Outgoing{Text: markup.Plain(text), Key: newKey()}) // there is nowhere to keep a failure
}

// Show posts as much of out's text as fits one message, or edits the message with this id, and
// gives the id. It never overtakes a letter.
func (o *Outbox) Show(ctx context.Context, c platforms.Chat, id string, out platforms.Outgoing) (string, error) {
	pieces := o.Split(c, out.Text, 0)
	if len(pieces) == 0 || o.lanes.Active(ChatKey(c)) {
		return id, ErrBusy
	}
	out.Text, out.Key = pieces[0], newKey()
	return o.show(ctx, c, id, out)
}

func (o *Outbox) show(ctx context.Context, c platforms.Chat, id string, out platforms.Outgoing) (string, error) {
	var receipt platforms.Receipt
	err := o.spare(c, func() (err error) {
		receipt, err = send(ctx, o.routes[c.Platform].adapter, Letter{Chat: c, Replaces: id, Outgoing: out})
		return err
	})
	return receipt.MessageID, err
}

func (o *Outbox) spare(c platforms.Chat, request func() error) error {
	r, ok := o.routes[c.Platform]
	if !ok || !r.gate.open(c) {
		return ErrBusy
	}
	r.gate.reserve(c)
	err := request()
	if _, limited := errors.AsType[*platforms.RateLimitError](err); limited {
		// The gate closes even if the disk refuses the record.
		_ = o.db.Update(func(tx *store.Tx) { o.obeyRateLimit(tx, r, c, err) })
		return ErrBusy
	}
	return err
}
