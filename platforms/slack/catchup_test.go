package slack

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/platformtest"
	"github.com/hermesgw/hermes/platforms/slack/slacktest"
)

const history, replies = "conversations.history", "conversations.replies"

// beginGap makes what is said from now on count as missed.
func (f *fixture) beginGap() {
	f.gap.Since = timestamp(f.server.Say(bob, general, "", "before the gap")).position().Time.Add(time.Microsecond)
}

// stall holds the next request for a method until release is called.
func (f *fixture) stall(method string) (release func()) {
	released := make(chan struct{})
	f.server.Next(method, func(w http.ResponseWriter, r *http.Request, handle http.HandlerFunc) {
		select {
		case <-released:
			handle(w, r)
		case <-r.Context().Done():
		}
	})
	return func() { close(released) }
}

func TestFirstRunReadsNoHistory(t *testing.T) {
	f := newFixture(t)
	f.server.Say(alice, aliceDM, "", "long ago")
	f.start().server.Say(alice, aliceDM, "", "now")
	f.expect("now")
	if !f.isCaughtUp() || f.server.Calls("users.conversations") > 0 {
		t.Error("the first run should only set the cursor")
	}
}

func TestCatchesUpInOrderAcrossPagesAndRateLimits(t *testing.T) {
	f := newFixture(t)
	f.server.Say(alice, aliceDM, "", "old")
	f.beginGap()
	var want []string
	for i := range 2*pageSize + 1 {
		want = append(want, strconv.Itoa(i))
		f.server.Say(alice, aliceDM, "", want[i])
	}
	f.server.Next(history, slacktest.Refuse("internal_error"), slacktest.Throttle(time.Second))
	f.start().server.Say(alice, aliceDM, "", "live")
	f.expect(append(want, "live")...)
	platformtest.Until(f.t, "the cursor", f.isCaughtUp)
}

func TestCatchesUpOnThreads(t *testing.T) {
	f := newFixture(t)
	buried := f.server.Say(alice, general, "", "buried")
	for range pageSize {
		f.server.Say(bob, general, "", "chatter")
	}
	quiet, unknown := f.server.Say(alice, general, "", "quiet"), f.server.Say(bob, general, "", "unknown")
	f.server.Say(alice, general, quiet, "an old reply")
	f.beginGap()
	f.gap.Chats = []platforms.Chat{chatOf(general, buried, alice), chatOf(general, quiet, alice)}
	f.server.Say(alice, general, buried, "in a known thread")
	f.server.Say(alice, general, unknown, "first")
	f.server.Say(alice, general, unknown, "second", object{"subtype": "thread_broadcast"})
	fresh := f.server.Say(alice, general, "", mention+" a new thread")
	f.server.Say(alice, general, fresh, "goes on")

	f.start().expect("a new thread", "goes on", "first", "second", "in a known thread")
	platformtest.Until(f.t, "the cursor", f.isCaughtUp)
	if n := f.server.Calls(replies); n != 3 {
		t.Errorf("read %d threads, but only 3 could have news", n)
	}
}

func TestLiveMessagesWaitOnlyForTheirOwnChat(t *testing.T) {
	f := newFixture(t)
	f.beginGap()
	f.gap.Chats = []platforms.Chat{f.DirectChat(alice)}
	f.server.Say(alice, aliceDM, "", "Alice missed")
	f.server.Say(bob, bobDM, "", "Bob missed")
	release := f.stall(history)
	f.start()
	platformtest.Until(f.t, "the search of Alice's chat", func() bool { return f.server.Calls(history) == 1 })

	f.server.Say(alice, aliceDM, "", "Alice live")
	f.server.Say(bob, bobDM, "", "Bob live")
	f.expect("Bob missed", "Bob live")
	f.next() // the live one again
	f.server.Slash(alice, aliceDM, "help")
	f.expect("/help")
	platformtest.Until(f.t, "all acknowledgements but Alice's", func() bool { return f.server.Unacked() == 1 })
	if f.isCaughtUp() {
		t.Error("the cursor moved past a chat that was not read")
	}
	release()
	f.expect("Alice missed", "Alice live")
	platformtest.Until(f.t, "Alice's acknowledgement", f.acknowledged)
}

func TestAFailedSearchKeepsTheCursorButNotLiveMessages(t *testing.T) {
	f := newFixture(t)
	f.beginGap()
	broken := slacktest.Refuse("internal_error")
	f.server.Next(history, broken, broken, broken)
	f.start().server.Say(alice, general, "", "live")
	f.expect("live")
	proofs := f.proofsOfLife()
	platformtest.Until(f.t, "more pings", func() bool { return f.proofsOfLife() > proofs+1 })
	if f.isCaughtUp() {
		t.Error("the cursor moved past a chat that was not read")
	}
}

func TestCatchesUpWithFewScopes(t *testing.T) {
	f := newFixture(t)
	f.server.Grant(append([]string{"channels:history"}, essentialScopes...)...)
	f.beginGap()
	f.gap.Chats = []platforms.Chat{chatOf("C0LEFT", "", alice), chatOf(general, "", alice)}
	f.server.Say(alice, general, "", "in a known channel")
	f.server.Say(bob, bobDM, "", "in private")
	f.start().expect("in a known channel", "in private")
	platformtest.Until(f.t, "the cursor", f.isCaughtUp)
}
