package gateway

import (
	"cmp"
	"strings"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// prompt queues a request's cards: what would be done, whole, and only then the question and its buttons.
func (g *Gateway) prompt(tx *store.Tx, r approval.Request, asker authz.Role) {
	// In a group an owner may answer for the asker.
	always := r.Scope.Offered() && (r.Chat.Group || r.ForOwners || asker.May(authz.Administer))
	if r.Confirm != "" {
		always = asker.May(authz.Administer)
	}
	for i, c := range r.Cards() {
		ending, answers := question(r, always), buttons(r, always)
		if i == 0 && r.ForOwners && !r.Chat.Group {
			ending, answers = "I have asked the owners, who have "+duration(r.Timeout)+" to answer. /stop cancels the request.", nil
		}
		post := func(kind string, out platforms.Outgoing) {
			g.outbox.Post(tx, queue.Letter{Chat: c.Chat, Outgoing: out, Tag: queue.Tag{Kind: kind, Subject: r.Conversation, ID: r.ID}})
		}
		card, ahead := g.card(r, c.Chat, ending)
		if ahead != nil {
			post(promptStartLetter, platforms.Outgoing{Text: ahead})
		}
		post(promptLetter, platforms.Outgoing{Text: card, Buttons: answers})
	}
	tx.OnCommit(func() { g.Log.Info("approval requested", "request", r.ID, "conversation", r.Conversation) })
}

// promptAgain repeats a waiting prompt whose platform has lost it in a restart.
func (g *Gateway) promptAgain(conversation string) {
	var r approval.Request
	err := g.DB.View(func(tx *store.Tx) { r, _ = approval.RequestOf(tx, conversation) })
	waiting := r.Shown != nil && r.Outcome == approval.Waiting && r.Lapsed() == approval.Waiting
	if l := g.links[r.Chat.Platform]; waiting && l != nil && l.adapter.Limits().Transient {
		asker, _ := g.decide(r.Chat, r.Asker) // on an error the prompt offers the least
		err = g.DB.Update(func(tx *store.Tx) { g.prompt(tx, r, asker.Role) })
	}
	if err != nil {
		g.Log.Warn("cannot show a waiting prompt again", "conversation", conversation, "error", err)
	}
}

func waitingRequest(tx *store.Tx, conversation string) (approval.Request, bool) {
	r, found := approval.RequestOf(tx, conversation)
	return r, found && r.Outcome == approval.Waiting
}

// expire ends a conversation's request if its deadline has passed.
func (g *Gateway) expire(tx *store.Tx, conversation string) {
	if r, waiting := waitingRequest(tx, conversation); waiting && r.Lapsed() != approval.Waiting {
		g.resolve(tx, r, r.Lapsed(), incoming{})
	}
}

// cancelPrompt withdraws a conversation's request, and reports whether one was waiting.
func (g *Gateway) cancelPrompt(tx *store.Tx, conversation string) bool {
	r, waiting := waitingRequest(tx, conversation)
	if waiting {
		g.resolve(tx, r, approval.Cancelled, incoming{})
	}
	return waiting
}

// resolve ends a request, says so, and wakes its turn. by is the answer, or zero if there was none.
func (g *Gateway) resolve(tx *store.Tx, r approval.Request, outcome approval.Outcome, by incoming) approval.Request {
	r.ByOn = by.Chat.Platform
	r = approval.Resolve(tx, r, outcome, by.From)
	g.announce(tx, r)
	noteVanished(tx, r, by.Chat)
	g.Trail.Add(tx, audit.Event{
		Kind: audit.Approval, User: authz.Name(r.Chat.Platform, r.Asker.ID), By: r.Approver(), Conversation: r.Conversation,
		Subject: cmp.Or(r.Command, r.Writes, r.Change, "/"+r.Confirm), Outcome: string(outcome), Detail: strings.Join(r.Reasons, "; "),
		Request: r.ID, Dir: r.Dir, Home: r.Home, Unconfined: r.Unconfined,
	})
	if r.Confirm != "" {
		g.concludeConfirmation(tx, r)
	}
	tx.OnCommit(func() {
		g.Log.Info("approval ended", "request", r.ID, "conversation", r.Conversation, "outcome", outcome, "by", r.Approver(), "unconfined", r.Unconfined)
		g.turns.Wake(r.Conversation)
	})
	return r
}

// announce puts the outcome on every card. The asker gets a message of its own too, unless
// their card shows it and the work that follows speaks for itself.
func (g *Gateway) announce(tx *store.Tx, r approval.Request) {
	for i, c := range r.Cards() {
		if c.Shown == nil && r.Reachable() {
			overtaken.Put(tx, overtakenKey(c.Chat, r.ID), r)
		}
		edited := c.Shown != nil && g.showOutcome(tx, r, c)
		tell := c.Shown != nil && !edited
		if i == 0 { // the asker's
			tell = !edited || (!r.Outcome.Approved() && r.Outcome != approval.Cancelled)
		}
		if tell {
			g.outbox.Say(tx, c.Chat, markup.Plain(outcomeLine(r)))
		}
	}
}

// showOutcome puts the outcome in place of a card's buttons, and reports false if its platform cannot edit.
func (g *Gateway) showOutcome(tx *store.Tx, r approval.Request, c approval.Card) bool {
	if !g.canEdit(c.Chat.Platform) {
		return false
	}
	card, _ := g.card(r, c.Chat, outcomeLine(r))
	g.outbox.Post(tx, queue.Letter{Chat: c.Chat, Replaces: c.Shown.MessageID, Courtesy: true, Outgoing: platforms.Outgoing{Text: card}})
	return true
}

// An overtaken card was on its way when its request ended. It gets the outcome once it has arrived.
var overtaken = store.NewTable[approval.Request]("prompts.overtaken")

func overtakenKey(chat platforms.Chat, id uint64) string {
	return store.ListKey(queue.ChatKey(chat), id)
}
