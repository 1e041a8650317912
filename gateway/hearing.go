package gateway

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
)

// A hearing is how much of a message concerns the gateway.
type hearing int

const (
	unheard hearing = iota
	// An overheard message is not for the bot, but may answer a prompt or end a loop of bots.
	overheard
	heard
)

// hear applies the platform's manners to a message, whoever sent it.
func (g *Gateway) hear(in incoming) (hearing, error) {
	m, chat := g.Settings.Manners(in.Chat.Platform), in.Chat
	listed := func(list []string) bool {
		return slices.Contains(list, chat.ID) || (chat.Thread != "" && slices.Contains(list, chat.Thread))
	}
	mentioned := in.Addressed || slices.ContainsFunc(m.MentionPatterns, func(p *regexp.Regexp) bool { return p.MatchString(in.Text) })
	name, _ := parseCommand(in)
	_, isCommand := findCommand(name)
	switch {
	case in.From.Bot && m.Bots != AllBots && (m.Bots != BotsThatMention || !mentioned):
		return unheard, nil
	case !chat.Group && m.NoDMs:
		return unheard, nil
	case !chat.Group:
		return heard, nil
	case m.NoGroups || listed(m.IgnoredChannels) || (len(m.AllowedChannels) > 0 && !listed(m.AllowedChannels)):
		return unheard, nil
	case chat.Thread != "" && slices.Contains(m.IgnoredThreads, chat.Thread):
		return unheard, nil
	case !m.RequireMention || mentioned || listed(m.FreeChannels) || in.Press != nil:
		return heard, nil
	case isCommand && strings.HasPrefix(strings.TrimSpace(in.Text), "/"): // "!" is other bots' prefix too
		return heard, nil
	}

	return g.overhear(in, m.FollowThreads)
}

// overhear judges a group's message that does not address the bot.
func (g *Gateway) overhear(in incoming, followThreads bool) (h hearing, err error) {
	err = g.DB.View(func(tx *store.Tx) {
		_, joined := knownChats.Get(tx, threadKey(in.Chat))
		_, botsSpoke := botRuns.Get(tx, queue.ChatKey(in.Chat))
		_, isWord := parseYesOrNo(in)
		switch {
		case joined && in.Chat.Thread != "" && followThreads:
			h = heard
		case in.From.Bot:
			h = unheard
		case botsSpoke || (joined && isWord && len(approval.WaitingIn(tx, queue.ChatKey(in.Chat))) > 0):
			h = overheard
		}
	})
	return h, err
}
