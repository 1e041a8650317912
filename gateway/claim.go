package gateway

import (
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/pairing"
	"github.com/hermesgw/hermes/platforms/markup"
)

// claimIn gives the claim code that a message holds, valid or not.
func claimIn(in incoming) (string, bool) {
	code, ok := pairing.ParseClaim(in.Text)
	return code, ok && in.typed() && !in.From.Bot && in.From.ID != ""
}

// claim makes an owner of whoever sends the code that setup gave, in private. It reports whether the message held that code.
func (g *Gateway) claim(tx *store.Tx, in incoming) bool {
	code, ok := claimIn(in)
	if !ok || !pairing.ValidClaim(tx, code) {
		return false
	}
	pairing.UseClaim(tx)
	queue.FirstSight(tx, in.Chat.Platform, in.Key)
	if in.Chat.Group {
		g.decline(tx, in, "claim code", "Everyone here can read that code, so it is now void. Get another with `hermes setup --claim`, and send it to me in private.")
		return true
	}
	noteActivity(tx, in.Message)
	grant := pairing.GrantOf(tx, in.Chat.Platform, in.From.ID)
	grant.UserName, grant.Alias, grant.Owner = in.From.Name, in.From.Alias, true
	pairing.Admit(tx, grant)
	g.roster(tx, in).record(grant, "claimed")
	g.outbox.Say(tx, in.Chat, markup.Plain("You are now an owner of this gateway. Write to me, or see /help."))
	return true
}
