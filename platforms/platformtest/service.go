// Package platformtest is one suite for every platform. It runs the built binary, with the
// platform's real client library, against a fake server that enforces the platform's limits.
package platformtest

import "time"

// Group stands for the service's one group, with all its threads, where a person's number is expected.
const Group = -1

// A Service is a fake platform, with people numbered from 0 to 99. Its methods are safe for
// concurrent use, and none waits for the gateway. What people send while the gateway is
// away is kept, lost or left to be fetched, as on the real platform.
type Service interface {
	// Name is the platform's id.
	Name() string
	// Connect prepares a new home, and gives the NAME=value settings that point a gateway
	// at this service with pacing off. They admit nobody, and let strangers pair.
	Connect(home string) []string
	// Connected reports whether a gateway is listening now.
	Connected() bool
	// UserID is the person's id in allowlists.
	UserID(person int) string

	// Say is a private message. A chat command is given as "/name", and sent as people on the platform would.
	Say(person int, text string)
	// SayInGroup is a message in the group, outside any thread, with or without a mention of the bot.
	SayInGroup(person int, text string, mention bool)
	// Reply answers one of the bot's messages where it stands: as a quoting reply or, if
	// the platform has none, in its thread.
	Reply(person int, to Shown, text string)
	// SendFile is a private message with a file. A MIME type of audio/ogg makes it a voice message.
	SendFile(person int, file File, caption string)
	// Press taps a button of one of the bot's messages.
	Press(person int, on Shown, label string)
	// Redeliver hands the gateway the latest message again, now or when it next connects.
	Redeliver()

	// Shown lists the bot's messages in a person's private chat or in Group, oldest first, as they read now.
	Shown(person int) []Shown
	// Notes lists the answers to a person's presses, which they alone saw.
	Notes(person int) []string
	// Pings counts the mentions in the bot's messages that notified someone.
	Pings() int
	// Downloads counts the bot's requests for people's files.
	Downloads() int

	// Drop cuts every connection.
	Drop()
	// Throttle refuses the next message that the bot posts, asking for a pause of d, or
	// as nearly that as the platform can say.
	Throttle(d time.Duration)
	// CutNextSend accepts the next message that the bot posts, and cuts the connection before confirming it.
	CutNextSend()
}

// Shown is one of the bot's messages.
type Shown struct {
	ID      string // for the service's own use
	Time    time.Time
	Text    string   // as a person reads it: formats applied, escapes undone
	Buttons []string // labels
	File    *File
	Edits   int
	// Connection numbers the connection that brought it, in the order of their opening. Only Telegram tells.
	Connection int
}

// A File is an attachment, either way.
type File struct {
	Name, MIME string
	Data       []byte
}
