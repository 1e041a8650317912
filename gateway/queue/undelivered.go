package queue

import (
	"errors"
	"fmt"
	"time"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	keptFailures = 100

	doubtNotice   = "My last message may not have reached you: the connection broke twice while I was sending it. Ask again if it is missing."
	refusalNotice = "⚠️ A message of mine is missing here, because the platform refused it. An owner can find it, and the cause, with hermes status --json."
)

// A Failure is a message that the outbox gave up on.
type Failure struct {
	Chat   platforms.Chat `json:"chat"`
	At     time.Time      `json:"at"`
	Reason string         `json:"reason"`
	Text   string         `json:"text"`
}

var failures = store.NewTable[Failure]("outbox.failures")

// Refuse gives up on a letter without trying to send it.
func (o *Outbox) Refuse(tx *store.Tx, l Letter, reason error) { o.giveUp(tx, piece{Letter: l}, reason) }

func (o *Outbox) giveUp(tx *store.Tx, p piece, reason error) {
	remove(tx, p)
	text := p.Text.String()
	if p.File != nil {
		text = "the file " + p.File.Name
	} else if text == doubtNotice || text == refusalNotice {
		return // what it stood for is listed
	}
	id := failures.NextID(tx)
	failures.Put(tx, store.ListKey("", id), Failure{Chat: p.Chat, At: time.Now(), Reason: reason.Error(), Text: text})
	if id > keptFailures {
		failures.Delete(tx, store.ListKey("", id-keptFailures))
	}
	tx.OnCommit(func() { o.log.Error("gave up on a message", "chat", ChatKey(p.Chat), "error", reason) })

	switch {
	case p.Tag != (Tag{}):
		o.watcher.Failed(tx, p.Letter, reason)
	case p.File != nil:
		o.Say(tx, p.Chat, markup.Plain(fmt.Sprintf("⚠️ I could not send %s: %v.", text, reason)))
	case errors.Is(reason, errTwiceUnknown):
		replace(tx, p, doubtNotice)
	case errors.Is(reason, platforms.ErrRejected):
		replace(tx, p, refusalNotice)
	}
}

// replace puts a notice in a piece's own place, ahead of any that followed.
func replace(tx *store.Tx, p piece, notice string) {
	out := platforms.Outgoing{Text: markup.Plain(notice), Key: newKey()}
	outbox.Put(tx, p.key(), piece{ID: p.ID, Letter: Letter{Chat: p.Chat, Outgoing: out}})
}

// Failures lists the latest messages that were given up on, oldest first.
func Failures(tx *store.Tx) []Failure {
	var all []Failure
	for _, f := range failures.Scan(tx, "") {
		all = append(all, f)
	}
	return all
}
