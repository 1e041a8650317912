package gateway

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/budget"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/store/storetest"
	"github.com/hermesgw/hermes/pairing"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A scripted adapter does what its test says in each run.
type scripted struct {
	name string
	run  func(ctx context.Context, sink platforms.Sink, attempt int32) error
	runs atomic.Int32
	sent chan string
}

func newScripted(name string, run func(context.Context, platforms.Sink, int32) error) *scripted {
	return &scripted{name: name, run: run, sent: make(chan string, 10)}
}

func (s *scripted) Name() string             { return s.name }
func (s *scripted) Limits() platforms.Limits { return platforms.Limits{Silence: time.Minute} }

func (s *scripted) DirectChat(user string) platforms.Chat {
	return platforms.Chat{Platform: s.name, ID: user}
}

func (s *scripted) Run(ctx context.Context, sink platforms.Sink) error {
	return s.run(ctx, sink, s.runs.Add(1))
}

func (s *scripted) Send(_ context.Context, _ platforms.Chat, out platforms.Outgoing) (platforms.Receipt, error) {
	s.sent <- out.Text.String()
	return platforms.Receipt{}, nil
}

func healthy(ctx context.Context, sink platforms.Sink, _ int32) error {
	for {
		sink.Alive()
		select {
		case <-time.After(25 * time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// echo answers with the text, takes as long as a text such as "1s" says, and panics at "panic".
type echo struct {
	db *store.DB
}

func (e echo) Run(_ context.Context, t *Turn) error {
	if t.Text == "panic" {
		panic("boom")
	}
	takes, _ := time.ParseDuration(t.Text)
	time.Sleep(takes)
	return e.db.Update(func(tx *store.Tx) { t.Finish(tx, markup.Plain(t.Text)) })
}

func (echo) Abandon(*store.Tx, string, string, string) bool { return false }
func (echo) Remembers(*store.Tx, string) bool               { return false }
func (echo) HasSkill(string) bool                           { return false }
func (echo) Forget(*store.Tx, string)                       {}
func (echo) Move(*store.Tx, string, string)                 {}

type plainSettings struct {
	Settings
	keepDays int
}

func (plainSettings) Manners(string) Manners { return Manners{Reactions: true} }
func (s plainSettings) Retention() int       { return s.keepDays }

// serve runs a gateway, on which "ann" is an owner, until the test ends.
func serve(t *testing.T, adapters ...platforms.Adapter) *Gateway {
	db := storetest.New(t)
	g, err := New(Options{
		DB: db.DB, Adapters: adapters, Agent: echo{db.DB}, Log: slog.New(slog.DiscardHandler),
		Authorizer: authz.Authorizer{Grants: pairing.Grants{View: db.View}, Rules: func() authz.Rules { return authz.Rules{Allowed: []string{"ann"}} }},
		Redact:     func(s string) string { return s }, Settings: plainSettings{},
		Budgets: budget.Budgets{Limits: func(budget.Account) budget.Limits { return budget.Limits{} }, Zone: time.Now().Location}, Trail: &audit.Trail{},
	})
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- g.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
		g.Close()
	})
	return g
}

func expectState(t *testing.T, g *Gateway, platform string, after time.Duration, want State) {
	t.Helper()
	time.Sleep(after)
	synctest.Wait()
	if got := g.links[platform].status(); got.State != want {
		t.Errorf("%+v, want %s", got, want)
	}
}

func TestALinkIsConnectedOnlyWhileItProvesItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quiet := newScripted("quiet", healthy)
		g := serve(t, quiet, newScripted("deaf", func(ctx context.Context, sink platforms.Sink, _ int32) error {
			time.Sleep(time.Second)
			sink.Alive()
			<-ctx.Done()
			return ctx.Err()
		}))
		expectState(t, g, "deaf", 0, Connecting)
		expectState(t, g, "deaf", time.Minute, Connected)
		expectState(t, g, "deaf", 2*time.Second, Degraded)
		expectState(t, g, "quiet", time.Hour, Connected)
		if age := time.Since(g.links["deaf"].status().LastPoll); age != time.Hour+61*time.Second {
			t.Errorf("the last completed poll is given as %v ago", age)
		}
		if n := quiet.runs.Load(); n != 1 {
			t.Errorf("a healthy link was started %d times", n)
		}
	})
}

func TestAFailingLinkBacksOffAndJoinsWhenItReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flaky := newScripted("flaky", func(ctx context.Context, sink platforms.Sink, attempt int32) error {
			switch {
			case attempt == 1:
				panic("boom")
			case attempt < 20:
				sink.Alive() // one poll gets through, as in a fight over a token
				return errors.New("conflict")
			}
			return healthy(ctx, sink, attempt)
		})
		g := serve(t, flaky, newScripted("steady", healthy))
		expectState(t, g, "flaky", time.Minute, Degraded)
		expectState(t, g, "steady", 0, Connected)
		if n := flaky.runs.Load(); n < 8 || n > 12 {
			t.Errorf("%d attempts in the first minute", n)
		}
		expectState(t, g, "flaky", 10*time.Minute, Connected)
	})
}

func TestALinkThatStaysDownIsTriedEveryMinuteAtLeast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := newScripted("down", func(context.Context, platforms.Sink, int32) error { return errors.New("unreachable") })
		g := serve(t, down)
		for range 60 {
			before := down.runs.Load()
			if expectState(t, g, "down", time.Minute, Degraded); down.runs.Load() == before {
				t.Fatalf("a minute passed after attempt %d", before)
			}
		}
	})
}

func TestAFatalErrorStopsRetriesAndReachesTheOwnersElsewhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken := newScripted("broken", func(context.Context, platforms.Sink, int32) error {
			return &platforms.FatalError{Err: errors.New("wrong token")}
		})
		steady := newScripted("steady", healthy)
		expectState(t, serve(t, broken, steady), "broken", time.Hour, Failed)
		if notice := <-steady.sent; !strings.Contains(notice, "wrong token") || broken.runs.Load() != 1 || len(broken.sent) > 0 {
			t.Errorf("notice %q after %d runs", notice, broken.runs.Load())
		}
	})
}

func TestAPanicInATurnCostsThatTurnOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var chat *scripted
		chat = newScripted("chat", func(ctx context.Context, sink platforms.Sink, attempt int32) error {
			message := func(text string) platforms.Message {
				return platforms.Message{Key: text, Text: text, Chat: chat.DirectChat("ann"), From: platforms.User{ID: "ann"}}
			}
			return errors.Join(sink.Deliver(ctx, []platforms.Message{message("panic"), message("next")}), healthy(ctx, sink, attempt))
		})
		serve(t, chat)
		if first, second := <-chat.sent, <-chat.sent; !strings.Contains(first, "internal error") || second != "next" {
			t.Errorf("got %q and %q", first, second)
		}
	})
}
