package queue

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/hermesgw/hermes/internal/clock"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	// maxFailures is about a day of trying. Time would be the wrong measure: it passes while the gateway is off too.
	maxFailures = 4000
	editTries   = 3
	// noticeRepeats is how often the notice of a doubtful message is itself repeated.
	noticeRepeats = 10
)

var errTwiceUnknown = errors.New("sent twice, and the platform confirmed neither")

// step makes one attempt at a chat's first piece.
func (o *Outbox) step(ctx context.Context, chat string) time.Duration {
	var p piece
	var found bool
	err := o.db.View(func(tx *store.Tx) { p, found = outbox.First(tx, store.ListPrefix(chat)) })
	if err != nil {
		return o.stuck(chat, err)
	}
	r, routed := o.routes[p.Chat.Platform]
	if !found || !routed {
		return Idle
	}
	if wait := r.gate.chatWait(p.Chat); wait > 0 {
		return wait
	}
	if clock.Sleep(ctx, r.gate.reserve(p.Chat)) != nil {
		return Idle
	}
	if err := o.attempt(ctx, r, p); err != nil {
		return o.stuck(chat, err)
	}
	return 0
}

func (o *Outbox) stuck(chat string, err error) (rest time.Duration) {
	o.log.Error("the outbox is stuck", "chat", chat, "error", err)
	return longestPause
}

// attempt records that p is about to leave, sends it, and records what came of it.
func (o *Outbox) attempt(ctx context.Context, r route, p piece) error {
	recorded := make(chan struct{})
	o.attempts.Store(ChatKey(p.Chat), recorded)
	defer close(recorded)
	defer o.attempts.Delete(ChatKey(p.Chat))

	letter, wanted := p.Letter, true
	if p.SendingIn != o.db.Life() {
		if p.SendingIn != 0 { // an earlier run died during its attempt
			p.Unknown++
		}
		p.SendingIn = o.db.Life()
		if p.Unknown == 0 {
			p.Tried = time.Now()
		}
		err := o.db.Persist(ctx, func(tx *store.Tx) { letter, wanted = o.begin(tx, r, p) })
		if err != nil || !wanted {
			return err
		}
	}
	if p.Unknown > 0 {
		var last confirmation
		if err := o.db.View(func(tx *store.Tx) { last, _ = confirmed.Get(tx, ChatKey(p.Chat)) }); err != nil {
			return err
		}
		letter.DoubtSince, letter.DoubtAfter = p.Tried, last.Position
	}
	if p.Edited || (p.Unknown > 0 && r.mayDouble(p) && p.File == nil) {
		letter.Outgoing = letter.AsRepeat()
	}
	receipt, sendErr := send(ctx, r.adapter, letter)
	if sendErr != nil {
		o.log.Warn("a message was not delivered", "chat", ChatKey(p.Chat), "attempt", p.Failures+1, "error", sendErr)
	}
	_, limited := errors.AsType[*platforms.RateLimitError](sendErr)
	r.gate.report(p.Chat, sendErr != nil && !limited && !errors.Is(sendErr, platforms.ErrRejected))
	return o.db.Persist(ctx, func(tx *store.Tx) {
		if sendErr == nil {
			o.recordSent(tx, r, p, receipt)
		} else {
			o.recordFailure(tx, r, p, sendErr)
		}
	})
}

// mayDouble reports whether sending p again could show it twice.
func (r route) mayDouble(p piece) bool { return !r.gate.limits.Idempotent && p.Replaces == "" }

// begin gives what to send for p, unless p is withdrawn or has had its one repeat.
func (o *Outbox) begin(tx *store.Tx, r route, p piece) (letter Letter, wanted bool) {
	letter = p.Letter
	switch {
	case r.mayDouble(p) && (p.Unknown > noticeRepeats || (p.Unknown > 1 && p.Text.String() != doubtNotice)):
		o.giveUp(tx, p, errTwiceUnknown)
	case p.Tag != (Tag{}) && !o.watcher.Prepare(tx, &letter):
		remove(tx, p)
	default:
		outbox.Put(tx, p.key(), p)
		return letter, true
	}
	return letter, false
}

func (o *Outbox) recordSent(tx *store.Tx, r route, p piece, receipt platforms.Receipt) {
	remove(tx, p)
	if r.gate.limits.Idempotent && p.Replaces == "" {
		confirmed.Put(tx, ChatKey(p.Chat), confirmation{receipt.Position, time.Now()})
	}
	if p.File != nil && p.Unknown > 0 && r.mayDouble(p) {
		o.Say(tx, p.Chat, markup.Plain(platforms.RepeatLabel+p.File.Name))
	}
	if p.Tag != (Tag{}) && !p.More {
		o.watcher.Delivered(tx, p.Letter, receipt)
	}
}

// recordFailure keeps p for another attempt, turns a failed edit into a new message, or gives up.
func (o *Outbox) recordFailure(tx *store.Tx, r route, p piece, err error) {
	p.SendingIn = 0
	if errors.Is(err, platforms.ErrUnknownOutcome) {
		p.Unknown++
	}
	if !o.obeyRateLimit(tx, r, p.Chat, err) && !errors.Is(err, platforms.ErrRejected) {
		p.Failures++
	}
	hopeless := errors.Is(err, platforms.ErrRejected) || p.Failures >= maxFailures
	editFailed := p.Replaces != "" && (hopeless || p.Failures >= editTries)
	switch {
	case editFailed && p.Courtesy:
		remove(tx, p)
	case editFailed:
		p.Replaces, p.Edited, p.Unknown = "", p.Unknown > 0, min(p.Unknown, 1)
		outbox.Put(tx, p.key(), p)
	case hopeless:
		o.giveUp(tx, p, err)
	default:
		outbox.Put(tx, p.key(), p)
	}
}

// obeyRateLimit closes the chat, also for a later run, if err asks for a pause.
func (o *Outbox) obeyRateLimit(tx *store.Tx, r route, c platforms.Chat, err error) bool {
	limit, ok := errors.AsType[*platforms.RateLimitError](err)
	if !ok {
		return false
	}
	until := time.Now().Add(max(limit.RetryAfter, time.Second))
	r.gate.hold(ChatKey(c), until)
	holds.Put(tx, ChatKey(c), until)
	return true
}

// send contains an adapter's panic, which would otherwise return with the piece after each restart.
func send(ctx context.Context, a platforms.Adapter, l Letter) (receipt platforms.Receipt, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%w: panic: %v\n%s", platforms.ErrUnknownOutcome, r, debug.Stack())
		}
	}()
	if l.Replaces == "" {
		return a.Send(ctx, l.Chat, l.Outgoing)
	}
	editor, ok := a.(platforms.Editor)
	if !ok {
		return receipt, platforms.ErrRejected
	}
	return platforms.Receipt{MessageID: l.Replaces}, editor.Edit(ctx, l.Chat, l.Replaces, l.Outgoing)
}
