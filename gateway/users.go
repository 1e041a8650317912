package gateway

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/budget"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/pairing"
	"github.com/hermesgw/hermes/platforms"
)

const usersUsage = "/users promote PLATFORM:ID makes an owner; demote and revoke work the same way."

func (g *Gateway) users(tx *store.Tx, in incoming, argument string) {
	words := strings.Fields(strings.Replace(argument, ":", " ", 1))
	switch {
	case in.Chat.Group:
		g.reply(tx, in, "Send /users to me in private, since it names other people.")
	case len(words) == 0 || len(words) == 1 && strings.EqualFold(words[0], "list"):
		g.reply(tx, in, g.listUsers(tx, in))
	case len(words) != 3:
		g.reply(tx, in, "That changed nothing. "+usersUsage)
	case !in.Named() && in.Chat.Platform != authz.Terminal:
		g.reply(tx, in, onlyNamedOwners)
	default:
		g.reply(tx, in, g.changeUser(tx, in, strings.ToLower(words[0]), strings.ToLower(words[1]), words[2]))
	}
}

func (g *Gateway) changeUser(tx *store.Tx, in incoming, verb, platform, user string) string {
	if platform == in.Chat.Platform && (user == in.From.ID || user == in.From.Alias) && verb != "promote" {
		return "That would lock you out. Another owner can do it, or `hermes pairing revoke` on the gateway's machine."
	}
	if _, known := g.Authorizer.Rules().Platforms[platform]; !known {
		return fmt.Sprintf("There is no platform %.40q, so that changed nothing. /users lists the people as PLATFORM:ID.", platform)
	}
	roster, name := g.roster(tx, in), authz.Name(platform, user)
	var err error
	var done string
	switch verb {
	case "promote":
		err, done = roster.SetOwner(platform, user, true), name+" is now an owner, until you demote or revoke them here."
	case "demote":
		err, done = roster.SetOwner(platform, user, false), name+" is now a member."
	case "revoke":
		err, done = roster.Revoke(platform, user), "Revoked "+name+". Their prompts, jobs and running commands have been stopped."
	default:
		return "That changed nothing. " + usersUsage
	}
	if err != nil {
		return err.Error()
	}
	return done
}

func (g *Gateway) listUsers(tx *store.Tx, in incoming) string {
	const most = 200
	roster := g.roster(tx, in)
	var lines []string
	for _, platform := range slices.Sorted(maps.Keys(g.Authorizer.Rules().Platforms)) {
		known, _ := roster.authorizer().Named(platform) // an error fails the transaction
		for _, user := range known {
			if grant := pairing.GrantOf(tx, platform, user); g.links[platform] != nil || grant.UserName != "" {
				lines = append(lines, g.describeUser(tx, grant, roster.Decide(grant)))
			}
		}
	}
	if n := len(lines); n > most {
		lines = append(lines[:most], fmt.Sprintf("… and %d more; `hermes pairing list` shows all who are paired.", n-most))
	}
	for _, r := range pairing.Pending(tx) {
		lines = append(lines, fmt.Sprintf("Waiting: %s; /admit %s", nameOf(platforms.User{ID: r.UserID, Name: r.UserName}), admitArgument(r)))
	}
	return strings.Join(append(lines, usersUsage), "\n")
}

func (g *Gateway) describeUser(tx *store.Tx, grant pairing.Grant, d authz.Decision) string {
	name := authz.Name(grant.Platform, grant.UserID)
	line := fmt.Sprintf("%s: %s (%s)", nameOf(platforms.User{ID: name, Name: grant.UserName}), d.Role, d.Why)
	if used, limit := g.Budgets.Tokens(tx, budget.Account{Name: name, Role: d.Role}); limit > 0 {
		line += fmt.Sprintf(", %d of %d tokens today", used, limit)
	}
	return line
}

func (g *Gateway) whoami(tx *store.Tx, in incoming, _ string) {
	text := fmt.Sprintf("You are %s on %s. Role: %s (%s).", nameOf(in.From), in.Chat.Platform, in.Role, in.Why)
	switch in.Role {
	case authz.Guest:
		text += fmt.Sprintf("\nGuests have no shell or files. For those, an owner can add %s to %s_ALLOWED_USERS.", in.From.ID, strings.ToUpper(in.Chat.Platform))
	case authz.Member:
		text += fmt.Sprintf("\nMembers work in their own workspace. For more, an owner can add %s:%s to GATEWAY_OWNERS.", in.Chat.Platform, in.From.ID)
	}
	g.reply(tx, in, text)
}
