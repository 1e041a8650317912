package slack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
	"github.com/hermesgw/hermes/platforms/wire"
)

// searchSlack allows for a clock that is ahead of Slack's.
const searchSlack = 10 * time.Minute

// Send posts one message or file, unless an earlier attempt turns out to have done so.
func (a *Adapter) Send(ctx context.Context, to platforms.Chat, out platforms.Outgoing) (platforms.Receipt, error) {
	channel, err := a.channelOf(ctx, to.ID)
	if err != nil {
		return platforms.Receipt{}, earlyError(err)
	}
	at := place{channel, timestamp(to.Thread)}
	ts, err := a.findSent(ctx, at, out)
	if refusal(err).permanent() {
		a.log.Warn("cannot check whether a message was already posted, so it is labelled as a possible repeat", "error", err)
		out, err = out.AsRepeat(), nil
	}
	switch {
	case err != nil:
		return platforms.Receipt{}, earlyError(err)
	case ts == "" && out.File != nil:
		return a.upload(ctx, at, out)
	case ts == "":
		if ts, err = a.post(ctx, channel, out, inThread(to.Thread), marker(out.Key)); err != nil {
			a.explainAbsence(ctx, channel, err)
			return platforms.Receipt{}, err
		}
	}
	position := ts.position()
	for latest := a.latestPost.Load(); latest < position.Seq && !a.latestPost.CompareAndSwap(latest, position.Seq); {
		latest = a.latestPost.Load()
	}
	return platforms.Receipt{MessageID: string(ts), Position: position}, nil
}

// Edit replaces a message's text and buttons.
func (a *Adapter) Edit(ctx context.Context, in platforms.Chat, messageID string, out platforms.Outgoing) error {
	channel, err := a.channelOf(ctx, in.ID)
	if err != nil {
		return earlyError(err)
	}
	_, err = a.post(ctx, channel, out, slackapi.MsgOptionUpdate(messageID))
	return err
}

// AnswerPress shows an ephemeral message beside the button.
func (a *Adapter) AnswerPress(ctx context.Context, pressID, note string) error {
	parts := strings.Split(pressID, "/")
	if len(parts) != 3 {
		return fmt.Errorf("%w: %q is not the id of a press in Slack", platforms.ErrRejected, pressID)
	}
	if strings.TrimSpace(note) == "" {
		return nil // the acknowledgement has already stopped the button's spinner
	}
	channel, thread, user := parts[0], parts[1], parts[2]
	out := platforms.Outgoing{Text: markup.Plain(markup.Shorten(note, maxText/2))}
	_, err := a.post(ctx, channel, out, slackapi.MsgOptionPostEphemeral(user), inThread(thread))
	return err
}

// post makes a request with out's formats, and again without if they are refused.
func (a *Adapter) post(ctx context.Context, channel string, out platforms.Outgoing, options ...slackapi.MsgOption) (timestamp, error) {
	request := func(ctx context.Context, c *slackapi.Client) {
		_, _, _, _ = c.SendMessageContext(ctx, channel, append(content(out), options...)...)
	}
	result, err := a.call(ctx, request)
	if refusal(err).badMarkup() {
		a.log.Warn("Slack refused a message's formats; sending it plain", "error", err)
		out.Text = unstyled(out.Text)
		result, err = a.call(ctx, request)
	}
	return result.TS, sendError(err)
}

func inThread(thread string) slackapi.MsgOption {
	if thread == "" {
		return slackapi.MsgOptionCompose()
	}
	return slackapi.MsgOptionTS(thread)
}

// marker puts a key in a message's metadata. The key is also the id of its first block,
// because Slack may drop metadata with only a warning, and a file's message has none.
func marker(key string) slackapi.MsgOption {
	if key == "" {
		return slackapi.MsgOptionCompose()
	}
	return slackapi.MsgOptionMetadata(slackapi.SlackMetadata{EventType: "hermes_message", EventPayload: map[string]any{"key": key}})
}

func (m message) hasKey(key string) bool {
	return m.Metadata.Payload.Key == key || (len(m.Blocks) > 0 && m.Blocks[0].ID == key)
}

// findSent looks for the message that an attempt of unknown outcome may have posted. A recent
// attempt may be under way at Slack even now, so it is given time and looked for again.
func (a *Adapter) findSent(ctx context.Context, at place, out platforms.Outgoing) (timestamp, error) {
	if out.DoubtSince.IsZero() || out.Key == "" {
		return "", nil
	}
	rest := min(a.settle, a.settle-time.Since(out.DoubtSince))
	if ts, err := a.search(ctx, at, out); ts != "" || err != nil || rest <= 0 {
		return ts, err
	}
	if err := wire.Sleep(ctx, rest); err != nil {
		return "", err
	}
	return a.search(ctx, at, out)
}

func (a *Adapter) search(ctx context.Context, at place, out platforms.Outgoing) (timestamp, error) {
	for cursor := ""; ; {
		page, err := a.page(ctx, at, stamp(out.DoubtSince.Add(-searchSlack)), cursor)
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(page.Messages, func(m message) bool { return m.hasKey(out.Key) }); i >= 0 {
			return page.Messages[i].TS, nil
		}
		if cursor = page.Paging.Next; cursor == "" {
			return "", nil
		}
	}
}

// explainAbsence tells someone in private why their slash command got no answer. Slack offers
// the command in every channel, also where the bot cannot post.
func (a *Adapter) explainAbsence(ctx context.Context, channel string, refused error) {
	if !refusal(refused).notInvited() {
		return
	}
	user, asked := a.slashUsers.LoadAndDelete(channel)
	if !asked {
		return
	}
	notice := markup.Plain("I cannot answer in the channel where you used my slash command, because I am not in it. /invite me there, or ask me here.")
	if _, err := a.Send(ctx, a.DirectChat(user.(string)), platforms.Outgoing{Text: notice}); err != nil && !errors.Is(err, context.Canceled) {
		a.log.Info("cannot say why a slash command got no answer", "error", err)
	}
}
