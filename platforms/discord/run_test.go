package discord

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/discord/discordtest"
	"github.com/hermesgw/hermes/platforms/platformtest"
)

func TestCloseCodes(t *testing.T) {
	for code, advice := range map[int]string{4004: "DISCORD_BOT_TOKEN", 4011: "too many servers", 4014: "Message Content Intent", 4000: ""} {
		f := newFixture(t)
		f.server.Set(func(s *discordtest.Settings) { s.Close = code })
		if err := f.start()(); isFatal(err) != (advice != "") || !strings.Contains(err.Error(), advice) {
			t.Errorf("code %d: %v", code, err)
		}
	}
}

func TestOpenThatHangsIsAbandoned(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.timing.open = 300 * time.Millisecond
	f.server.Set(func(s *discordtest.Settings) { s.Op = 7 }) // deadlocks the library
	equal(t, f.start()(), errNoReady)

	f.timing.open = 10 * time.Second
	f.server.Set(func(s *discordtest.Settings) { s.Op = 0 })
	f.connect()
}

func TestInvalidSessionsSetOffNoStorm(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.server.Set(func(s *discordtest.Settings) { s.Op = 9 })
	equal(t, f.start()(), errLost)
	equal(t, f.server.Count("identify"), 2)
}

func TestHeartbeatsProveLife(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.server.Set(func(s *discordtest.Settings) { s.Heartbeat = 100 * time.Millisecond })
	f.connect()
	platformtest.Until(f.t, "proved alive", func() bool { return f.alive.Load() > 3 && f.caughtUp.Load() > 3 })
}

func TestDeafLinkEnds(t *testing.T) {
	f := newFixture(t)
	f.timing.silence = 50 * time.Millisecond
	f.server.Set(func(s *discordtest.Settings) { s.Deaf = true })
	equal(t, f.start()(), errSilent)
	equal(t, f.alive.Load(), 1)
}

func TestFlappingIsPaused(t *testing.T) {
	f := newFixture(t)
	f.server.Set(func(s *discordtest.Settings) { s.Close = 4000 })
	var err error
	for range 3 * identifyBurst {
		err = f.start()()
	}
	if limit, ok := errors.AsType[*platforms.RateLimitError](err); !ok || limit.RetryAfter < 90*time.Second {
		t.Errorf("got %v", err)
	}
	equal(t, f.server.Count("identify"), identifyBurst)
}

func TestBudgetOfADay(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		var b budget
		used, start := 0, time.Now()
		for now := start; now.Sub(start) < 24*time.Hour; now = now.Add(time.Second) {
			if b.wait(now, startLimit{Total: 1000, Remaining: 1000 - used}) > 0 {
				continue
			}
			used++
			if b.spend(now); restarts {
				b = budget{}
			}
		}
		if used < 280 || used > map[bool]int{false: 300, true: 550}[restarts] {
			t.Errorf("restarts %v: %d connections", restarts, used)
		}
	}
}

func TestOpeningDirectChatsTooFastLosesNothing(t *testing.T) {
	f := newFixture(t)
	tooFast := discordtest.Fault{Method: http.MethodPost, Match: "/users/@me/channels", Status: 403, Body: `{"code": 40003}`}
	f.server.Fail(tooFast)
	_, err := f.Send(t.Context(), f.DirectChat(bob), plain("later"))
	if _, limited := errors.AsType[*platforms.RateLimitError](err); !limited {
		t.Errorf("got %v", err)
	}

	f.gap.Users = []string{alice}
	f.say(f.server.Direct(alice), "missed")
	f.server.Fail(tooFast)
	f.start()
	equal(t, f.next().Text, "missed")
}

