package queue

import (
	"maps"
	"sync"
	"time"

	"github.com/hermesgw/hermes/platforms"
)

// chatBurst is how many requests a quiet chat may get at once. Platforms allow short
// bursts, and a reply should not wait behind its own typing mark.
const chatBurst = 3

// A gate paces the requests to one platform: for each chat, and for all together.
type gate struct {
	limits platforms.Limits

	mu      sync.Mutex
	next    time.Time // the first free slot on the platform
	chats   map[string]chatPace
	sweepAt int
}

type chatPace struct {
	paid     time.Time // when the requests made so far are paid for
	held     time.Time // no request before this
	failures int       // in a row, whichever messages they hit
}

func newGate(limits platforms.Limits) *gate {
	return &gate{limits: limits, chats: map[string]chatPace{}}
}

func (g *gate) interval(c platforms.Chat) time.Duration {
	if c.Group {
		return g.limits.GroupInterval
	}
	return g.limits.ChatInterval
}

// chatWait is the time until the chat can take a request.
func (g *gate) chatWait(c platforms.Chat) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	pace := g.chats[ChatKey(c)]
	return max(0, time.Until(pace.held), time.Until(pace.paid.Add(-(chatBurst-1)*g.interval(c))))
}

// open reports that a request could go now.
func (g *gate) open(c platforms.Chat) bool {
	if g.chatWait(c) > 0 {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.next.After(time.Now())
}

// ample reports that a request could go now, and the chat could take another right after it.
func (g *gate) ample(c platforms.Chat) bool {
	if !g.open(c) {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Until(g.chats[ChatKey(c)].paid) <= (chatBurst-2)*g.interval(c)
}

// reserve books the platform's next slot for the chat, and gives the time until then.
func (g *gate) reserve(c platforms.Chat) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	slot := latest(now, g.next)
	g.next = slot.Add(g.limits.Interval)
	if interval := g.interval(c); interval > 0 {
		pace := g.chats[ChatKey(c)]
		pace.paid = latest(slot, pace.paid).Add(interval)
		g.set(ChatKey(c), pace)
	}
	return slot.Sub(now)
}

// hold closes a chat until the given time.
func (g *gate) hold(chatKey string, until time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	pace := g.chats[chatKey]
	pace.held = latest(pace.held, until)
	g.set(chatKey, pace)
}

// report takes the outcome of a request, and backs off from a chat whose requests keep failing.
func (g *gate) report(c platforms.Chat, failed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	pace := g.chats[ChatKey(c)]
	switch {
	case failed:
		pace.failures++
		pace.held = latest(pace.held, time.Now().Add(Backoff(pace.failures)))
	case pace.failures == 0:
		return
	default:
		pace.failures = 0
	}
	g.set(ChatKey(c), pace)
}

// set stores a chat's pace, and forgets the chats that owe nothing whenever the map has doubled.
func (g *gate) set(chatKey string, pace chatPace) {
	g.chats[chatKey] = pace
	if len(g.chats) > g.sweepAt {
		now := time.Now()
		maps.DeleteFunc(g.chats, func(_ string, p chatPace) bool { return latest(p.paid, p.held).Before(now) })
		g.sweepAt = 2*len(g.chats) + 64
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
