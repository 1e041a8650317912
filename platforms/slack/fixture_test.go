package slack

import (
	"context"
	"errors"
	"flag"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
	"github.com/hermesgw/hermes/platforms/platformtest"
	"github.com/hermesgw/hermes/platforms/slack/slacktest"
)

const (
	alice, bob = "UALICE", "UBOB"
	general    = slacktest.Channel
	mention    = slacktest.Mention
)

var aliceDM, bobDM = slacktest.DM(alice), slacktest.DM(bob)

// TestMain fixes the seed. The flag -rapid.seed still overrides it.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

type object = slacktest.Object

// A fixture is an adapter, its workspace, and its sink.
type fixture struct {
	*Adapter
	t      testing.TB
	server *slacktest.Server
	gap    platforms.Gap
	commit func([]platforms.Message) error // runs in Deliver, if set
	inbox  chan platforms.Message
	ended  chan error

	mu       sync.Mutex
	proofs   int
	caughtUp time.Time
}

func newFixture(t testing.TB, change ...func(*Options)) *fixture {
	f := &fixture{t: t, server: slacktest.NewServer(t), inbox: make(chan platforms.Message, 1000), ended: make(chan error, 1)}
	o := Options{
		BotToken: slacktest.BotToken + "\n", AppToken: slacktest.AppToken, APIURL: f.server.APIURL(),
		ReplyInThread: true, Unpaced: true, Commands: []platforms.Command{{Name: "new"}, {Name: "approve"}, {Name: "help"}},
	}
	for _, c := range change {
		c(&o)
	}
	var err error
	if f.Adapter, err = New(o); err != nil {
		t.Fatal(err)
	}
	f.pause, f.settle = time.Millisecond, 0
	return f
}

// start runs the adapter until it is connected.
func (f *fixture) start() *fixture {
	var running sync.WaitGroup
	running.Go(func() { f.ended <- f.Run(f.t.Context(), f) })
	f.t.Cleanup(running.Wait)
	platformtest.Until(f.t, "the connection", f.server.Connected)
	return f
}

func (f *fixture) acknowledged() bool { return f.server.Unacked() == 0 }

func (f *fixture) next() platforms.Message {
	f.t.Helper()
	return platformtest.Receive(f.t, f.inbox)
}

// expect checks the texts of the next messages, leaving out repeats as the gateway does.
func (f *fixture) expect(want ...string) {
	f.t.Helper()
	var got []string
	for seen := map[string]bool{}; len(got) < len(want); {
		if m := f.next(); !seen[m.Key] {
			seen[m.Key], got = true, append(got, m.Text)
		}
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("got %q, want %q", got, want)
	}
}

func (f *fixture) tellAlice(out platforms.Outgoing) (platforms.Receipt, error) {
	return f.Send(f.t.Context(), f.DirectChat(alice), out)
}

func say(markdown string) platforms.Outgoing { return platforms.Outgoing{Text: markup.Parse(markdown)} }

func (f *fixture) Deliver(_ context.Context, messages []platforms.Message) error {
	if f.commit != nil {
		if err := f.commit(messages); err != nil {
			return err
		}
	}
	for _, m := range messages {
		f.inbox <- m
	}
	return nil
}

func (f *fixture) Alive() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.proofs++
}

func (f *fixture) CaughtUp(t time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.caughtUp = t
}

func (f *fixture) proofsOfLife() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.proofs
}

func (f *fixture) isCaughtUp() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !f.caughtUp.IsZero()
}

func (f *fixture) Gap() (platforms.Gap, error) { return f.gap, nil }

func (*fixture) Settled(context.Context, platforms.Chat) error { return nil }
