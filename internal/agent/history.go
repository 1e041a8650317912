package agent

import (
	"iter"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/store"
)

var history = store.NewTable[llm.Message]("agent.history")

// History gives a conversation's messages.
func History(tx *store.Tx, conversation string) []llm.Message {
	var messages []llm.Message
	for _, m := range history.Scan(tx, store.ListPrefix(conversation)) {
		messages = append(messages, m)
	}
	return messages
}

// Histories yields each conversation that has messages, and their number.
func Histories(tx *store.Tx) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for _, conversation := range history.Lists(tx) {
			if !yield(conversation, history.Count(tx, store.ListPrefix(conversation))) {
				return
			}
		}
	}
}

// Move gives a history and its account to a conversation that has none. What tools hold stays behind.
func (a *Agent) Move(tx *store.Tx, from, to string) {
	messages := History(tx, from)
	appendHistory(tx, to, messages)
	trimHistory(tx, from, len(messages), 0)
	kept, _ := accounts.Get(tx, from)
	accounts.Put(tx, to, kept)
	accounts.Delete(tx, from)
}

func appendHistory(tx *store.Tx, conversation string, messages []llm.Message) {
	for _, m := range messages {
		history.Put(tx, store.ListKey(conversation, history.NextID(tx)), m)
	}
}

// trimHistory removes so many messages from the start and from the end.
func trimHistory(tx *store.Tx, conversation string, first, last int) {
	if first+last == 0 {
		return
	}
	keys := history.Keys(tx, store.ListPrefix(conversation))
	for i, key := range keys {
		if i < first || i >= len(keys)-last {
			history.Delete(tx, key)
		}
	}
}

// condenseHistory puts one message in place of the first n.
func condenseHistory(tx *store.Tx, conversation string, n int, summary llm.Message) {
	history.Put(tx, history.Keys(tx, store.ListPrefix(conversation))[n-1], summary)
	trimHistory(tx, conversation, n-1, 0)
}
