package discord

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/hermesgw/hermes/platforms"
)

const (
	// nonceLife is safely less than the "few minutes" for which Discord remembers a nonce.
	nonceLife = time.Minute
	// clockSlack allows for Discord's clock being behind ours.
	clockSlack = 2 * time.Second

	maxLabel  = 80
	rowLength = 5
)

// content is a message as the API takes it. The library's own type has no nonce.
type content struct {
	Content         string                           `json:"content"`
	Components      []discordgo.ActionsRow           `json:"components"` // never nil, so that an edit removes them
	Flags           discordgo.MessageFlags           `json:"flags"`
	AllowedMentions discordgo.MessageAllowedMentions `json:"allowed_mentions"`
	Reference       *discordgo.MessageReference      `json:"message_reference,omitempty"`
	Nonce           string                           `json:"nonce,omitempty"`
	EnforceNonce    bool                             `json:"enforce_nonce,omitempty"`
}

func newContent(out platforms.Outgoing) content {
	c := content{
		Components: []discordgo.ActionsRow{},
		// A preview has Discord fetch an address that a model wrote, which could leak data.
		Flags:           discordgo.MessageFlagsSuppressEmbeds,
		AllowedMentions: discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}},
	}
	if out.File == nil {
		c.Content = render(out.Text)
	}
	for _, row := range out.Buttons {
		for i, b := range row {
			if i%rowLength == 0 {
				c.Components = append(c.Components, discordgo.ActionsRow{})
			}
			last := &c.Components[len(c.Components)-1]
			last.Components = append(last.Components,
				discordgo.Button{Label: shorten(b.Label, maxLabel), CustomID: b.Data, Style: discordgo.SecondaryButton})
		}
	}
	return c
}

// Send posts one message. The receipt names its channel too, which may not be the chat's thread.
func (a *Adapter) Send(ctx context.Context, to platforms.Chat, out platforms.Outgoing) (platforms.Receipt, error) {
	channelID, err := a.destination(ctx, to)
	if err != nil {
		return platforms.Receipt{}, unsentError(err)
	}
	id, err := a.sendOnce(ctx, channelID, out)
	if channelID == to.Thread && a.shutOut(channelID, err) {
		a.fallBack(to, err)
		channelID = to.ID
		id, err = a.sendOnce(ctx, channelID, out)
	}
	if err != nil {
		return platforms.Receipt{}, err
	}
	return platforms.Receipt{MessageID: channelID + "/" + id, Position: position(id)}, nil
}

// sendOnce posts out, unless an earlier attempt did, and gives the message's id.
func (a *Adapter) sendOnce(ctx context.Context, channelID string, out platforms.Outgoing) (string, error) {
	c := newContent(out)
	c.Nonce, c.EnforceNonce = out.Key, out.Key != ""
	// A reply cannot leave its channel, and a thread shows the message that it was made from.
	if id, here := strings.CutPrefix(out.ReplyTo, channelID+"/"); here {
		c.Reference = &discordgo.MessageReference{MessageID: id, FailIfNotExists: new(false)}
	}
	r := post("/channels/"+channelID+"/messages", &c)
	labelled := func() string { return render(out.AsRepeat().Text) }
	same := func(m message) bool {
		return (m.Content == c.Content || m.Content == labelled()) && len(m.Attachments) == 0
	}
	if out.File != nil {
		f, size, err := openUpload(out.File.Path)
		if err != nil {
			return "", err
		}
		defer f.Close()
		r.file = &discordgo.File{Name: oneLine(out.File.Name), ContentType: oneLine(out.File.MIME), Reader: f}
		// Discord may change a file's name.
		same = func(m message) bool { return len(m.Attachments) == 1 && m.Attachments[0].Size == size }
	}
	if !out.DoubtSince.IsZero() && time.Since(out.DoubtSince).Abs() > nonceLife {
		if id, err := a.findSent(ctx, channelID, out, same); id != "" || (err != nil && !refused(err)) {
			return id, unsentError(err)
		}
		// Finding nothing proves nothing: a bot that may not read the history gets an empty one.
		c.Content = labelled()
	}
	var sent struct {
		ID string `json:"id"`
	}
	err := a.call(ctx, r, &sent)
	if c.Reference != nil && refused(err) { // as without Read Message History
		out.ReplyTo = ""
		return a.sendOnce(ctx, channelID, out)
	}
	return sent.ID, sendError(err)
}

// findSent looks for a message of the bot's by what it holds, since history shows no nonce.
func (a *Adapter) findSent(ctx context.Context, channelID string, out platforms.Outgoing, same func(message) bool) (id string, err error) {
	err = history(ctx, a.call, channelID, serialAt(out.DoubtSince.Add(-clockSlack)), func(page []message) error {
		for _, m := range page {
			if position(m.ID).After(out.DoubtAfter) && m.Author.ID == a.botID && same(m) {
				id = m.ID
			}
		}
		return nil
	})
	if id != "" {
		return id, nil
	}
	return "", err
}

func openUpload(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, fmt.Errorf("%w: %w", platforms.ErrRejected, err)
	}
	if info.Size() > maxUpload {
		return nil, 0, fmt.Errorf("%w: the file is over Discord's limit of %d MiB", platforms.ErrRejected, maxUpload>>20)
	}
	f, err := os.Open(path)
	return f, info.Size(), err
}

// oneLine keeps a value inside its header, which the library does not.
func oneLine(s string) string { return strings.NewReplacer("\r", " ", "\n", " ").Replace(s) }

// Edit replaces a message's text and buttons.
func (a *Adapter) Edit(ctx context.Context, _ platforms.Chat, messageID string, out platforms.Outgoing) error {
	path, err := messagePath(messageID)
	if err != nil {
		return err
	}
	return sendError(a.call(ctx, request{method: http.MethodPatch, path: path, body: newContent(out)}, nil))
}

func messagePath(messageID string) (string, error) {
	channelID, id, _ := strings.Cut(messageID, "/")
	if !isID(channelID) || !isID(id) {
		return "", fmt.Errorf("%w: %q is not the id of a Discord message", platforms.ErrRejected, messageID)
	}
	return "/channels/" + channelID + "/messages/" + id, nil
}

// React takes the mark of work away before it sets another, since reactions add up on Discord.
func (a *Adapter) React(ctx context.Context, _ platforms.Chat, messageID string, r platforms.Reaction) error {
	path, err := messagePath(messageID)
	change := func(method string, r platforms.Reaction) error {
		emoji := [...]string{platforms.Working: "👀", platforms.Done: "✅", platforms.Failed: "❌"}[r]
		return a.call(ctx, request{method: method, path: path + "/reactions/" + url.PathEscape(emoji) + "/@me"}, nil)
	}
	if err == nil && r != platforms.Working {
		err = change(http.MethodDelete, platforms.Working)
	}
	if err == nil && r != platforms.NoReaction {
		err = change(http.MethodPut, r)
	}
	if _, limited := errors.AsType[*platforms.RateLimitError](err); limited {
		return errors.New("too many reactions") // their limit is their own, and must not close the chat
	}
	return sendError(err)
}

// Typing shows that a reply is on its way: in the channel, while the thread is yet to be made.
func (a *Adapter) Typing(ctx context.Context, in platforms.Chat) error {
	channelID, err := a.parent(ctx, in)
	if err != nil {
		return unsentError(err)
	}
	fallen, _ := a.fallen.get(in.Thread)
	if _, exists := a.channels.get(in.Thread); exists && !fallen {
		channelID = in.Thread
	}
	return sendError(a.call(ctx, post("/channels/"+channelID+"/typing", nil), nil))
}
