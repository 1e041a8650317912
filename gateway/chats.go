package gateway

import (
	"slices"
	"time"

	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

const (
	// chatMemory is how long a quiet chat or thread is still followed and caught up on.
	chatMemory = 30 * 24 * time.Hour
	// longestGap is the furthest back that an adapter looks for missed messages.
	longestGap = 7 * 24 * time.Hour
	// clockSlack allows for a platform whose clock is behind ours.
	clockSlack = time.Minute
	// cursorInterval spaces the writes of a cursor. What is fetched twice is recognised by its key.
	cursorInterval = time.Minute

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

// A cursor says up to when a platform's messages have been delivered.
type cursor struct {
	// First is when the gateway first connected. Nothing older is ever answered.
	First time.Time `json:"first"`
	At    time.Time `json:"at"`
}

var (
	knownChats = store.NewTable[knownChat]("chats")
	botRuns    = store.NewTable[botRun]("chats.bots")
	cursors    = store.NewTable[cursor]("cursors")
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

// Gap implements platforms.Sink.
func (l *link) Gap() (gap platforms.Gap, err error) {
	g, platform := l.gateway, l.adapter.Name()
	l.catchesUp.Store(true)
	var known []knownChat
	err = g.DB.View(func(tx *store.Tx) {
		if c, ok := cursors.Get(tx, platform); ok {
			gap.Since = slices.MaxFunc([]time.Time{c.First, c.At.Add(-clockSlack), time.Now().Add(-longestGap)}, time.Time.Compare)
		}
		for _, k := range knownChats.Scan(tx, platform+"/") {
			known = append(known, k)
		}
	})
	if err != nil {
		return gap, err
	}
	slices.SortFunc(known, func(a, b knownChat) int { return b.Active.Compare(a.Active) })
	for _, k := range known {
		gap.Chats = append(gap.Chats, k.Chat)
	}
	gap.Users, err = g.Authorizer.Named(platform)
	return gap, err
}

// CaughtUp implements platforms.Sink.
func (l *link) CaughtUp(t time.Time) {
	l.mu.Lock()
	due := t.Sub(l.caughtUp).Abs() >= cursorInterval
	if due {
		l.caughtUp = t
	}
	l.mu.Unlock()
	if !due {
		return
	}
	err := l.gateway.DB.Update(func(tx *store.Tx) {
		c, ok := cursors.Get(tx, l.adapter.Name())
		if c.At = t; !ok || c.First.After(time.Now()) { // the clock has been put right since
			c.First = t
		}
		cursors.Put(tx, l.adapter.Name(), c)
	})
	if err != nil {
		l.gateway.Log.Warn("cannot save a cursor, so the next catch-up starts earlier", "platform", l.adapter.Name(), "error", err)
	}
}
