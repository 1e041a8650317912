package platforms

import (
	"strings"
	"time"
)

// A Chat is a place where messages appear. A thread's ID is that of its channel or group.
type Chat struct {
	Platform string `json:"platform"`
	ID       string `json:"id"`
	Thread   string `json:"thread,omitempty"`
	Group    bool   `json:"group,omitempty"`
	// Private marks a thread that not everyone in its group can read.
	Private bool `json:"private,omitempty"`
}

// A User is a person on a platform. Name is theirs to choose and proves nothing.
type User struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Alias is another id of the same person, as proved by the platform.
	Alias string `json:"alias,omitempty"`
	// Roles are the ids of their roles on the server where they speak.
	Roles []string `json:"roles,omitempty"`
	// Outsider marks someone of another organisation, met in a shared channel.
	Outsider bool `json:"outsider,omitempty"`
	Bot      bool `json:"bot,omitempty"`
}

// NoText stands for a quoted message without text, so that an "ok" to it answers no prompt.
const NoText = "[no text]"

// A Message is something that someone sent or pressed. Adapters drop the gateway's own.
type Message struct {
	// Key is the same for every delivery of this message and unique on its platform.
	Key string
	// ID names it as a Receipt would. It is empty if the adapter cannot reply or react to it.
	ID       string
	Chat     Chat
	From     User
	Position Position
	// Text is what they typed, without the platform's escapes or a leading mention of the
	// bot. A chat command starts with "/", however the platform spells it.
	Text string
	// Addressed says that the message mentions the bot, replies to it, or is one of its slash commands.
	Addressed bool
	// RepliesTo is the message that this one replies to, as a Receipt would name it, and Quoted
	// is its text. A reply has Quoted set even if the platform does not say which message.
	RepliesTo   string
	Quoted      string
	Attachments []Attachment
	// Forwarded marks text that someone else wrote. It is never a command or an answer.
	Forwarded bool
	// Unreadable names content that the adapter cannot pass on, such as "sticker".
	Unreadable string
	// Advice then tells the sender what to do, if that is not to send it as text.
	Advice string
	Press  *Press
}

// YesOrNo reads a text that is nothing but an answer to a prompt.
func YesOrNo(text string) (yes, ok bool) {
	switch strings.ToLower(strings.TrimRight(strings.TrimSpace(text), ".!")) {
	case "yes", "y", "approve", "ok", "go":
		return true, true
	case "no", "n", "deny", "cancel":
		return false, true
	}
	return false, false
}

// ClaimPrefix starts the code with which someone becomes an owner.
const ClaimPrefix = "CLAIM-"

// LooksLikeClaim reports whether a text is one word that starts as a claim code does.
func LooksLikeClaim(text string) bool {
	return len(text) > len(ClaimPrefix) && strings.EqualFold(text[:len(ClaimPrefix)], ClaimPrefix) && !strings.ContainsAny(text, " \n")
}

// An Attachment is a file that stays on the platform until Files.Download fetches it.
type Attachment struct {
	Name string `json:"name"` // the sender's choice, so not a safe path
	MIME string `json:"mime,omitempty"`
	Size int64  `json:"size,omitempty"` // as claimed; 0 if unknown
	// Voice marks a recording that was spoken into the chat.
	Voice bool `json:"voice,omitempty"`
	// Ref is what the adapter needs to fetch it, also after a restart. It holds no token.
	Ref string `json:"ref"`
}

// A Press is a tap on a button. Data can be forged.
type Press struct {
	ID   string
	Data string
}

// A Position places a message in its chat, by the platform's own count and clock.
type Position struct {
	Seq  int64     `json:"seq,omitempty"`
	Time time.Time `json:"time,omitzero"`
}

// After reports whether p is known to be later than q.
func (p Position) After(q Position) bool {
	return p.Seq > q.Seq || (!q.Time.IsZero() && p.Time.After(q.Time))
}
