package gateway

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/pairing"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	// admitButton starts the data of a card's button. The rest is the argument of /admit.
	admitButton = "admit "

	onlyNamedOwners = "Only a named owner can change who is admitted from chat. Name one with GATEWAY_OWNERS or `hermes pairing approve --owner`."
)

// askOwnersToAdmit tells the named owners about a pairing request. Until one is named, all who are
// paired are owners, and that is too much to give with one tap.
func (g *Gateway) askOwnersToAdmit(tx *store.Tx, r pairing.Request) {
	argument := admitArgument(r)
	card := platforms.Outgoing{
		Text: markup.Text{
			{Text: "A stranger on " + r.Platform + " asks for access: "},
			{Text: nameOf(platforms.User{ID: r.UserID, Name: r.UserName}), Style: markup.Code},
			{Text: ". They chose that name themselves. To admit them as a member, reply yes to this message, or send: "},
			{Text: "/admit " + argument, Style: markup.Code},
		},
		Buttons: [][]platforms.Button{{{Label: "Admit", Data: admitButton + argument}}},
	}
	for _, chat := range g.ownersChats(true) {
		g.outbox.Post(tx, queue.Letter{Chat: chat, Outgoing: card, Tag: queue.Tag{Kind: admitLetter, Subject: argument}})
	}
}

func admitArgument(r pairing.Request) string { return r.Platform + " " + r.ID }

// An admitCard is kept, by its chat and message, so that a reply can answer it.
type admitCard struct {
	Argument string    `json:"argument"`
	Sent     time.Time `json:"sent"`
}

var admitCards = store.NewTable[admitCard]("admission.cards")

func noteAdmitCard(tx *store.Tx, l queue.Letter, receipt platforms.Receipt) {
	admitCards.DeleteFunc(tx, "", func(card admitCard) bool { return time.Since(card.Sent) > 24*time.Hour })
	admitCards.Put(tx, queue.ChatKey(l.Chat)+receipt.MessageID, admitCard{Argument: l.Tag.Subject, Sent: time.Now()})
}

// asksToAdmit reports whether a chat has lately got a card whose stranger still waits.
func asksToAdmit(tx *store.Tx, chat platforms.Chat) bool {
	for _, card := range admitCards.Scan(tx, queue.ChatKey(chat)) {
		waits := func(r pairing.Request) bool { return admitArgument(r) == card.Argument }
		if lately(card.Sent) && slices.ContainsFunc(pairing.Pending(tx), waits) {
			return true
		}
	}
	return false
}

// admitByReply reports whether the message is a yes or no in reply to a card.
func (g *Gateway) admitByReply(tx *store.Tx, in incoming) bool {
	answer, isWord := parseYesOrNo(in)
	if !isWord || in.repliesTo() == "" {
		return false
	}
	card, found := admitCards.Get(tx, queue.ChatKey(in.Chat)+in.repliesTo())
	switch {
	case !found:
		return false
	case answer == approval.Once:
		g.runCommand(tx, in, "admit", card.Argument)
	default:
		g.reply(tx, in, "I have not admitted them. Their request lapses within an hour.")
	}
	return true
}

func (g *Gateway) admit(tx *store.Tx, in incoming, argument string) {
	if !in.Named() {
		g.reply(tx, in, onlyNamedOwners)
		return
	}
	waiting, wanted := pairing.Pending(tx), strings.Fields(strings.ToLower(argument))
	i := slices.IndexFunc(waiting, func(r pairing.Request) bool { return slices.Equal(wanted, []string{r.Platform, r.ID}) })
	if i < 0 {
		g.reply(tx, in, "No such request is waiting. It may have been answered, or be over an hour old; /users lists those that are.")
		return
	}
	grant, err := g.roster(tx, in).Approve(waiting[i].Platform, waiting[i].ID, false)
	if err != nil {
		g.reply(tx, in, err.Error())
		return
	}
	g.reply(tx, in, fmt.Sprintf("Admitted %s as a member.", nameOf(platforms.User{ID: grant.UserID, Name: grant.UserName})))
}
