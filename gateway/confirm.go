package gateway

import (
	"context"
	"slices"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

// consequences say why a chat command asks first.
var consequences = map[string]string{
	"new":        "discards this conversation's history and session approvals, and stops its work.",
	"resume":     "discards this conversation's history and session approvals, and stops its work. To keep the history, cancel and give it a /title.",
	"undo":       "discards the last exchange. It undoes no command and no edit.",
	"reload-mcp": "restarts the MCP servers. If their tools change, the provider's prompt cache is lost.",
}

// confirmationLane names the place of a conversation's confirmation, which waits beside its turn and not behind it.
func confirmationLane(conversation string) string { return conversation + "!" }

// confirmed is confirm for a command that takes no argument.
func confirmed(name string) func(*Gateway, *store.Tx, incoming, string) {
	return func(g *Gateway, tx *store.Tx, in incoming, _ string) { g.confirm(tx, in, name, "") }
}

// confirm carries a command out once its sender has confirmed it, or at once if there is nothing to lose.
func (g *Gateway) confirm(tx *store.Tx, in incoming, name, argument string) {
	conversation, act := in.conversation(), approval.Act{Confirm: name, Argument: argument}
	g.cancelPrompt(tx, confirmationLane(conversation))
	kept := resets(name) && Title(tx, conversation) != ""
	if kept || !g.Settings.Confirms(name) || (name != "reload-mcp" && !g.Agent.Remembers(tx, conversation)) {
		g.enqueueConfirmed(tx, act, in.Chat, in.From)
		return
	}
	g.prompt(tx, approval.Open(tx, approval.Request{
		Act: act, Conversation: confirmationLane(conversation), Card: approval.Card{Chat: in.Chat}, Asker: in.From, Timeout: g.Settings.ConfirmTimeout(),
	}), in.Role)
	tx.OnCommit(func() { g.turns.Wake(confirmationLane(conversation)) }) // for its deadline
}

func resets(command string) bool { return command == "new" || command == "resume" }

func (g *Gateway) concludeConfirmation(tx *store.Tx, r approval.Request) {
	approval.Close(tx, r.Conversation)
	if r.Outcome.Approved() {
		g.enqueueConfirmed(tx, r.Act, r.Chat, r.Asker)
	}
	if r.Outcome != approval.Always {
		return
	}
	tx.OnCommit(func() {
		g.errands.run(func(context.Context) {
			if err := g.Settings.StopConfirming(r.Confirm); err != nil {
				g.TellOwners("I could not save the answer \"always\", so /" + r.Confirm + " will ask again: " + err.Error())
			}
		})
	})
}

func (g *Gateway) enqueueConfirmed(tx *store.Tx, act approval.Act, chat platforms.Chat, from platforms.User) {
	item := queue.Item{Kind: queue.Order, Name: act.Confirm, Text: act.Argument, Chat: chat, From: from}
	if resets(item.Name) {
		item.Kind = queue.Reset
		// Messages that merely arrived together with /new are still answered first.
		if g.turns.Active(item.Conversation()) {
			isTitle := func(i queue.Item) bool { return i.Name == titleOrder } // which is there to save the history from this
			g.stopItems(tx, slices.DeleteFunc(queue.Items(tx, item.Conversation()), isTitle)...)
		}
	}
	g.push(tx, item)
}
