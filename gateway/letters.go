package gateway

import (
	"strings"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/pairing"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// The kinds of letter whose fate matters to more than their reader.
const (
	codeLetter   = "code"   // Subject is a stranger's id
	promptLetter = "prompt" // Subject is a conversation, and ID its request
	// promptStartLetter goes ahead of a prompt that is too long for one message.
	promptStartLetter = "prompt start"
	admitLetter       = "admit" // Subject is the argument of /admit
	taskLetter        = "task"  // Subject is a source and its note, as "cron/NOTE"
)

// letters is the outbox's queue.Watcher.
type letters struct {
	*Gateway
}

func (letters) Prepare(tx *store.Tx, l *queue.Letter) bool {
	if l.Tag.Kind == codeLetter {
		code := pairing.IssueCode(tx, l.Chat.Platform, l.Tag.Subject)
		l.Text = codeText(l.Chat.Platform, code)
		return code != ""
	}
	if !isPrompt(*l) {
		return true
	}
	_, waiting := promptedBy(tx, *l)
	if !waiting {
		overtaken.Delete(tx, overtakenKey(l.Chat, l.Tag.ID))
	}
	return waiting
}

func (w letters) Delivered(tx *store.Tx, l queue.Letter, receipt platforms.Receipt) {
	if l.Tag.Kind == admitLetter {
		noteAdmitCard(tx, l, receipt)
	}
	if l.Tag.Kind != promptLetter {
		return
	}
	if r, waiting := promptedBy(tx, l); waiting {
		approval.MarkShown(tx, r, l.Chat, receipt)
	} else if r, ended := overtaken.Get(tx, overtakenKey(l.Chat, l.Tag.ID)); ended {
		overtaken.Delete(tx, overtakenKey(l.Chat, l.Tag.ID))
		if !w.showOutcome(tx, r, approval.Card{Chat: l.Chat, Shown: &receipt}) && !r.In(l.Chat) {
			w.outbox.Say(tx, l.Chat, markup.Plain(outcomeLine(r)))
		}
	}
}

func (w letters) Failed(tx *store.Tx, l queue.Letter, reason error) {
	if r, waiting := promptedBy(tx, l); waiting {
		isAskers := r.In(l.Chat)
		if !isAskers {
			r = approval.DropCopy(tx, r, l.Chat)
		}
		if isAskers || !r.Reachable() {
			w.resolve(tx, r, approval.Undeliverable, incoming{})
		}
	}
	if isPrompt(l) {
		overtaken.Delete(tx, overtakenKey(l.Chat, l.Tag.ID))
	}
	name, ref, _ := strings.Cut(l.Tag.Subject, "/")
	if s, ok := w.sources[name]; ok && l.Tag.Kind == taskLetter {
		s.Undelivered(tx, ref, l.Chat, reason.Error())
	}
}

func isPrompt(l queue.Letter) bool {
	return l.Tag.Kind == promptLetter || l.Tag.Kind == promptStartLetter
}

// promptedBy gives the request that a letter asks about, if it still waits for that card.
func promptedBy(tx *store.Tx, l queue.Letter) (r approval.Request, waiting bool) {
	if !isPrompt(l) {
		return r, false
	}
	r, waiting = waitingRequest(tx, l.Tag.Subject)
	_, hasCard := r.CardIn(l.Chat)
	return r, waiting && hasCard && r.ID == l.Tag.ID
}
