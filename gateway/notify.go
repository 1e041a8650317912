package gateway

import (
	"context"
	"maps"
	"slices"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// tell queues a private message to a user, in the caller's commit.
func (g *Gateway) tell(tx *store.Tx, platform, user, text string) {
	if l, ok := g.links[platform]; ok {
		g.outbox.Say(tx, l.adapter.DirectChat(user), markup.Plain(text))
	}
}

// Notify reports an event to a conversation, in the caller's commit: to the person or, with
// wake, to the model, which then gets a turn.
func (g *Gateway) Notify(tx *store.Tx, chat platforms.Chat, user platforms.User, text string, wake bool) {
	if g.links[chat.Platform] == nil {
		return
	}
	if wake {
		g.push(tx, queue.Item{Kind: queue.Talk, Chat: chat, From: user, Text: "[From the gateway, not from the person:]\n" + text})
	} else {
		g.outbox.Say(tx, chat, markup.Plain(text))
	}
}

// TellOwners sends text to every owner on every platform that works.
func (g *Gateway) TellOwners(text string) {
	if err := g.DB.Update(func(tx *store.Tx) { g.tellOwners(tx, text) }); err != nil {
		g.Log.Error("cannot notify the owners", "error", err)
	}
}

func (g *Gateway) tellOwners(tx *store.Tx, text string) {
	for _, chat := range g.ownersChats(false) {
		g.outbox.Say(tx, chat, markup.Plain(text))
	}
}

// ownersChats are the private chats of the owners, or only the named ones, on every platform that works.
func (g *Gateway) ownersChats(named bool) (chats []platforms.Chat) {
	for _, name := range slices.Sorted(maps.Keys(g.links)) {
		l := g.links[name]
		owners, err := g.Authorizer.Owners(name, named)
		if err != nil {
			g.Log.Error("cannot list the owners", "platform", name, "error", err)
		}
		if l.status().State == Failed {
			continue
		}
		for _, owner := range owners {
			chats = append(chats, l.adapter.DirectChat(owner))
		}
	}
	return chats
}

// giveNotice follows an owner's first private message of a run, whose answer does not wait for it.
func (g *Gateway) giveNotice(in incoming) {
	if g.Notice == nil || g.noNotice.Load() || !in.Role.May(authz.Administer) || in.Chat.Group {
		return
	}
	if _, told := g.noticed.LoadOrStore(in.sender(), true); told {
		return
	}
	chat := in.Chat
	g.errands.run(func(ctx context.Context) {
		if text := g.Notice(ctx); text != "" {
			_ = g.DB.Update(func(tx *store.Tx) { g.outbox.Say(tx, chat, markup.Plain(text)) }) // the log has it too
		} else {
			g.noNotice.Store(true)
			g.noticed.Clear()
		}
	})
}