func TestCatchUp(t *testing.T) {
	f := newFixture(t)
	direct, thread := f.server.Direct(alice), f.server.NewThread(bob)
	f.say(direct, "before the gap")
	f.gap = platforms.Gap{Since: time.Now().Add(time.Millisecond), Users: []string{alice, "*", "42"}, Chats: []platforms.Chat{f.DirectChat(bob)}}
	time.Sleep(2 * time.Millisecond)

	f.server.SetRoles(alice, "7")
	f.say(thread, "in a thread")
	asked := f.server.Post(general, discordtest.Message{
		From: alice, Content: "<@&" + discordtest.BotRole + "> hi", Extra: map[string]any{"components": []map[string]int{{"type": 17}}},
	})
	f.server.Post(f.server.Direct(bob), discordtest.Message{From: bob, Content: "known"})
	f.send(f.DirectChat(alice), plain("the bot's own"))
	var want []string
	for i := range 2*pageSize + 1 {
		want = append(want, strconv.Itoa(i))
		f.say(direct, want[i])
	}
	f.server.Fail(discordtest.Fault{Method: http.MethodGet, Match: direct + "/messages", Status: 502})
	f.server.Fail(discordtest.Fault{Method: http.MethodGet, Match: direct + "/messages", Status: 429, Body: `{"retry_after": 0.01}`})
	f.start()
	platformtest.Until(f.t, "connected", f.server.Connected)
	f.server.Post(f.server.Direct(discordtest.UserID(3)), discordtest.Message{From: discordtest.UserID(3), Content: "live"})

	got := map[platforms.Chat][]string{}
	for m := f.next(); m.Text != "live"; m = f.next() {
		got[m.Chat] = append(got[m.Chat], m.Text)
		if m.Chat.Group {
			equal(t, m.From.Roles, []string{"7"})
		}
	}
	equal(t, got, map[platforms.Chat][]string{
		f.DirectChat(alice): want, f.DirectChat(bob): {"known"}, inGeneral(asked): {"hi"}, inGeneral(thread): {"in a thread"},
	})
	equal(t, f.server.Count("GET /guilds/{guild}/members/{user}"), 1)
}

func TestCatchUpFindsArchivedThreadsAndSkipsHiddenChannels(t *testing.T) {
	f := newFixture(t)
	thread := f.server.NewThread(alice)
	f.say(general, "hidden")
	f.say(thread, "missed")
	f.server.Archive(thread)
	f.server.Fail(discordtest.Fault{Method: http.MethodGet, Match: general + "/messages", Status: 403, Body: `{"code": 50001}`})
	f.gap = platforms.Gap{Since: time.Now().Add(-2 * time.Hour), Chats: []platforms.Chat{inGeneral("5"), inGeneral(thread)}}
	f.connect()
	equal(t, f.next().Text, "missed")
}

func TestLateServerIsCaughtUpOn(t *testing.T) {
	f := newFixture(t)
	f.timing.guilds = 50 * time.Millisecond
	f.server.Set(func(s *discordtest.Settings) { s.LateGuild, s.Heartbeat = true, 200*time.Millisecond })
	f.say(general, "missed")
	f.start()
	platformtest.Until(f.t, "connected", func() bool { return f.alive.Load() > 0 })
	f.say(f.server.Direct(alice), "live")
	equal(t, f.next().Text, "live")
	equal(t, f.caughtUp.Load(), 0) // a restart now must still find the gap

	f.server.SendGuild()
	equal(t, f.next().Text, "missed")
	platformtest.Until(f.t, "caught up", func() bool { return f.caughtUp.Load() > 0 })
}

func TestUnavailableServerDoesNotHoldTheCursorForGood(t *testing.T) {
	f := newFixture(t)
	r := &run{sink: f, connected: time.Now(), awaited: map[string]bool{"1": true}}
	r.caughtUp(r.connected.Add(time.Hour))
	equal(t, f.caughtUp.Load(), 1)
}

func TestFirstRunAnswersNoHistory(t *testing.T) {
	f := newFixture(t)
	f.say(general, "old")
	time.Sleep(2 * time.Millisecond)
	f.gap = platforms.Gap{}
	f.connect()
	f.say(general, "new")
	equal(t, f.next().Text, "new")
}

func TestFailedCommitBringsTheMessageAgain(t *testing.T) {
	f := newFixture(t)
	full := errors.New("the disk is full")
	f.commit = func() error { return full }
	wait := f.connect()
	id := f.say(general, "keep me")
	equal(t, wait(), full)

	f.commit = nil
	f.connect()
	equal(t, f.next().Key, id)
}

func TestDroppedLinkEndsTheRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	wait := f.connect()
	f.server.Drop()
	equal(t, wait(), errLost)
}
