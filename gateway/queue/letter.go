package queue

import (
	"crypto/rand"
	"time"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

// A Letter is something to say in a chat.
type Letter struct {
	Chat platforms.Chat `json:"chat"`
	platforms.Outgoing
	// Replaces is the id of a message to edit. If that fails, the letter is sent as a new
	// message, unless it is only a Courtesy.
	Replaces string `json:"replaces,omitempty"`
	Courtesy bool   `json:"courtesy,omitempty"`
	// ReplyAll gives ReplyTo to every piece, and not only to the first.
	ReplyAll bool `json:"-"`
	// Tag makes the outbox consult its Watcher about the letter.
	Tag Tag `json:"tag,omitzero"`
}

// A Tag tells the Watcher what a letter is about.
type Tag struct {
	Kind    string `json:"kind"`
	Subject string `json:"subject,omitempty"`
	ID      uint64 `json:"id,omitempty"`
}

// A Watcher follows tagged letters.
type Watcher interface {
	// Prepare is called before each attempt, in the commit that precedes it. It may change
	// what is sent, which is not stored, or report false to withdraw the piece.
	Prepare(tx *store.Tx, l *Letter) bool
	// Delivered is called in the commit that records the letter's last piece as sent.
	Delivered(tx *store.Tx, l Letter, r platforms.Receipt)
	// Failed is called in the commit that gives up on any of its pieces.
	Failed(tx *store.Tx, l Letter, reason error)
}

// A piece is one message of a letter, waiting to be sent.
type piece struct {
	Letter
	ID   uint64 `json:"id"`
	More bool   `json:"more,omitempty"` // further pieces of the letter follow
	// Tried is when the first attempt of unknown outcome began, or else the latest.
	Tried time.Time `json:"tried,omitzero"`
	// SendingIn is the store.DB.Life in which an attempt is under way, or 0.
	SendingIn int64 `json:"sending_in,omitempty"`
	Unknown   int   `json:"unknown,omitempty"`  // attempts of unknown outcome
	Failures  int   `json:"failures,omitempty"` // failed attempts, rate limits aside
	// Edited says that the piece was an edit, which may have worked. No key keeps a message from repeating that.
	Edited bool `json:"edited,omitempty"`
}

func newKey() string { return rand.Text()[:20] }

func (p piece) key() string { return store.ListKey(ChatKey(p.Chat), p.ID) }
