package gateway

import (
	"cmp"
	"context"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// A Turn is one message that the agent is to answer.
type Turn struct {
	Conversation string
	Text         string
	// Direct says that Text is a shell command. Order names a chat command whose argument it is.
	Direct      bool
	Order       string
	Chat        platforms.Chat
	From        platforms.User
	Attachments []platforms.Attachment
	// Task is set if nobody is watching. Chat and From are then those of whoever set it up, and
	// Workspace names the conversation whose files it uses.
	Task      *task.Task
	Workspace string

	gateway  *Gateway
	item     queue.Item
	progress progress
	outcome  platforms.Reaction
	copies   map[*platforms.File][]*platforms.File // of a task's files: one for each chat
}

func (g *Gateway) newTurn(conversation string, item queue.Item) *Turn {
	t := &Turn{
		Conversation: conversation, Chat: item.Chat, From: item.From, Text: item.Text, Attachments: item.Attachments,
		Direct: item.Kind == queue.Run, Order: item.Name, Task: item.Task, gateway: g, item: item,
	}
	if t.Task == nil {
		return t
	}
	t.Direct, t.copies = t.Task.Script != "", map[*platforms.File][]*platforms.File{}
	t.Workspace = t.Task.Source + ":" + t.Task.Account
	if t.Task.User.ID != "" {
		t.Chat, t.From, t.Workspace = t.Task.Chat, t.Task.User, queue.Conversation(t.Task.Chat, t.Task.User)
	}
	return t
}

// Role is the sender's role now.
func (t *Turn) Role() (authz.Role, error) {
	if t.Task != nil && t.From.ID == "" {
		return t.Task.Role, nil
	}
	d, err := t.gateway.decide(t.Chat, t.From)
	return d.Role, err
}

// Say queues text for the sender, in place of the draft if one is showing.
func (t *Turn) Say(tx *store.Tx, text markup.Text) {
	if t.Task != nil {
		return
	}
	letter := t.letter(platforms.Outgoing{Text: text})
	if item, _ := queue.Head(tx, t.Conversation); item.Draft != "" && text.Len() > 0 {
		letter.Replaces = item.Draft
		queue.Amend(tx, item, func(i *queue.Item) { i.Draft = "" })
	}
	t.gateway.outbox.Post(tx, letter)
}

func (t *Turn) letter(out platforms.Outgoing) queue.Letter {
	return t.gateway.answerTo(t.Chat, t.From, t.item.MessageID, out)
}

// Fail notes that what the turn finishes with is not the answer that was asked for.
func (t *Turn) Fail() { t.outcome = platforms.Failed }

// Finish queues the answer and takes the message out of the inbox. A task's answer goes
// to Conclude, so for one this is a failure.
func (t *Turn) Finish(tx *store.Tx, text markup.Text) {
	if t.Task != nil {
		t.Conclude(tx, task.Result{Failure: text.String()}, nil)
		return
	}
	t.Say(tx, text)
	t.outcome = cmp.Or(t.outcome, platforms.Done)
	t.noteAnswer(tx)
	queue.Remove(tx, t.item)
}

// Prompt implements approval.Prompter.
func (t *Turn) Prompt(tx *store.Tx, r approval.Request) {
	r.Conversation, r.Chat, r.Asker = t.Conversation, t.Chat, t.From
	role, _ := t.Role() // on an error the prompt offers the least
	r.Copies = t.gateway.copiesFor(r)
	if r = approval.Open(tx, r); r.Reachable() {
		t.gateway.prompt(tx, r, role)
	} else {
		t.gateway.resolve(tx, r, approval.Undeliverable, incoming{})
	}
}

// finishWith is Finish in a commit of its own.
func (t *Turn) finishWith(ctx context.Context, text string) error {
	return t.gateway.DB.Persist(ctx, func(tx *store.Tx) { t.Finish(tx, markup.Plain(text)) })
}

func (t *Turn) fromEarlierRun() bool { return t.item.Life != t.gateway.DB.Life() }
