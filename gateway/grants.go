package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms/markup"
)

// The orders that take an entry out of the operator's settings.
const (
	withdrawAllowed = "withdraw allowed"
	withdrawOutside = "withdraw outside"
)

// grantsFor lists the standing grants that a person may see and withdraw: their conversation's
// and, for an owner in private, everyone's.
func (g *Gateway) grantsFor(tx *store.Tx, in incoming) []approval.Grant {
	if in.Chat.Group || !in.Role.May(authz.Administer) {
		return approval.SessionOf(tx, in.conversation()).Grants(in.conversation())
	}
	return append(g.Settings.Always().Grants(""), approval.SessionGrants(tx)...)
}

func (g *Gateway) approvals(tx *store.Tx, in incoming, argument string) {
	grants := g.grantsFor(tx, in)
	verb, which, _ := strings.Cut(prose.OneLine(strings.ToLower(argument)), " ")
	chosen := slices.DeleteFunc(slices.Clone(grants), func(grant approval.Grant) bool { return which != "all" && which != grantID(grant) })
	switch {
	case verb == "" || verb == "list":
		g.reply(tx, in, listGrants(grants, in.conversation()))
	case verb != "withdraw" && verb != "revoke" && verb != "remove" || len(grants) == 0:
		g.reply(tx, in, "That changed nothing. /approvals lists the standing approvals, and /approvals withdraw ID ends one.")
	case len(chosen) == 0:
		g.reply(tx, in, "That changed nothing. Give one of the ids that /approvals lists, or all.")
	default:
		for _, grant := range chosen {
			g.withdraw(tx, in, grant)
		}
	}
}

// grantID names a grant whatever else is granted or withdrawn, as its place in the list would not.
func grantID(grant approval.Grant) string {
	return fmt.Sprintf("%.3x", sha256.Sum256(fmt.Appendf(nil, "%#v", grant)))
}

func listGrants(grants []approval.Grant, here string) string {
	if len(grants) == 0 {
		return "There are no standing approvals to list here."
	}
	lines := []string{"Standing approvals:"}
	for _, grant := range grants {
		where := "always"
		if grant.Conversation == here {
			where = "this session"
		} else if grant.Conversation != "" {
			where = "the session of " + grant.Conversation
		}
		lines = append(lines, fmt.Sprintf("%s  %s (%s)", grantID(grant), describeGrant(grant), where))
	}
	return strings.Join(append(lines, "/approvals withdraw ID ends one; /approvals withdraw all ends them all."), "\n")
}

func describeGrant(grant approval.Grant) string {
	entry, _ := shell.Visible(grant.Entry)
	entry = markup.Shorten(strings.ReplaceAll(entry, "\n", " ⏎ "), 400)
	switch {
	case grant.YOLO:
		return "YOLO mode"
	case grant.Outside:
		return entry + ", outside the sandbox"
	}
	return entry
}

// withdraw ends a session's grant at once. One in the settings needs a write to their file, which has to wait for this commit.
func (g *Gateway) withdraw(tx *store.Tx, in incoming, grant approval.Grant) {
	if grant.Conversation != "" {
		approval.Withdraw(tx, grant)
		g.reply(tx, in, g.withdrawn(tx, in.sender(), grant))
		return
	}
	item := queue.Item{Kind: queue.Order, Name: withdrawAllowed, Text: grant.Entry, Chat: in.Chat, From: in.From, Apart: true}
	if grant.Outside {
		item.Name = withdrawOutside
	}
	g.push(tx, item)
}

func (t *Turn) withdraw(ctx context.Context) error {
	g, grant := t.gateway, approval.Grant{Entry: t.Text, Outside: t.Order == withdrawOutside}
	if err := g.Settings.Withdraw(grant); err != nil {
		return t.finishWith(ctx, "I could not withdraw that: "+err.Error())
	}
	return g.DB.Persist(ctx, func(tx *store.Tx) {
		t.Finish(tx, markup.Plain(g.withdrawn(tx, authz.Name(t.Chat.Platform, t.From.ID), grant)))
	})
}

// withdrawn puts a grant's end on record, and gives the words for it.
func (g *Gateway) withdrawn(tx *store.Tx, by string, grant approval.Grant) string {
	g.Trail.Add(tx, audit.Event{
		Kind: audit.Approval, By: by, Conversation: grant.Conversation, Subject: cmp.Or(grant.Entry, describeGrant(grant)), Outcome: "withdrawn", Unconfined: grant.Outside,
	})
	return "Withdrawn: " + describeGrant(grant)
}

func (g *Gateway) toggleYOLO(tx *store.Tx, in incoming, argument string) {
	if argument != "" { // "/yolo off" must never switch it on
		g.reply(tx, in, "/yolo takes no argument: it switches the mode each time. /status shows whether it is on.")
		return
	}
	on := approval.ToggleYOLO(tx, in.conversation())
	outcome, text := "off", "⚠ YOLO mode OFF in this conversation: dangerous commands need approval, unless /status names another bypass."
	if on {
		outcome, text = "on", "⚡ YOLO mode ON: commands in this conversation are approved without asking. The hardline list, approvals.deny and the sandbox still hold."
	}
	g.Trail.Add(tx, audit.Event{Kind: audit.YOLO, By: in.sender(), Conversation: in.conversation(), Outcome: outcome})
	tx.OnCommit(func() {
		g.Log.Warn("YOLO mode switched", "conversation", in.conversation(), "on", on, "by", in.From.ID)
	})
	g.reply(tx, in, text)
}
