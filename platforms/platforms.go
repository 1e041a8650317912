// Package platforms is the contract between the gateway and a chat platform.
// Each platform implements it in a folder of its own.
package platforms

import (
	"context"
	"io"
	"time"

	"github.com/hermesgw/hermes/platforms/markup"
)

// An Adapter connects one platform. It moves messages and never decides who is admitted.
type Adapter interface {
	// Name is the platform's id in settings and commands, such as "telegram".
	Name() string
	// Run receives messages until ctx ends or the link fails. The supervisor calls it
	// again after a pause, unless the error is a *FatalError. Nil means that the input has ended.
	Run(ctx context.Context, sink Sink) error
	// Send makes one attempt to post a message that fits Limits. It works whether or
	// not Run is running. See errors.go for what its errors mean.
	Send(ctx context.Context, to Chat, out Outgoing) (Receipt, error)
	// DirectChat is the chat in which to reach a user privately. It uses no network.
	DirectChat(user string) Chat
	Limits() Limits
}

// A Sink takes what an adapter receives.
type Sink interface {
	// Deliver returns nil once the messages are on disk. Only then may the adapter
	// acknowledge them. Delivering a message twice is harmless.
	Deliver(ctx context.Context, messages []Message) error
	// Alive reports proof that the link works, such as a completed poll.
	Alive()
	// Settled waits until all that was delivered from the chat has been answered or
	// waits for a person. It lets an adapter feed a script one line at a time.
	Settled(ctx context.Context, chat Chat) error

	// Gap tells an adapter whose platform does not redeliver what it may have missed.
	// It fetches that after each connection, oldest first, before any live message.
	Gap() (Gap, error)
	// CaughtUp reports that all that was sent before t has been delivered. It is cheap:
	// call it after catching up, and with each later proof of life.
	CaughtUp(t time.Time)
}

// A Gap is where and when to look for missed messages.
type Gap struct {
	// Since allows for clocks that differ. It is zero on the first run, when nothing was missed.
	Since time.Time
	// Chats are the chats and threads where admitted people have written lately, latest first.
	Chats []Chat
	// Users are those who are paired or on an allowlist.
	Users []string
}

// A Command is an entry of a platform's command menu.
type Command struct {
	Name      string // without the slash
	Arguments string // such as "[session|always]"; empty if it takes none
	Help      string
}

// Files marks an adapter that reports Message.Attachments and sends Outgoing.File.
type Files interface {
	// Download copies an attachment to w, and stops at w's first error.
	Download(ctx context.Context, a Attachment, w io.Writer) error
}

// An Editor can replace the text and buttons of a message that it sent.
type Editor interface {
	Edit(ctx context.Context, in Chat, messageID string, out Outgoing) error
}

// A Typer can show for about five seconds that a reply is on its way.
type Typer interface {
	Typing(ctx context.Context, in Chat) error
}

// A Reactor can mark a person's message with the state of its turn.
type Reactor interface {
	// React sets Working, or puts another reaction in its place.
	React(ctx context.Context, in Chat, messageID string, r Reaction) error
}

// A Reaction is shown as an emoji of the platform's choice.
type Reaction int

// The reactions.
const (
	NoReaction Reaction = iota
	Working
	Done
	Failed
)

// Buttons marks an adapter that shows Outgoing.Buttons and reports presses.
type Buttons interface {
	// AnswerPress shows a short note to the person who pressed, and to nobody else.
	AnswerPress(ctx context.Context, pressID, note string) error
}

// Roles marks an adapter that reports User.Roles.
type Roles interface {
	// RolesOf asks the platform for the roles that a person has now, where a chat is.
	RolesOf(ctx context.Context, in Chat, user string) ([]string, error)
}

// Limits are what a platform accepts. A zero field means no limit.
type Limits struct {
	Text int // in one message, as Size counts it
	// Size measures a text as the platform will, once it is rendered. Nil means markup.Text.Len.
	Size             func(markup.Text) int
	Upload, Download int64 // bytes in one file
	// Idempotent says that sends with the same Outgoing.Key post one message at most.
	Idempotent bool
	// Transient says that what was sent is gone after a restart, so that waiting prompts are sent again.
	Transient bool

	ChatInterval  time.Duration // between requests to one private chat
	GroupInterval time.Duration // between requests to one group
	Interval      time.Duration // between requests to all chats together
	Silence       time.Duration // longest time between Alive reports on a healthy link
}
