package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/pairing"
	"github.com/hermesgw/hermes/platforms"
)

const (
	// receiptWait is how long an answer waits for the receipt of a prompt that is being sent.
	receiptWait = 3 * time.Second
	// pressWait is shorter, since a press has to be acknowledged within three seconds.
	pressWait = time.Second

	diskNotice = "I cannot save your message: the gateway's disk is full or failing. It is not lost, and I will answer it once an owner has mended that."
)

// Deliver implements platforms.Sink. It authorizes messages and accepts them in one commit.
func (l *link) Deliver(ctx context.Context, messages []platforms.Message) error {
	g := l.gateway
	var batch []incoming
	for _, m := range messages {
		in, worthCommit, err := g.screen(ctx, m)
		if err != nil {
			return err
		}
		if worthCommit {
			batch = append(batch, in)
		}
	}
	if len(batch) == 0 {
		return nil
	}
	err := g.commit(batch)
	if errors.Is(err, store.ErrNotSaved) {
		for _, in := range batch {
			if in.Role != authz.Stranger && g.unsaved.allow(queue.ChatKey(in.Chat)) {
				g.errands.run(func(ctx context.Context) { g.outbox.Mention(ctx, in.Chat, diskNotice) })
			}
		}
	}
	return err
}

// screen does all that needs no write, so that a flood of strangers costs none.
func (g *Gateway) screen(ctx context.Context, m platforms.Message) (in incoming, worthCommit bool, err error) {
	in.Message = m
	if in.hearing, err = g.hear(in); err != nil || in.hearing == unheard {
		return in, false, err
	}
	if in.Decision, err = g.decide(m.Chat, m.From); err != nil {
		return in, false, err
	}
	if !in.Role.May(authz.Talk) {
		if in.hearing != overheard {
			worthCommit, err = g.screenStranger(&in)
		}
		return in, worthCommit, err
	}
	g.giveNotice(in)
	in.Text, in.Quoted = g.Redact(m.Text), g.Redact(m.Quoted)
	in.masked = in.Text != m.Text

	name, _ := parseCommand(in)
	if _, known := findCommand(name); name == "status" {
		in.setup = g.Setup(in.conversation(), in.Role, in.Chat)
	} else if !known && name != "" && in.Role.May(authz.UseTools) && g.Agent.HasSkill(name) {
		in.Text = "/skill " + strings.TrimSpace(in.Text)[1:]
	}
	if _, bare := parseYesOrNo(in); m.Press != nil {
		g.awaitReceipt(ctx, m.Chat, pressWait)
	} else if bare || name == "approve" || name == "deny" {
		g.awaitReceipt(ctx, m.Chat, receiptWait)
	}
	return in, true, nil
}

// decide gives the role that a person has in a chat.
func (g *Gateway) decide(chat platforms.Chat, user platforms.User) (authz.Decision, error) {
	p := authz.Person{Platform: chat.Platform, User: user.ID, Alias: user.Alias, Roles: user.Roles, Outsider: user.Outsider, Bot: user.Bot}
	if chat.Group {
		p.Group = chat.ID
	}
	if user.Bot {
		if err := g.DB.View(func(tx *store.Tx) { _, p.Hosted = knownChats.First(tx, queue.ChatKey(chat)) }); err != nil {
			return authz.Decision{}, err
		}
	}
	return g.Authorizer.Decide(p)
}

// awaitReceipt holds back a quick answer, which could overtake the receipt of its own prompt.
func (g *Gateway) awaitReceipt(ctx context.Context, chat platforms.Chat, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	g.outbox.AwaitAttempt(ctx, chat)
}

// commit accepts a batch. A message that breaks the commit by itself is dropped with a
// notice, since the platform would otherwise bring it back for ever.
func (g *Gateway) commit(batch []incoming) error {
	err := g.DB.Update(func(tx *store.Tx) {
		for _, in := range batch {
			g.accept(tx, in)
		}
	})
	switch {
	case err == nil || errors.Is(err, store.ErrNotSaved):
		return err
	case len(batch) == 1:
		g.Log.Error("cannot accept a message", "conversation", batch[0].conversation(), "error", err)
		return g.DB.Update(func(tx *store.Tx) {
			if batch[0].Role != authz.Stranger {
				g.reply(tx, batch[0], "I could not take that message because of an internal error, which is in the gateway's log.")
			}
		})
	}
	for i := range batch {
		if err := g.commit(batch[i : i+1]); err != nil {
			return err
		}
	}
	return nil
}

// accept lets a message through once, if its sender is admitted.
func (g *Gateway) accept(tx *store.Tx, in incoming) {
	if g.claim(tx, in) {
		return
	}
	if !in.Role.May(authz.Talk) {
		g.refuse(tx, in)
		return
	}
	if g.wasRefused(tx, in) || !queue.FirstSight(tx, in.Chat.Platform, in.Key) || g.predatesRestore(tx, in) {
		return
	}
	if in.From.Alias != "" {
		pairing.Link(tx, in.Chat.Platform, in.From.ID, in.From.Alias)
	}
	if in.Press != nil {
		g.takePress(tx, in)
	} else if noteActivity(tx, in.Message) {
		g.takeMessage(tx, in)
	}
}

func (g *Gateway) takePress(tx *store.Tx, in incoming) {
	if request, ok := strings.CutPrefix(in.Press.Data, admitButton); ok {
		g.runCommand(tx, in, "admit", request)
	} else {
		g.answerByButton(tx, in)
	}
}

// takeMessage tries a message as an answer, then as a command, and then as talk for the agent.
func (g *Gateway) takeMessage(tx *store.Tx, in incoming) {
	if g.admitByReply(tx, in) || g.answerByWord(tx, in) || in.hearing == overheard {
		return
	}
	name, argument := parseCommand(in)
	_, isClaim := claimIn(in)
	switch {
	case isClaim:
		g.reply(tx, in, "That claim code has been used, or has lapsed. `hermes setup --claim` gives a new one.")
	case in.Unreadable != "":
		g.reply(tx, in, fmt.Sprintf("I cannot read this (%s). %s", in.Unreadable, cmp.Or(in.Advice, "Please send it as text.")))
	case name != "":
		g.runCommand(tx, in, name, argument)
	case strings.TrimSpace(in.Text+in.Quoted) != "" || len(in.Attachments) > 0:
		g.enqueue(tx, in, queue.Item{Kind: queue.Talk, Text: withContext(in)})
	case in.Addressed:
		g.reply(tx, in, "I am here. Say what you need, or see /help.")
	}
}
