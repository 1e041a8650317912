package gateway

import (
	"slices"
	"time"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

const (
	// longestGap is the furthest back that an adapter looks for missed messages.
	longestGap = 7 * 24 * time.Hour
	// clockSlack allows for a platform whose clock is behind ours.
	clockSlack = time.Minute
	// cursorInterval spaces the writes of a cursor. What is fetched twice is recognised by its key.
	cursorInterval = time.Minute
)

// A cursor says up to when a platform's messages have been delivered.
type cursor struct {
	// First is when the gateway first connected. Nothing older is ever answered.
	First time.Time `json:"first"`
	At    time.Time `json:"at"`
}

var cursors = store.NewTable[cursor]("cursors")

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
		c.At = t
		if !ok || c.First.After(time.Now()) { // the clock has been put right since
			c.First = t
		}
		cursors.Put(tx, l.adapter.Name(), c)
	})
	if err != nil {
		l.gateway.Log.Warn("cannot save a cursor, so the next catch-up starts earlier", "platform", l.adapter.Name(), "error", err)
	}
}
