package gateway

import (
	"context"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// maxBacklog is how many messages may wait to be sent to a chat before only owners get immediate replies.
const maxBacklog = 30

// reply answers a message at once. A press is answered where only its sender sees it.
func (g *Gateway) reply(tx *store.Tx, in incoming, text string) {
	if in.Press != nil {
		tx.OnCommit(func() { g.answerPress(in, text) })
		return
	}
	// Commands come faster than a chat takes replies, and must not bury other people's answers.
	if in.Role.May(authz.Administer) || queue.Backlog(tx, in.Chat) < maxBacklog {
		g.outbox.Post(tx, g.answerTo(in.Chat, in.From, in.ID, platforms.Outgoing{Text: markup.Plain(text)}))
	}
}

// answerTo makes out a letter in answer to a message. A bot gets no reply, which would address it in turn.
func (g *Gateway) answerTo(chat platforms.Chat, from platforms.User, messageID string, out platforms.Outgoing) queue.Letter {
	mode := g.Settings.Manners(chat.Platform).Replies
	if mode != NoReplies && !from.Bot && (chat.Group || mode == ReplyFirst || mode == ReplyAll) {
		out.ReplyTo = messageID
	}
	return queue.Letter{Chat: chat, Outgoing: out, ReplyAll: mode == ReplyAll}
}

func (g *Gateway) answerPress(in incoming, note string) {
	buttons, ok := g.links[in.Chat.Platform].adapter.(platforms.Buttons)
	if !ok {
		return
	}
	g.errands.run(func(ctx context.Context) {
		if err := buttons.AnswerPress(ctx, in.Press.ID, note); err != nil {
			g.Log.Info("cannot answer a button press", "platform", in.Chat.Platform, "error", err)
		}
	})
}

// decline refuses what an admitted person may not do. A flood of refusals goes on record once.
func (g *Gateway) decline(tx *store.Tx, in incoming, subject, why string) {
	g.reply(tx, in, why)
	if g.declined.allow(in.sender() + subject) {
		g.Trail.Add(tx, audit.Event{Kind: audit.Refusal, User: in.sender(), Conversation: in.conversation(), Subject: subject, Outcome: "refused", Detail: why})
	}
}
