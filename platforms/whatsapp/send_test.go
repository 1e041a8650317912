package whatsapp

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
	"github.com/hermesgw/hermes/platforms/platformtest"
	fake "github.com/hermesgw/hermes/platforms/whatsapp/whatsapptest"
)

func TestSendReachesEachKindOfChat(t *testing.T) {
	f := running(t, Options{ReplyPrefix: "*Bot*\n"})
	f.post(f.DirectChat("+1 (555) 010-0000"), say("by number"))
	f.post(f.DirectChat(fake.LID(alice).String()), say("by LID"))
	f.post(platforms.Chat{ID: fake.Group.String(), Group: true}, say("to all"))

	if got := f.shown(alice); !slices.Equal(got, []string{"Bot\nby number", "Bot\nby LID"}) {
		t.Errorf("Alice sees %q", got)
	}
	if got := f.shown(platformtest.Group); !slices.Equal(got, []string{"Bot\nto all"}) {
		t.Errorf("the group sees %q", got)
	}
	if err := f.Typing(t.Context(), f.chat(alice)); err != nil {
		t.Fatal(err)
	}
	platformtest.Until(f.t, "typing", func() bool { return f.server.Count().Typing == 1 })
}

func TestCutSendIsPostedOnce(t *testing.T) {
	f := running(t, Options{})
	out := say("once")
	f.server.CutNextSend()
	if _, err := f.Send(t.Context(), f.chat(alice), out); !errors.Is(err, platforms.ErrUnknownOutcome) {
		t.Fatalf("Send gave %v", err)
	}
	if err := f.end(); !errors.Is(err, errCut) {
		t.Fatalf("Run gave %v", err)
	}
	f.start() // Send has to wait for the link
	f.post(f.chat(alice), out)
	out.Key = ""
	f.post(f.chat(bob), out)
	f.post(f.chat(bob), out)
	if len(f.shown(alice)) != 1 || len(f.shown(bob)) != 2 {
		t.Errorf("with one key Alice sees %q, and with none Bob sees %q", f.shown(alice), f.shown(bob))
	}
}

func sortOf(err error) string {
	limit, limited := errors.AsType[*platforms.RateLimitError](err)
	switch {
	case err == nil:
		return "sent"
	case limited && limit.RetryAfter > 0:
		return "pause"
	case errors.Is(err, platforms.ErrRejected):
		return "rejected"
	case errors.Is(err, platforms.ErrUnknownOutcome):
		return "unknown"
	}
	return "retry"
}

func TestSendErrorsAreSorted(t *testing.T) {
	f := running(t, Options{})
	for code, want := range map[int]string{429: "pause", 500: "retry", 421: "retry", 403: "rejected", 463: "rejected"} {
		f.server.RefuseNextSend(code)
		if _, err := f.Send(t.Context(), f.chat(alice), say("private")); sortOf(err) != want || strings.Contains(err.Error(), "private") {
			t.Errorf("code %d gave %v, want %s", code, err, want)
		}
	}
	for _, chat := range []string{"", "alice", "status@broadcast", "1@newsletter", "1:2@lid", "4915550000000", "99@g.us"} {
		if _, err := f.Send(t.Context(), platforms.Chat{ID: chat}, say("hello")); sortOf(err) != "rejected" {
			t.Errorf("chat %q gave %v", chat, err)
		}
	}
	f.stop()
	f.linkWait = time.Millisecond
	if _, err := f.Send(t.Context(), f.chat(alice), say("hello")); sortOf(err) != "retry" {
		t.Errorf("with no link, Send gave %v", err)
	}
}

func TestHundredPeopleAtOnce(t *testing.T) {
	const people, rounds = 100, 2
	f := running(t, Options{})
	for round := range rounds {
		for person := range people {
			f.server.Say(person, fmt.Sprint(person, round))
		}
	}
	var replies sync.WaitGroup
	for range people * rounds {
		m := f.next()
		replies.Go(func() {
			if _, err := f.Send(t.Context(), m.Chat, say(m.Text)); err != nil {
				t.Error(err)
			}
		})
	}
	replies.Wait()
	for person := range people {
		if got := slices.Sorted(slices.Values(f.shown(person))); !slices.Equal(got, []string{fmt.Sprint(person, 0), fmt.Sprint(person, 1)}) {
			t.Errorf("person %d sees %q", person, got)
		}
	}
}

func BenchmarkReply(b *testing.B) {
	f := running(b, Options{Unpaced: true})
	reply := strings.Repeat("The build **failed** in `parse.go`.\n- Run the tests\n\n", 20)
	b.ReportAllocs()
	for b.Loop() {
		f.server.Say(alice, "hello")
		out := say("")
		out.Text = markup.Parse(reply)
		f.post(f.next().Chat, out)
	}
}
