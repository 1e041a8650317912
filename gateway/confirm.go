package gateway

import (
	"context"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

// consequences say why a chat command asks first.
var consequences = map[string]string{
	"new":        "discards this conversation's history and session approvals, and stops its work.",
	"undo":       "discards the last exchange. It undoes no command and no edit.",
	"reload-mcp": "restarts the MCP servers. If their tools change, the provider's prompt cache is lost.",
}

// confirmationLane names the place of a conversation's confirmation, which waits beside its turn and not behind it.
func confirmationLane(conversation string) string { return conversation + "!" }

// confirmed carries a command out once its sender has confirmed it, or at once if there is nothing to lose.
func confirmed(name string) func(*Gateway, *store.Tx, incoming, string) {
	return func(g *Gateway, tx *store.Tx, in incoming, _ string) {
		conversation := in.conversation()
		g.cancelPrompt(tx, confirmationLane(conversation))
		if !g.Settings.Confirms(name) || (name != "reload-mcp" && !g.Agent.Remembers(tx, conversation)) {
			g.enqueueConfirmed(tx, name, in.Chat, in.From)
			return
		}
		g.prompt(tx, approval.Open(tx, approval.Request{
			Act: approval.Act{Confirm: name}, Conversation: confirmationLane(conversation), Card: approval.Card{Chat: in.Chat}, Asker: in.From, Timeout: g.Settings.ConfirmTimeout(),
		}), in.Role)
		tx.OnCommit(func() { g.turns.Wake(confirmationLane(conversation)) }) // for its deadline
	}
}

func (g *Gateway) concludeConfirmation(tx *store.Tx, r approval.Request) {
	approval.Close(tx, r.Conversation)
	if r.Outcome.Approved() {
		g.enqueueConfirmed(tx, r.Confirm, r.Chat, r.Asker)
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

func (g *Gateway) enqueueConfirmed(tx *store.Tx, name string, chat platforms.Chat, from platforms.User) {
	item := queue.Item{Kind: queue.Order, Name: name, Chat: chat, From: from}
	if name == "new" {
		item.Kind = queue.Reset
		// Messages that merely arrived together with /new are still answered first.
		if g.turns.Active(item.Conversation()) {
			g.stopItems(tx, queue.Items(tx, item.Conversation())...)
		}
	}
	g.push(tx, item)
}
