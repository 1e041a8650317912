package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// Address is a chat as the operator writes it: "chat" or "chat:thread".
func Address(c platforms.Chat) string { return strings.TrimSuffix(c.ID+":"+c.Thread, ":") }

// Send posts Markdown and files on the operator's behalf, and waits until the platform has
// them. The address is a chat's, or the id of a user who is paired or listed.
func (g *Gateway) Send(ctx context.Context, platform, address, text string, paths []string) error {
	chat, err := g.locate(platform, address)
	if err != nil {
		return err
	}
	letters := []queue.Letter{{Chat: chat, Outgoing: platforms.Outgoing{Text: markup.Parse(g.Redact(text))}}}
	for _, path := range paths {
		file, err := g.spoolPath(chat, filepath.Base(path), path)
		if err != nil {
			return fmt.Errorf("cannot send %s, so nothing was sent: %w", path, err)
		}
		letters = append(letters, queue.Letter{Chat: chat, Outgoing: platforms.Outgoing{File: file}})
	}
	began := time.Now()
	err = g.DB.Update(func(tx *store.Tx) {
		for _, l := range letters {
			g.outbox.Post(tx, l)
		}
	})
	if err != nil {
		return err
	}
	var refusal error
	err = g.await(ctx, settledCheck, func(tx *store.Tx) bool {
		if queue.Pending(tx, chat) {
			return false
		}
		refusal = failureSince(tx, chat, began)
		return true
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%s has not taken the message yet; it stays queued, and the gateway keeps trying while it runs", platform)
	}
	return cmp.Or(err, refusal)
}

func failureSince(tx *store.Tx, chat platforms.Chat, since time.Time) error {
	for _, f := range queue.Failures(tx) {
		if f.Chat == chat && f.At.After(since) {
			return errors.New(f.Reason)
		}
	}
	return nil
}

func (g *Gateway) spoolPath(chat platforms.Chat, name, path string) (*platforms.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return g.outbox.Spool(chat, name, file)
}

var errNoHome = errors.New("has no home: send /sethome in a chat there")

// locate takes an empty address for the platform's home.
func (g *Gateway) locate(platform, address string) (chat platforms.Chat, err error) {
	l, ok := g.links[platform]
	if !ok {
		return chat, fmt.Errorf("%s is not set up on this gateway; `hermes setup` adds it", platform)
	}
	if address = cmp.Or(address, g.Settings.Home(platform)); address == "" {
		return chat, fmt.Errorf("%s %w, set %s_HOME_CHANNEL, or name a chat as %[1]s:ID", platform, errNoHome, strings.ToUpper(platform))
	}
	users, err := g.Authorizer.Named(platform)
	if err != nil || slices.Contains(users, address) {
		return l.adapter.DirectChat(address), err
	}
	chat = platforms.Chat{Platform: platform}
	chat.ID, chat.Thread, _ = strings.Cut(address, ":")
	err = g.DB.View(func(tx *store.Tx) {
		// Only a chat that has been seen tells whether it is a group, which sets its pace.
		if known, ok := knownChats.First(tx, queue.ChatKey(chat)); ok {
			chat.Group = known.Chat.Group
		}
	})
	return chat, err
}

func (t *Turn) setHome(ctx context.Context) error {
	text := fmt.Sprintf("This chat is now the home on %s: hermes send --to %[1]s writes here.", t.Chat.Platform)
	if err := t.gateway.Settings.SetHome(t.Chat); err != nil {
		text = "I could not save that: " + err.Error()
	}
	return t.finishWith(ctx, text)
}
