package discord

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/hermesgw/hermes/platforms"
)

// wanted is false for the bot's own messages, and for Discord's notices of pins, joins and threads.
func (r *run) wanted(m *message) bool {
	switch m.Type {
	case discordgo.MessageTypeDefault, discordgo.MessageTypeReply,
		discordgo.MessageTypeChatInputCommand, discordgo.MessageTypeContextMenuCommand:
		return isID(m.ID) && isID(m.Author.ID) && m.Author.ID != r.botID
	}
	return false
}

func (r *run) readMessage(ctx context.Context, m *message, d *delivery) error {
	in, ok, err := r.place(ctx, m.GuildID, m.ChannelID)
	if ok {
		d.messages = append(d.messages, r.convert(m, in))
	}
	return err
}

// place gives the channel of an event. If Discord will not describe it, the event is
// dropped: it could be a thread of a channel that is to be ignored.
func (r *run) place(ctx context.Context, guildID, channelID string) (c channel, ok bool, err error) {
	if guildID == "" {
		return channel{ID: channelID, Type: discordgo.ChannelTypeDM}, true, nil
	}
	c, err = r.channel(ctx, r.insist, channelID)
	if refused(err) {
		r.log.Warn("ignoring a message in a channel that Discord will not describe", "channel", channelID, "error", err)
		return c, false, nil
	}
	return c, err == nil, err
}

// chatOf is the chat of someone who acts in a channel.
func (a *Adapter) chatOf(in channel, userID string) platforms.Chat {
	if in.Type != discordgo.ChannelTypeDM {
		return in.chat()
	}
	a.directs.put(userID, in.ID)
	return a.DirectChat(userID)
}

func (r *run) convert(m *message, in channel) platforms.Message {
	body := m.body()
	out := platforms.Message{
		Key:       m.ID,
		ID:        m.ChannelID + "/" + m.ID,
		Chat:      r.chatOf(in, m.Author.ID),
		From:      person(m.Author, m.Member),
		Position:  position(m.ID),
		Text:      readable(r.withoutLeadingMention(body.Content), body.Mentions),
		Addressed: r.addressed(m),
		Forwarded: body != m,
	}
	out.From.Bot = out.From.Bot || m.WebhookID != ""
	if m.Type == discordgo.MessageTypeReply && !out.Forwarded {
		if out.Quoted = cmp.Or(r.quoted(m), platforms.NoText); m.RepliesTo != nil {
			out.RepliesTo = m.ChannelID + "/" + m.RepliesTo.ID
		}
	}
	for _, file := range body.Attachments {
		out.Attachments = append(out.Attachments, platforms.Attachment{
			Name: file.Filename, MIME: file.MIME, Size: file.Size,
			Voice: body.Flags&discordgo.MessageFlagsIsVoiceMessage != 0,
			Ref:   strings.Join([]string{in.ID, m.ID, file.ID, file.URL}, " "),
		})
	}
	switch {
	case out.Text != "" || len(out.Attachments) > 0:
	case len(body.Stickers) > 0:
		out.Unreadable = "sticker"
	case body.Poll != nil:
		out.Unreadable = "poll"
	case out.Forwarded:
		out.Unreadable = "forwarded content"
	}
	if r.opensThread(in, m, out) {
		out.Chat.Thread = m.ID
		r.titles.put(m.ID, title(out.Text))
	}
	return out
}

// quoted is the text of the message that m replies to.
func (a *Adapter) quoted(m *message) string {
	switch {
	case m.RepliesTo == nil: // deleted, or Discord did not fetch it
		return ""
	case a.repliesToBot(m):
		return unescape(m.RepliesTo.Content)
	}
	body := m.RepliesTo.body()
	return readable(body.Content, body.Mentions)
}

func (r *run) addressed(m *message) bool {
	return r.repliesToBot(m) ||
		slices.ContainsFunc(m.Mentions, func(u user) bool { return u.ID == r.botID }) ||
		slices.ContainsFunc(m.MentionRoles, func(id string) bool { return r.ownRoles[id] })
}

func (a *Adapter) repliesToBot(m *message) bool {
	return m.Type == discordgo.MessageTypeReply && m.RepliesTo != nil && m.RepliesTo.Author.ID == a.botID
}

func (r *run) withoutLeadingMention(text string) string {
	mention, rest, closed := strings.Cut(text, ">")
	id, isMention := strings.CutPrefix(mention, "<@")
	roleID, isRole := strings.CutPrefix(id, "&")
	if closed && isMention && (strings.TrimPrefix(id, "!") == r.botID || (isRole && r.ownRoles[roleID])) {
		return strings.TrimSpace(rest)
	}
	return text
}

// readable spells mentions of people as they were typed.
func readable(text string, mentions []user) string {
	if !strings.Contains(text, "<@") {
		return text
	}
	var pairs []string
	for _, u := range mentions {
		typed := "@" + cmp.Or(u.Username, u.ID)
		pairs = append(pairs, "<@"+u.ID+">", typed, "<@!"+u.ID+">", typed)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
