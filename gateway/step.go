package gateway

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	// maxRestarts is how often a turn may be cut short before it is set aside as the likely cause.
	maxRestarts = 10

	stuckPause = 30 * time.Second
)

// A conversationState is what a conversation has to do next.
type conversationState struct {
	item    queue.Item
	hasItem bool
	request approval.Request
	parked  bool
}

func stateOf(tx *store.Tx, conversation string) (s conversationState) {
	s.item, s.hasItem = queue.Head(tx, conversation)
	s.request, s.parked = waitingRequest(tx, conversation)
	return s
}

// step moves a conversation on by one thing.
func (g *Gateway) step(ctx context.Context, conversation string) (rest time.Duration) {
	var s conversationState
	err := g.DB.View(func(tx *store.Tx) { s = stateOf(tx, conversation) })
	t := g.newTurn(conversation, s.item)
	switch {
	case err != nil:
	case !s.parked && (!s.hasItem || !g.serves(s.item.Chat.Platform)): // a prompt expires even so, for its copies' sake
		return queue.Idle
	case s.item.Restored:
		err = t.abandon(ctx, "the gateway was restored from a backup", restoredNotice)
	case s.item.Stopped:
		err = t.abandon(ctx, "the person stopped it", "Stopped.")
	case s.item.Kind == queue.Reset:
		err = t.reset(ctx)
	case s.item.Name == titleOrder:
		err = t.setTitle(ctx)
	case s.item.Name == "sethome":
		err = t.setHome(ctx)
	case s.item.Name == withdrawAllowed || s.item.Name == withdrawOutside:
		err = t.withdraw(ctx)
	case s.item.Name == restartOrder:
		rest, err = t.restart(ctx)
	case s.parked && s.request.Lapsed() == approval.Waiting:
		return max(time.Until(s.request.Deadline), time.Millisecond)
	case s.parked:
		err = g.DB.Persist(ctx, func(tx *store.Tx) { g.expire(tx, conversation) })
	case t.fromEarlierRun() && t.Task != nil && t.Task.Transient:
		err = t.abandon(ctx, "the gateway stopped", "The gateway stopped before it had answered.")
	case t.fromEarlierRun():
		err = t.resume(ctx, s.request.Outcome != approval.Waiting)
	default:
		err = t.run(ctx)
	}
	if err != nil && ctx.Err() == nil {
		g.Log.Error("a conversation is stuck", "conversation", conversation, "error", err)
		return stuckPause
	}
	return rest
}

// resume counts a restart against a turn, unless it was only waiting for a person.
func (t *Turn) resume(ctx context.Context, wasParked bool) error {
	g, restarts := t.gateway, t.item.Restarts
	if !wasParked {
		restarts++
	}
	if restarts >= maxRestarts {
		g.Log.Error("set a turn aside", "conversation", t.Conversation, "restarts", restarts)
		return t.abandon(ctx, "the gateway kept stopping",
			fmt.Sprintf("The gateway stopped %d times while I worked on your message, so I have set it aside. Send it again if you still need it.", restarts))
	}
	return g.DB.Persist(ctx, func(tx *store.Tx) {
		queue.Amend(tx, t.item, func(i *queue.Item) { i.Life, i.Restarts = g.DB.Life(), restarts })
	})
}

func (t *Turn) run(ctx context.Context) error {
	defer t.showReaction()()
	err := t.runAgent(ctx)
	if err == nil || ctx.Err() != nil {
		return err
	}
	t.gateway.Log.Error("a turn failed", "conversation", t.Conversation, "error", err)
	t.Fail()
	return t.abandon(ctx, "an internal error", "I could not finish because of an internal error, which is in the gateway's log. If it happens again, start afresh with /new.")
}

func (t *Turn) runAgent(ctx context.Context) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	defer t.progress.stop()
	if t.Task != nil {
		t.refreshRoles(ctx)
	} else if t.gateway.Settings.Manners(t.Chat.Platform).Typing {
		defer t.gateway.showTyping(ctx, t.Chat)()
	}
	return t.gateway.Agent.Run(ctx, t)
}

// abandon ends the turn without the agent's answer.
func (t *Turn) abandon(ctx context.Context, reason, notice string) error {
	g, said := t.gateway, ""
	if t.item.Kind == queue.Talk && len(t.Attachments) == 0 {
		said = t.Text
	}
	return g.DB.Persist(ctx, func(tx *store.Tx) {
		g.cancelPrompt(tx, t.Conversation)
		approval.Close(tx, t.Conversation)
		text := markup.Plain(notice)
		if g.Agent.Abandon(tx, t.Conversation, said, reason) {
			text = append(text, markup.Span{Text: " A command was interrupted, and may have run in part."})
		}
		t.Finish(tx, text)
	})
}
