// Package queue holds the durable inbox and outbox.
//
// A message is acknowledged to its platform only once it is in the inbox. It leaves the
// inbox in the commit that puts its answer in the outbox, and the answer leaves the outbox
// once the platform has it. A kill between any two commits therefore loses nothing.
package queue

import (
	"net/url"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
)

// ChatKey names a chat with all its threads. It starts the key of each conversation there.
func ChatKey(c platforms.Chat) string {
	return c.Platform + "/" + url.PathEscape(c.ID) + "/"
}

// Conversation names a history and its queue: a thread of a chat and, in a group, one person.
func Conversation(c platforms.Chat, from platforms.User) string {
	key := ChatKey(c) + url.PathEscape(c.Thread)
	if c.Group {
		key += "/" + url.PathEscape(from.ID)
	}
	return key
}

// A Kind says what an item asks for.
type Kind string

// The kinds of item.
const (
	Talk  Kind = "talk"  // Text is for the model
	Run   Kind = "run"   // Text is a shell command
	Order Kind = "order" // Name is a chat command for the agent, and Text its argument
	Reset Kind = "reset" // start the conversation afresh
	Work  Kind = "work"  // Task says what to do; Chat names its source and lane
)

// An Item is an accepted message that has not been answered.
type Item struct {
	ID          uint64                 `json:"id"`
	Kind        Kind                   `json:"kind"`
	Chat        platforms.Chat         `json:"chat"`
	From        platforms.User         `json:"from"`
	Name        string                 `json:"name,omitempty"`
	Text        string                 `json:"text,omitempty"`
	Attachments []platforms.Attachment `json:"attachments,omitempty"`
	Task        *task.Task             `json:"task,omitempty"`
	// MessageID is the platform's id of the message, for replies and reactions.
	MessageID string `json:"message_id,omitempty"`
	// Steers is the ID of an earlier item, whose turn may take this one in.
	Steers uint64 `json:"steers,omitempty"`
	// Draft is the id of a message that shows part of the answer, and that the answer will replace.
	Draft   string `json:"draft,omitempty"`
	Stopped bool   `json:"stopped,omitempty"`
	// Restored says that the item comes from a backup, and may have been answered since.
	Restored bool `json:"restored,omitempty"`
	// Apart puts the item in a queue beside its conversation's, where it waits for no turn.
	Apart bool `json:"apart,omitempty"`
	// Life is the store.DB.Life that last took the item up, and Restarts counts its changes.
	Life     int64 `json:"life"`
	Restarts int   `json:"restarts,omitempty"`
}

// Conversation names the item's queue.
func (i Item) Conversation() string {
	if i.Apart {
		return Conversation(i.Chat, i.From) + "#"
	}
	return Conversation(i.Chat, i.From)
}

func (i Item) key() string { return store.ListKey(i.Conversation(), i.ID) }

var inbox = store.NewTable[Item]("inbox")

// Push adds an item at the end of its conversation's queue.
func Push(tx *store.Tx, item Item) {
	item.ID = inbox.NextID(tx)
	inbox.Put(tx, item.key(), item)
}

// Head is the item whose turn it is.
func Head(tx *store.Tx, conversation string) (Item, bool) {
	return inbox.First(tx, store.ListPrefix(conversation))
}

// Amend changes an item as it is stored now, if it still is.
func Amend(tx *store.Tx, item Item, change func(*Item)) {
	if stored, ok := inbox.Get(tx, item.key()); ok {
		change(&stored)
		inbox.Put(tx, item.key(), stored)
	}
}

// Items lists a conversation's items in order.
func Items(tx *store.Tx, conversation string) []Item {
	var items []Item
	for _, item := range inbox.Scan(tx, store.ListPrefix(conversation)) {
		items = append(items, item)
	}
	return items
}

// Remove takes an answered item out of the inbox.
func Remove(tx *store.Tx, item Item) { inbox.Delete(tx, item.key()) }

// Length counts a conversation's items.
func Length(tx *store.Tx, conversation string) int {
	return inbox.Count(tx, store.ListPrefix(conversation))
}

// Conversations names those that have items.
func Conversations(tx *store.Tx) []string { return inbox.Lists(tx) }

// Unanswered counts all items.
func Unanswered(tx *store.Tx) int { return inbox.Count(tx, "") }
