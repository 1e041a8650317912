package whatsapp

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/hermesgw/hermes/platforms"
)

const (
	undecryptable = "a message that could not be decrypted"
	maxAwaited    = 1000
	flushTimeout  = 2 * time.Second
)

// A receiver hands one connection's messages to the gateway.
type receiver struct {
	*connection
	sink       platforms.Sink
	me         account
	selfChat   bool
	resendWait time.Duration

	// mu is held for each delivery, so that none is under way once stop has returned.
	mu sync.Mutex
	// awaited holds the notices about undecryptable messages that may yet come again.
	awaited map[sentBy]platforms.Message
	// unmapped is the latest sender who was logged as having no phone number.
	unmapped string
}

type sentBy struct{ user, id string }

func newReceiver(c *connection, sink platforms.Sink, selfChat bool, resendWait time.Duration) *receiver {
	return &receiver{connection: c, sink: sink, me: c.account(), selfChat: selfChat, resendWait: resendWait, awaited: map[sentBy]platforms.Message{}}
}

// handle reports whether the event may be acknowledged.
func (r *receiver) handle(event any) bool {
	switch event := event.(type) {
	case *events.Message:
		return r.attempt(func() error { return r.message(event) })
	case *events.UndecryptableMessage:
		return r.attempt(func() error { return r.undecrypted(event) })
	}
	return true
}

// attempt ends the connection at the first failure. WhatsApp then sends that message and
// the later ones again, in order, on the next connection.
func (r *receiver) attempt(take func() error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return false
	}
	err := take()
	if err != nil {
		r.end(fmt.Errorf("cannot store a WhatsApp message, which will come again: %w", err))
	}
	return err == nil
}

func (r *receiver) message(event *events.Message) error {
	if !r.wanted(event.Info) {
		return nil
	}
	m, err := r.envelope(event.Info)
	if err != nil {
		return err
	}
	delete(r.awaited, sentBy{m.From.ID, event.Info.ID})
	if event.IsEdit || !r.read(event.Message, &m) {
		return nil
	}
	if strings.HasSuffix(m.Chat.ID, "@"+types.HiddenUserServer) && m.Chat.ID != r.unmapped {
		r.unmapped = m.Chat.ID
		r.log.Info("WhatsApp hides this sender's phone number, so only this id matches them in an allowlist", "user", m.From.ID)
	}
	if event.UnavailableRequestID != "" {
		// The phone's copy of what we could not decrypt. The sender's own copy may come too, by LID.
		m.Key = key(event.Info, cmp.Or(m.From.Alias, m.From.ID))
	}
	return r.sink.Deliver(r.ctx, []platforms.Message{m})
}

// wanted picks the chats that this mode is about.
func (r *receiver) wanted(info types.MessageInfo) bool {
	if info.Edit != types.EditAttributeEmpty || info.Category == "peer" {
		return false
	}
	if r.selfChat {
		elsewhere := info.DeviceSentMeta != nil && !r.me.named(info.DeviceSentMeta.DestinationJID)
		echo := info.Sender.Device == r.me.phone.Device || isOurs(info.ID)
		return r.me.is(info.Sender) && r.me.is(info.Chat) && !elsewhere && !echo
	}
	switch info.Chat.Server {
	case types.GroupServer:
		return !info.IsFromMe
	case types.DefaultUserServer, types.HiddenUserServer:
		return !info.IsFromMe && person(info.Chat) == person(info.Sender)
	}
	return false // status, broadcast lists, newsletters
}

// envelope is a message without its content.
func (r *receiver) envelope(info types.MessageInfo) (platforms.Message, error) {
	from := platforms.User{ID: r.me.phone.User, Alias: idOf(person(r.me.lid)), Name: info.PushName}
	if !r.selfChat {
		var err error
		if from, err = identify(r.ctx, r.client.Store, info); err != nil {
			return platforms.Message{}, err
		}
	}
	chat := platforms.Chat{Platform: name, ID: from.ID}
	if info.IsGroup {
		chat.ID, chat.Group = idOf(info.Chat), true
	}
	// The key has the address as it came, because more may be known of the sender by a second delivery.
	sender := idOf(person(info.Sender))
	return platforms.Message{Key: key(info, sender), Chat: chat, From: from, Position: r.wire.received(info.ID, info.Timestamp)}, nil
}

func key(info types.MessageInfo, sender string) string {
	if info.IsGroup {
		return info.Chat.User + "/" + sender + "/" + info.ID
	}
	return sender + "/" + info.ID
}

// undecrypted tells the gateway only if the message does not come again. whatsmeow has
// asked for that, and it mostly takes a moment.
func (r *receiver) undecrypted(event *events.UndecryptableMessage) error {
	if event.DecryptFailMode == events.DecryptFailHide || !r.wanted(event.Info) {
		return nil
	}
	m, err := r.envelope(event.Info)
	if err != nil {
		return err
	}
	m.Key += "/unread" // the message itself must still count as new
	if event.UnavailableType == events.UnavailableTypeViewOnce {
		m.Unreadable = "view-once message"
		return r.sink.Deliver(r.ctx, []platforms.Message{m})
	}
	r.log.Info("cannot decrypt a WhatsApp message; asked for it again", "chat", m.Chat.ID, "user", m.From.ID)
	m.Unreadable = undecryptable
	if len(r.awaited) >= maxAwaited {
		return r.sink.Deliver(r.ctx, []platforms.Message{m})
	}
	awaited := sentBy{m.From.ID, event.Info.ID}
	r.awaited[awaited] = m
	time.AfterFunc(r.resendWait, func() {
		r.attempt(func() error { return r.giveUp(r.ctx, awaited) })
	})
	return nil
}

func (r *receiver) giveUp(ctx context.Context, awaited sentBy) error {
	m, ok := r.awaited[awaited]
	if !ok {
		return nil
	}
	delete(r.awaited, awaited)
	return r.sink.Deliver(ctx, []platforms.Message{m})
}

// stop waits for a delivery under way, and reports the messages that are still missing.
func (r *receiver) stop(ctx context.Context) {
	r.end(errCut)
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	for awaited := range r.awaited {
		if err := r.giveUp(ctx, awaited); err != nil {
			r.log.Warn("cannot report an undecryptable WhatsApp message", "user", awaited.user, "error", err)
		}
	}
}
