package gateway

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/pairing"
	"github.com/hermesgw/hermes/platforms"
)

// A Roster changes who is admitted, in one transaction, for the command line and the chat alike.
// Its errors are refusals, after which the transaction must still commit.
type Roster struct {
	Tx    *store.Tx
	Rules func() authz.Rules
	Trail *audit.Trail
	// By is who makes the change.
	By string
	// Running, if set, tells the people concerned and stops their work.
	Running *Gateway
}

func (g *Gateway) roster(tx *store.Tx, in incoming) Roster {
	return Roster{Tx: tx, Rules: g.Authorizer.Rules, Trail: g.Trail, By: in.sender(), Running: g}
}

// authorizer sees what the transaction has changed.
func (r Roster) authorizer() authz.Authorizer {
	return authz.Authorizer{Rules: r.Rules, Grants: pairing.Within(r.Tx)}
}

// Decide gives a person's role, with what the transaction has changed.
func (r Roster) Decide(g pairing.Grant) authz.Decision {
	d, _ := r.authorizer().Decide(authz.Person{Platform: g.Platform, User: g.UserID, Alias: g.Alias}) // an error fails the transaction
	return d
}

func (r Roster) record(g pairing.Grant, outcome string) {
	d, user := r.Decide(g), authz.Name(g.Platform, g.UserID)
	r.Trail.Add(r.Tx, audit.Event{Kind: audit.Access, User: user, By: r.By, Outcome: outcome, Detail: fmt.Sprintf("now %s: %s", d.Role, d.Why)})
	if r.Running != nil {
		r.Tx.OnCommit(func() {
			r.Running.Log.Info("access changed", "user", user, "change", outcome, "role", d.Role, "by", r.By)
		})
	}
}

func (r Roster) tell(g pairing.Grant, text string) {
	if r.Running != nil {
		r.Running.tell(r.Tx, g.Platform, g.UserID, text)
	}
}

// Approve admits the person to whom a code, a request id or a user id belongs.
func (r Roster) Approve(platform, typed string, owner bool) (pairing.Grant, error) {
	grant, err := pairing.Approve(r.Tx, platform, typed, owner)
	if err == nil {
		r.record(grant, "admitted")
		r.tell(grant, "You have been approved. Write to me, or see /help.")
	}
	return grant, err
}

// SetOwner makes an owner of someone who is paired or listed, or a member again.
func (r Roster) SetOwner(platform, user string, owner bool) error {
	known, _ := r.authorizer().Named(platform) // an error fails the transaction
	if !slices.Contains(known, user) {
		return fmt.Errorf("%s user %s is neither paired nor on an allowlist", platform, user)
	}
	grant := pairing.GrantOf(r.Tx, platform, user)
	if grant.Owner != owner {
		grant.Owner = owner
		pairing.Admit(r.Tx, grant)
		if owner {
			r.record(grant, "promoted")
		} else {
			r.record(grant, "demoted")
		}
		r.tell(grant, fmt.Sprintf("Your role is now: %s.", r.Decide(grant).Role))
	}
	if d := r.Decide(grant); !owner && d.Role == authz.Owner {
		return fmt.Errorf("%s user %s is still an owner, by %s; change that on the gateway's machine", platform, user, d.Why)
	}
	return nil
}

// Revoke ends a person's pairing. It fails if they are admitted afterwards, so that success always means that they are out.
func (r Roster) Revoke(platform, user string) error {
	grant, paired := pairing.Revoke(r.Tx, platform, user)
	grant.Platform, grant.UserID = platform, cmp.Or(grant.UserID, user)
	d, state := r.Decide(grant), "was not paired"
	if paired {
		state = "has lost their pairing"
		r.record(grant, "revoked")
	}
	if paired && r.Running != nil && !d.Role.May(authz.UseTools) {
		r.Running.expel(r.Tx, platform, grant.UserID)
	}
	switch {
	case d.Role != authz.Stranger:
		return fmt.Errorf("%s user %s %s, but %s still admits them; change it (`hermes config show` says where it is set)", platform, user, state, d.Why)
	case !paired:
		return fmt.Errorf("%s user %s %s; `hermes pairing list` shows who is", platform, user, state)
	}
	return nil
}

// expel ends the turns, prompts, grants and other work of someone who has lost their access.
func (g *Gateway) expel(tx *store.Tx, platform, user string) {
	var conversations []string
	if l, ok := g.links[platform]; ok {
		direct := l.adapter.DirectChat(user)
		for _, known := range knownChats.Scan(tx, platform+"/") {
			if known.Chat.Group || known.Chat.ID == direct.ID {
				conversations = append(conversations, queue.Conversation(known.Chat, platforms.User{ID: user}))
			}
		}
	}
	for _, conversation := range conversations {
		g.cancelPrompt(tx, confirmationLane(conversation))
		g.stopItems(tx, queue.Items(tx, conversation)...)
		g.stopBackground(tx, conversation)
		approval.EndSession(tx, conversation)
	}
	g.Expelled(tx, platform, user, conversations)
}
