package discord

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/discord/discordtest"
	"github.com/hermesgw/hermes/platforms/markup"
	"github.com/hermesgw/hermes/platforms/platformtest"
)

const (
	general = discordtest.General
	atBot   = "<@" + discordtest.BotID + "> "
)

var alice, bob = discordtest.UserID(1), discordtest.UserID(2)

// TestMain fixes the seed. The flag -rapid.seed still overrides it.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// A fixture is an adapter, its fake server, and its sink.
type fixture struct {
	*Adapter
	t        testing.TB
	server   *discordtest.Server
	inbox    chan platforms.Message
	gap      platforms.Gap
	commit   func() error // runs in Deliver, if set
	alive    atomic.Int32
	caughtUp atomic.Int32

	mu   sync.Mutex
	logs strings.Builder
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{t: t, server: discordtest.NewServer(t), inbox: make(chan platforms.Message, 1000)}
	f.gap.Since = time.Now()
	f.restart()
	t.Cleanup(func() { f.checkClean(f.logs.String()) })
	return f
}

// restart replaces the adapter with one that remembers nothing.
func (f *fixture) restart() {
	var err error
	f.Adapter, err = New(Options{
		Token: discordtest.Token() + "\n", APIURL: f.server.URL, AutoThread: true, Unpaced: true,
		Commands: []platforms.Command{{Name: "new", Help: "Start afresh"}, {Name: "approve", Arguments: "[always]"}, {Name: "Not Valid"}},
		Log:      slog.New(slog.NewTextHandler(f, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	f.must(err)
	f.timing.watch, f.timing.retry = 5*time.Millisecond, time.Millisecond
}

func (f *fixture) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.logs.Write(p)
}

func (f *fixture) Deliver(_ context.Context, messages []platforms.Message) error {
	if f.commit != nil {
		if err := f.commit(); err != nil {
			return err
		}
	}
	for _, m := range messages {
		f.inbox <- m
	}
	return nil
}

func (f *fixture) Alive()                                      { f.alive.Add(1) }
func (f *fixture) CaughtUp(time.Time)                          { f.caughtUp.Add(1) }
func (f *fixture) Gap() (platforms.Gap, error)                 { return f.gap, nil }
func (*fixture) Settled(context.Context, platforms.Chat) error { return nil }

// start begins a Run, and gives a function that waits for its error.
func (f *fixture) start() (wait func() error) {
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	a, done := f.Adapter, make(chan error, 1)
	go func() { done <- a.Run(ctx, f) }()
	wait = sync.OnceValue(func() error {
		defer cancel()
		err := <-done
		f.checkClean(err.Error())
		return err
	})
	f.t.Cleanup(func() { _ = wait() })
	return wait
}

// connect is start, and returns once the catch-up is over.
func (f *fixture) connect() (wait func() error) {
	before := f.caughtUp.Load()
	wait = f.start()
	platformtest.Until(f.t, "caught up", func() bool { return f.caughtUp.Load() > before })
	return wait
}

func (f *fixture) next() platforms.Message {
	f.t.Helper()
	return platformtest.Receive(f.t, f.inbox)
}

func (f *fixture) say(channelID, text string) string {
	return f.server.Post(channelID, discordtest.Message{From: alice, Content: text})
}

func (f *fixture) send(to platforms.Chat, out platforms.Outgoing) platforms.Receipt {
	f.t.Helper()
	receipt, err := f.Send(f.t.Context(), to, out)
	f.must(err)
	return receipt
}

func (f *fixture) texts(channelID string) (texts []string) {
	for _, m := range f.server.ShownIn(channelID) {
		texts = append(texts, m.Text)
	}
	return texts
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// checkClean fails on a token, and on the word that marks private text in these tests.
func (f *fixture) checkClean(s string) {
	if strings.Contains(s, "secret") {
		f.t.Errorf("a secret is in %q", s)
	}
}

func plain(text string) platforms.Outgoing { return platforms.Outgoing{Text: markup.Plain(text)} }

func inGeneral(thread string) platforms.Chat {
	return platforms.Chat{Platform: name, ID: general, Thread: thread, Group: true}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func isFatal(err error) bool {
	_, fatal := errors.AsType[*platforms.FatalError](err)
	return fatal
}

func TestBadSettings(t *testing.T) {
	if _, err := New(Options{APIURL: "discord.com"}); err == nil {
		t.Error("an address without a scheme was accepted")
	}
	f := newFixture(t)
	for _, token := range []string{"", "secret", "a.b.secret", discordtest.Token() + " x", discordtest.Token() + "x"} {
		var err error
		f.Adapter, err = New(Options{Token: token, APIURL: f.server.URL})
		f.must(err)
		if err := f.start()(); !isFatal(err) || !strings.Contains(err.Error(), "DISCORD_BOT_TOKEN") {
			t.Errorf("token %q: %v", token, err)
		}
	}
}

func TestMemoIsBounded(t *testing.T) {
	var m memo[int]
	for i := range 3 * memoSize {
		m.put(string(rune(i)), i)
	}
	_, first := m.get(string(rune(0)))
	recent, _ := m.get(string(rune(2 * memoSize)))
	equal(t, first, false)
	equal(t, recent, 2*memoSize)
}
