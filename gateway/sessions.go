package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	titleOrder = "title"
	// maxTitled is how many titled histories a conversation may have, its present one included.
	maxTitled = 20
	maxTitle  = 100 // characters
)

var titles = store.NewTable[string]("conversations.titles")

// asideName is where a titled history lies while it is put aside: a conversation that no
// message can reach, since queue.Conversation escapes commas. The retention treats it as any other.
func asideName(conversation, title string) string {
	return conversation + "," + url.PathEscape(strings.ToLower(title))
}

// Title is what /title has named a conversation, if anything.
func Title(tx *store.Tx, conversation string) string {
	title, _ := titles.Get(tx, conversation)
	return title
}

func readTitle(text string) string {
	title, _ := shell.Visible(prose.OneLine(text))
	return title
}

func (t *Turn) setTitle(ctx context.Context) error {
	return t.gateway.DB.Persist(ctx, func(tx *store.Tx) { t.Finish(tx, markup.Plain(retitle(tx, t.Conversation, readTitle(t.Text)))) })
}

// retitle carries out /title, and gives its answer.
func retitle(tx *store.Tx, conversation, title string) string {
	switch present := Title(tx, conversation); {
	case title == "" && present == "":
		return "This conversation has no title, so /new erases it. To keep it, give it one, as in: /title holiday plans"
	case title == "":
		return fmt.Sprintf("This conversation is “%s”. /title off takes the title away.", present)
	case strings.EqualFold(title, "off"):
		titles.Delete(tx, conversation)
		return "This conversation has no title now, so /new erases it."
	case utf8.RuneCountInString(title) > maxTitle:
		return fmt.Sprintf("A title may have %d characters at most. Choose a shorter one.", maxTitle)
	case Title(tx, asideName(conversation, title)) != "":
		return "Another conversation has that title; /sessions lists them. Choose a different one."
	case titles.Count(tx, asideName(conversation, "")) >= maxTitled:
		return fmt.Sprintf("%d conversations are put aside here, which is the limit. To erase one, /resume it, then send /title off and /new. "+
			"That discards this one too; to keep it, have an owner run `hermes sessions delete` instead.", maxTitled)
	}
	titles.Put(tx, conversation, title)
	return fmt.Sprintf("This conversation is now “%s”. /new puts it aside, and /resume brings it back.", title)
}

func (g *Gateway) listSessions(tx *store.Tx, in incoming, _ string) {
	var lines []string
	if title := Title(tx, in.conversation()); title != "" {
		lines = append(lines, "• "+title+" (this one)")
	}
	for _, title := range titles.Scan(tx, asideName(in.conversation(), "")) {
		lines = append(lines, "• "+title)
	}
	if lines == nil {
		g.reply(tx, in, "You have no titled conversations here. /title NAME keeps this one past /new.")
		return
	}
	g.reply(tx, in, "Your titled conversations here; /resume NAME brings one back:\n"+strings.Join(lines, "\n"))
}

const noSuchTitle = "No conversation of yours is put aside here under that title. /sessions lists them."

func (g *Gateway) resumeSession(tx *store.Tx, in incoming, argument string) {
	switch title := readTitle(argument); {
	case title == "":
		g.listSessions(tx, in, "")
	// A /new that still waits may be about to put it aside.
	case Title(tx, asideName(in.conversation(), title)) != "" || stateOf(tx, in.conversation()).item.Name == "new":
		g.confirm(tx, in, "resume", title)
	case strings.EqualFold(title, Title(tx, in.conversation())):
		g.reply(tx, in, "That is this conversation.")
	default:
		g.reply(tx, in, noSuchTitle)
	}
}

// reset carries out /new or, with a title for its text, /resume.
func (t *Turn) reset(ctx context.Context) error {
	return t.gateway.DB.Persist(ctx, func(tx *store.Tx) { t.Finish(tx, markup.Plain(t.gateway.swap(tx, t.Conversation, t.Text))) })
}

// swap ends a conversation's history, puts the one titled wanted, if any, in its place, and gives the answer.
func (g *Gateway) swap(tx *store.Tx, conversation, wanted string) string {
	opening, aside := "Started a new conversation.", asideName(conversation, wanted)
	if wanted != "" && Title(tx, aside) == "" {
		return noSuchTitle
	}
	fate := "The old one's history and session approvals are gone; its files are still there."
	if title := Title(tx, conversation); title != "" && g.Agent.Remembers(tx, conversation) {
		g.move(tx, conversation, asideName(conversation, title))
		fate = fmt.Sprintf("“%s” is put aside for /resume, without its session approvals.", title)
	}
	g.forget(tx, conversation)
	if wanted != "" {
		opening = fmt.Sprintf("Resumed “%s”.", Title(tx, aside))
		g.move(tx, aside, conversation)
		g.forget(tx, aside)
	}
	return opening + " " + fate
}

// move takes a history and its title elsewhere. Approvals and grants stay behind.
func (g *Gateway) move(tx *store.Tx, from, to string) {
	g.Agent.Move(tx, from, to)
	titles.Put(tx, to, Title(tx, from))
	noteUse(tx, to)
}

func (g *Gateway) forget(tx *store.Tx, conversation string) {
	g.Agent.Forget(tx, conversation)
	approval.EndSession(tx, conversation)
	titles.Delete(tx, conversation)
}

// Erase forgets a conversation, present or put aside, for the operator.
func (g *Gateway) Erase(tx *store.Tx, conversation string) error {
	switch {
	case stateOf(tx, conversation).hasItem:
		return errors.New("that conversation has a message to answer; try again once it has, or send /stop in it")
	case !g.Agent.Remembers(tx, conversation):
		return errors.New("there is no such conversation; `hermes sessions list` shows their ids")
	}
	g.forget(tx, conversation)
	place, _, isAside := strings.Cut(conversation, ",") // a title is the person's own text, which the trail does not hold
	event := audit.Event{Kind: audit.Settings, By: authz.Terminal, Conversation: place, Subject: "the history of " + place, Outcome: "erased"}
	if isAside {
		event.Detail = "one that was put aside"
	}
	g.Trail.Add(tx, event)
	return nil
}
