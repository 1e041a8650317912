package queue

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/hermesgw/hermes/internal/clock"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	maxSenders = 256
	// headroom is kept free in every piece for the label of a possible repeat.
	headroom = 64
	// longestHold is more than any platform asks for. A stored pause beyond it comes from a wrong clock.
	longestHold = 48 * time.Hour
)

// A confirmation is the last message that a chat's platform confirmed.
type confirmation struct {
	Position platforms.Position `json:"position"`
	At       time.Time          `json:"at"`
}

var (
	outbox    = store.NewTable[piece]("outbox")
	holds     = store.NewTable[time.Time]("outbox.holds")        // by chat: the end of a platform's retry_after
	confirmed = store.NewTable[confirmation]("outbox.confirmed") // by chat
)

// An Outbox delivers letters in order for each chat, at the pace that its platform allows.
type Outbox struct {
	db      *store.DB
	log     *slog.Logger
	spool   string
	watcher Watcher
	routes  map[string]route
	lanes   *Lanes

	attempts sync.Map // by chat: a chan struct{} that is closed once the attempt is recorded
}

type route struct {
	adapter platforms.Adapter
	gate    *gate
}

// NewOutbox makes an outbox, which keeps files in the folder spool. Letters to platforms
// without an adapter wait for a run that has one.
func NewOutbox(db *store.DB, spool string, log *slog.Logger, watcher Watcher, adapters ...platforms.Adapter) (*Outbox, error) {
	o := &Outbox{db: db, spool: spool, log: log, watcher: watcher, routes: map[string]route{}}
	for _, a := range adapters {
		o.routes[a.Name()] = route{a, newGate(a.Limits())}
	}
	o.lanes = NewLanes(maxSenders, o.step)
	return o, db.View(func(tx *store.Tx) {
		o.sweepSpool(tx)
		for chat, until := range holds.Scan(tx, "") {
			platform, _, _ := strings.Cut(chat, "/")
			if r, ok := o.routes[platform]; ok && clock.Running(time.Now(), until, longestHold) {
				r.gate.hold(chat, until)
			}
		}
	})
}

// Resume takes up what an earlier run left.
func (o *Outbox) Resume() error {
	var chats []string
	err := o.db.View(func(tx *store.Tx) { chats = outbox.Lists(tx) })
	for _, chat := range chats {
		o.lanes.Wake(chat)
	}
	return err
}

// Prune removes the pauses and positions that have no more use.
func (o *Outbox) Prune(tx *store.Tx) {
	holds.DeleteFunc(tx, "", func(until time.Time) bool { return until.Before(time.Now()) })
	if Unsent(tx) == 0 {
		confirmed.DeleteFunc(tx, "", func(c confirmation) bool { return time.Since(c.At) > time.Hour })
	}
}

// Close lets attempts under way finish within the grace period. The rest stays on disk.
func (o *Outbox) Close(grace time.Duration) { o.lanes.Close(grace) }

// Split cuts text into the pieces that a chat takes, each with room to spare.
func (o *Outbox) Split(c platforms.Chat, text markup.Text, room int) []markup.Text {
	r, ok := o.routes[c.Platform]
	if !ok || r.gate.limits.Text == 0 {
		return text.Split(0)
	}
	return text.Fit(r.gate.limits.Text-headroom-room, r.gate.limits.Size)
}

// Post queues a letter, in as many pieces as it needs. Its buttons go with the last.
func (o *Outbox) Post(tx *store.Tx, l Letter) {
	r, routed := o.routes[l.Chat.Platform]
	texts := o.Split(l.Chat, l.Text, 0)
	if l.File != nil {
		texts = []markup.Text{nil}
	}
	for i, text := range texts {
		p := piece{Letter: l, ID: outbox.NextID(tx), More: i < len(texts)-1}
		p.Text, p.Key = text, newKey()
		if p.More {
			p.Buttons = nil
		}
		if i > 0 {
			p.Replaces = ""
		}
		if i > 0 && !l.ReplyAll {
			p.ReplyTo = ""
		}
		// If nothing stands in its way, the piece leaves as soon as this commit ends,
		// so this commit can record the attempt too.
		if routed && l.Tag == (Tag{}) && o.lanes.Working() == 0 && r.gate.open(l.Chat) && !Pending(tx, l.Chat) {
			p.SendingIn, p.Tried = o.db.Life(), time.Now()
		}
		outbox.Put(tx, p.key(), p)
	}
	if routed {
		tx.OnCommit(func() { o.lanes.Wake(ChatKey(l.Chat)) })
	}
}

// Say queues text.
func (o *Outbox) Say(tx *store.Tx, to platforms.Chat, text markup.Text) {
	o.Post(tx, Letter{Chat: to, Outgoing: platforms.Outgoing{Text: text}})
}

// Pending reports whether anything waits to be sent to the chat.
func Pending(tx *store.Tx, c platforms.Chat) bool {
	_, found := outbox.First(tx, store.ListPrefix(ChatKey(c)))
	return found
}

// Backlog counts the pieces that wait for a chat.
func Backlog(tx *store.Tx, c platforms.Chat) int {
	return outbox.Count(tx, store.ListPrefix(ChatKey(c)))
}

// Unsent counts the pieces that wait.
func Unsent(tx *store.Tx) int { return outbox.Count(tx, "") }

// AwaitAttempt returns once no attempt to send to the chat is under way, or ctx ends.
func (o *Outbox) AwaitAttempt(ctx context.Context, c platforms.Chat) {
	if recorded, ok := o.attempts.Load(ChatKey(c)); ok {
		select {
		case <-recorded.(chan struct{}):
		case <-ctx.Done():
		}
	}
}
