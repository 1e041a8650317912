package gateway

import (
	"context"
	"errors"
	"fmt"

	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/pairing"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const pairingBusy = "This bot is private, and cannot take a pairing request right now. Try again later."

// screenStranger logs a refusal, and reports whether it leads to anything that must be stored.
func (g *Gateway) screenStranger(in *incoming) (worthCommit bool, err error) {
	platform := in.Chat.Platform
	if code, ok := claimIn(*in); ok {
		if err := g.DB.View(func(tx *store.Tx) { worthCommit = pairing.ValidClaim(tx, code) }); err != nil || worthCommit {
			return worthCommit, err
		}
	}
	if in.noteworthy = g.refused.allow(in.sender()); in.noteworthy {
		g.Log.Warn("refused a sender", "platform", platform, "user", in.From.ID, "chat", in.Chat.ID,
			"reason", in.Why, "refusals_not_logged", g.refused.takeSkipped())
	}
	if in.Press != nil {
		g.answerPress(*in, notYours)
		return in.noteworthy, nil
	}
	worthCommit = in.noteworthy || g.links[platform].catchesUp.Load()
	if !g.mayPair(*in) {
		return worthCommit, nil
	}

	var refusal error
	if err := g.DB.View(func(tx *store.Tx) { refusal = pairing.MayAsk(tx, platform, in.From.ID) }); err != nil {
		return false, err
	}
	if in.noteworthy && refusal != nil && !errors.Is(refusal, pairing.ErrTooSoon) {
		chat := in.Chat
		g.errands.run(func(ctx context.Context) { g.outbox.Mention(ctx, chat, pairingBusy) })
	}
	return refusal == nil || worthCommit, nil
}

func (g *Gateway) mayPair(in incoming) bool {
	return !in.Chat.Group && !in.From.Bot && in.From.ID != "" && g.Authorizer.Rules().Platforms[in.Chat.Platform].PairStrangers
}

// refuse records a refusal, and opens a pairing request if it may. The letter gets its code
// only as it leaves, so that no code is stored.
func (g *Gateway) refuse(tx *store.Tx, in incoming) {
	if in.noteworthy {
		g.Trail.Add(tx, audit.Event{Kind: audit.Refusal, User: in.sender(), Conversation: in.conversation(), Outcome: "not admitted", Detail: in.Why})
	}
	if in.Press != nil || g.wasRefused(tx, in) {
		return
	}
	if g.links[in.Chat.Platform].catchesUp.Load() {
		refusals.Put(tx, refusalSlot(in.conversation()), refusal{in.conversation(), in.Position})
	}
	if !g.mayPair(in) {
		return
	}
	request, err := pairing.Ask(tx, in.Chat.Platform, in.From)
	if err != nil {
		return // an earlier message of the batch took the place
	}
	queue.FirstSight(tx, in.Chat.Platform, in.Key)
	g.outbox.Post(tx, queue.Letter{
		Chat: in.Chat, Tag: queue.Tag{Kind: codeLetter, Subject: in.From.ID},
		Outgoing: platforms.Outgoing{Text: markup.Plain("pairing code")},
	})
	g.askOwnersToAdmit(tx, request)
	tx.OnCommit(func() {
		g.Log.Info("a stranger asks for access; see `hermes pairing list`", "platform", in.Chat.Platform, "user", in.From.ID)
	})
}

func codeText(platform, code string) markup.Text {
	return markup.Text{
		{Text: "I do not know you yet. Your pairing code is "},
		{Text: code, Style: markup.Code},
		{Text: ", valid for one hour. Ask the owner of this bot to run:\n"},
		{Text: fmt.Sprintf("hermes pairing approve %s %s", platform, code), Style: markup.Block},
	}
}
