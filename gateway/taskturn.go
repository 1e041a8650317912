package gateway

import (
	"context"

	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
)

// refreshRoles replaces the server roles that a task's creator had at the time. If they cannot be learnt, there are none.
func (t *Turn) refreshRoles(ctx context.Context) {
	had, l := t.From.Roles, t.gateway.links[t.Chat.Platform]
	t.From.Roles = nil
	if len(had) == 0 || l == nil {
		return
	}
	if roles, ok := l.adapter.(platforms.Roles); ok {
		var err error
		if t.From.Roles, err = roles.RolesOf(ctx, t.Chat, t.From.ID); err != nil {
			t.gateway.Log.Warn("cannot look up the roles of a task's creator", "conversation", t.Conversation, "error", err)
		}
	}
}

// Conclude ends a task: its source hears the result, and its chats get what the source makes of it.
func (t *Turn) Conclude(tx *store.Tx, result task.Result, files []*platforms.File) {
	g := t.gateway
	queue.Remove(tx, t.item)
	g.Agent.Forget(tx, t.Conversation)
	markdown := g.sources[t.Task.Source].Ended(tx, *t.Task, result)
	if markdown == "" {
		for _, file := range files {
			queue.Discard(tx, t.copies[file]...)
		}
		return
	}
	if t.Task.Source == task.Background {
		t.noteAnswer(tx)
	}
	for i, chat := range t.Task.To {
		g.Tasks().Post(tx, t.Task.Source, t.Task.Ref, chat, markdown)
		for _, file := range files {
			g.postFor(tx, t.Task.Source, t.Task.Ref, chat, platforms.Outgoing{File: t.copies[file][i]})
		}
	}
}
