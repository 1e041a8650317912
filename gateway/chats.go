package gateway

import (
	"time"

	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

const (
	// chatMemory is how long a quiet chat or thread is still followed and caught up on.
	chatMemory = 30 * 24 * time.Hour
	// After maxBotTurns messages from bots in a row, a chat's bots are not answered until a
	// person speaks or they have been quiet for botPause. That ends a loop between two of them.
	maxBotTurns = 4
	botPause    = 10 * time.Minute
)

// A knownChat is a chat or thread where an admitted person has written.
type knownChat struct {
	Chat   platforms.Chat `json:"chat"`
	Active time.Time      `json:"active"`
}

// A botRun counts the messages of bots in a chat, with all its threads, since a person last spoke.
type botRun struct {
	Messages int       `json:"messages"`
	Latest   time.Time `json:"latest"`
}

var (
	knownChats = store.NewTable[knownChat]("chats")
	botRuns    = store.NewTable[botRun]("chats.bots")
)

func threadKey(c platforms.Chat) string { return queue.ChatKey(c) + c.Thread }

// noteActivity keeps a chat known. It reports false for a bot that has to wait for a
// person. Most messages change nothing, and so write nothing.
func noteActivity(tx *store.Tx, m platforms.Message) bool {
	chat := queue.ChatKey(m.Chat)
	if m.From.Bot {
		run, _ := botRuns.Get(tx, chat)
		if time.Since(run.Latest) >= botPause {
			run.Messages = 0
		}
		botRuns.Put(tx, chat, botRun{Messages: run.Messages + 1, Latest: time.Now()})
		return run.Messages < maxBotTurns
	}
	botRuns.Delete(tx, chat)
	if known, _ := knownChats.Get(tx, threadKey(m.Chat)); time.Since(known.Active) > time.Hour {
		knownChats.Put(tx, threadKey(m.Chat), knownChat{Chat: m.Chat, Active: time.Now()})
	}
	return true
}
