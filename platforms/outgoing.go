package platforms

import (
	"time"

	"github.com/hermesgw/hermes/platforms/markup"
)

// Outgoing is one message to send.
type Outgoing struct {
	Text    markup.Text `json:"text"`
	Buttons [][]Button  `json:"buttons,omitempty"` // rows
	// File is sent in place of Text.
	File *File `json:"file,omitempty"`
	// ReplyTo is the Message.ID that this is shown as a reply to. Where that cannot be, it is sent all the same.
	ReplyTo string `json:"reply_to,omitempty"`

	// Key is 20 characters of A-Z and 2-7, the same for every attempt at this message.
	Key string `json:"key,omitempty"`
	// DoubtSince is set once an attempt has had an unknown outcome. It is earlier than every such attempt.
	DoubtSince time.Time `json:"-"`
	// DoubtAfter is then the position of the chat's last confirmed message, which those attempts followed.
	DoubtAfter Position `json:"-"`
	// Live marks a text that edits will bring up to date. A platform with real edits can ignore it.
	Live Live `json:"-"`
}

// RepeatLabel goes before a message that may have been shown already. Every text has room for it.
const RepeatLabel = "(Possible repeat: you may have this already.)\n"

// AsRepeat is the message with RepeatLabel before its text, once.
func (o Outgoing) AsRepeat() Outgoing {
	if len(o.Text) == 0 || o.Text[0].Text != RepeatLabel {
		o.Text = append(markup.Plain(RepeatLabel), o.Text...)
	}
	return o
}

// Live says how a message will change. The zero value is a finished message.
type Live int

// The kinds of live message.
const (
	Draft    Live = iota + 1 // an answer so far, until an edit that is not live replaces it
	Progress                 // the latest lines of a list that grows at its end
)

// A File is sent byte for byte, so never in a form that the platform would compress.
type File struct {
	Name string `json:"name"`
	MIME string `json:"mime"`
	Path string `json:"path"` // of the gateway's own copy
}

// A Button comes back as a Press that carries its Data, which is at most 64 bytes.
type Button struct {
	Label string `json:"label"`
	Data  string `json:"data"`
}

// A Receipt identifies a message that was sent.
type Receipt struct {
	MessageID string   `json:"message_id"`
	Position  Position `json:"position"`
}
