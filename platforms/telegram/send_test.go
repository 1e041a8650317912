package telegram

import (
	"context"
	"errors"
	"log/slog"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
)

func say(markdown string) platforms.Outgoing { return platforms.Outgoing{Text: markup.Parse(markdown)} }

func (f *fixture) tellAlice(out platforms.Outgoing) error {
	_, err := f.Send(f.t.Context(), f.DirectChat("7"), out)
	return err
}

func outcome(err error) string {
	if limit, ok := errors.AsType[*platforms.RateLimitError](err); ok {
		return "wait " + limit.RetryAfter.String()
	}
	switch {
	case err == nil:
		return "sent"
	case errors.Is(err, platforms.ErrRejected):
		return "rejected"
	case errors.Is(err, platforms.ErrUnknownOutcome):
		return "unknown"
	}
	return "retry"
}

func TestLongReplyArrivesWhole(t *testing.T) {
	f := newFixture(t)
	text := markup.Parse(strings.Repeat("😀", 2500) + strings.Repeat("日本語 <&_* @bob ", 200) + "\n```go\n" + strings.Repeat("x<&", 1700) + "\n```")
	for _, piece := range text.Split(f.Limits().Text) {
		if err := f.tellAlice(platforms.Outgoing{Text: piece}); err != nil {
			t.Fatal(err)
		}
	}
	var shown strings.Builder
	for _, m := range f.server.Messages(alice) {
		if m.HTML == "" || (strings.Contains(m.Text, "x<") && !strings.Contains(m.HTML, "language-go")) {
			t.Errorf("a piece lost its format: %.80q", m.Text)
		}
		shown.WriteString(m.Text)
	}
	if shown.String() != text.String() {
		t.Error("the pieces do not add up to the text")
	}
	if got := f.server.Requests("sendMessage")[0].Params.Get("link_preview_options"); got != `{"is_disabled":true}` {
		t.Errorf("previews: %s", got)
	}
}

func TestRefusedMarkupIsResentPlainAlone(t *testing.T) {
	f := newFixture(t)
	f.server.Intercept(telegramtest.Once("sendMessage", telegramtest.Fault{Code: 400, Description: "Bad Request: can't parse entities: " + private}))
	if err := errors.Join(f.tellAlice(say("**a** <b> @bob")), f.tellAlice(say("**c**"))); err != nil {
		t.Fatal(err)
	}
	if got := f.server.WaitMessages(alice, 2); got[0].Text != "a <b> @bob" || got[0].HTML != "" || got[1].HTML != "<b>c</b>" {
		t.Errorf("the chat shows %+v", got)
	}
	if got := f.server.Requests("sendMessage")[1].Params.Get("entities"); got != `[{"type":"pre","offset":0,"length":10}]` {
		t.Errorf("the mention is live: %s", got)
	}
}

func TestPlainTextKeepsACommandApart(t *testing.T) {
	f := newFixture(t)
	f.server.Intercept(telegramtest.Once("sendMessage", telegramtest.Fault{Code: 400, Description: "Bad Request: ENTITIES_TOO_LONG"}))
	if err := f.tellAlice(say("**😀?**\n```\nls\n```\n/approve")); err != nil {
		t.Fatal(err)
	}
	const want = `[{"type":"pre","offset":4,"length":2},{"type":"code","offset":7,"length":8}]`
	if got := f.server.Requests("sendMessage")[1].Params.Get("entities"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestSendSortsFailures(t *testing.T) {
	for fault, want := range map[telegramtest.Fault]string{
		{Code: 429, RetryAfter: 30}: "wait 30s",
		{Code: 429}:                 "wait 1s",
		{Code: 403, Description: "Forbidden: bot was blocked by the user"}: "rejected",
		{Code: 400, Description: "Bad Request: message thread not found"}:  "rejected",
		{Code: 400, Description: private}:                                  "rejected",
		{Code: 401}:                                                        "retry",
		{Code: 404}:                                                        "retry",
		{Code: 504, Description: private}:                                  "unknown",
		{Code: 502, Description: private}:                                  "retry",
		{Cut: true}:                                                        "unknown",
	} {
		f := newFixture(t)
		f.server.Intercept(telegramtest.Once("sendMessage", fault))
		err := f.tellAlice(say(private))
		if outcome(err) != want || len(f.server.Requests("")) != 1 || fault.Cut != (len(f.server.Messages(alice)) == 1) {
			t.Fatalf("%+v: %s (%v)", fault, outcome(err), err)
		}
		f.checkDiscreet(err.Error())
	}
}

func TestSendThatNeverLeftIsRetryable(t *testing.T) {
	f := newFixture(t)
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	untrusted.StartTLS()
	defer untrusted.Close()
	f.apiURL = untrusted.URL
	err := f.tellAlice(say(private))
	if outcome(err) != "retry" {
		t.Fatal(err)
	}
	f.checkDiscreet(err.Error())
}

func TestAttemptAfterALostAnswerUsesANewConnection(t *testing.T) {
	f := newFixture(t)
	var reused bool
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { reused = c.Reused }})
	f.server.Intercept(func(r telegramtest.Request) telegramtest.Fault {
		if r.Method == "sendMessage" {
			_ = f.Typing(t.Context(), f.DirectChat("7")) // leaves a second connection in the pool
		}
		return telegramtest.Fault{Cut: r.Method == "sendMessage"}
	})
	if err := f.tellAlice(say("a")); outcome(err) != "unknown" {
		t.Fatal(err)
	}
	for _, want := range []bool{false, true} {
		if err := f.Typing(ctx, f.DirectChat("7")); err != nil || reused != want {
			t.Errorf("reused is %v; %v", reused, err)
		}
	}
	if n := f.server.Typing(alice); n != 3 {
		t.Errorf("%d typing calls", n)
	}
}

func TestSendCancelledWhileWaitingIsUnknown(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	f.server.Intercept(func(telegramtest.Request) telegramtest.Fault {
		cancel()
		return telegramtest.Fault{Hang: true}
	})
	for _, want := range []string{"unknown", "retry"} {
		if _, err := f.Send(ctx, f.DirectChat("7"), say("a")); outcome(err) != want {
			t.Errorf("want %s: %v", want, err)
		}
	}
}

func TestSendAndEditFollowAMigration(t *testing.T) {
	const supergroup = -1001234567890
	f := newFixture(t)
	f.server.Intercept(telegramtest.Once("sendMessage", telegramtest.Fault{Code: 400, MigrateTo: supergroup}))
	group := platforms.Chat{ID: "-5", Group: true}
	out := say("Run it?")
	out.ReplyTo, out.Buttons = "3", [][]platforms.Button{{{Label: "Yes", Data: "y"}}}
	receipt, err := f.Send(t.Context(), group, out)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 { // the second changes nothing
		if err := f.Edit(t.Context(), group, receipt.MessageID, say("Approved")); err != nil {
			t.Fatal(err)
		}
	}
	if m := f.server.WaitText(supergroup, "Approved"); m.Edits != 1 || len(m.Buttons) != 0 || m.ReplyTo != 0 {
		t.Errorf("the chat shows %+v", m)
	}
	if err := f.Edit(t.Context(), group, "99", out); outcome(err) != "rejected" {
		t.Errorf("editing a deleted message: %v", err)
	}
}

func TestWhatBreaksALimitIsRejected(t *testing.T) {
	f := newFixture(t)
	button := say("a")
	button.Buttons = [][]platforms.Button{{{Label: "a", Data: strings.Repeat("é", 33)}}}
	for _, out := range []platforms.Outgoing{button, say(strings.Repeat("😀", 2049)), {}} {
		if err := f.tellAlice(out); outcome(err) != "rejected" {
			t.Error(err)
		}
	}
}

// BenchmarkReply is a poll and a formatted reply of 1 KB. It includes the fake server's work.
func BenchmarkReply(b *testing.B) {
	f := newFixture(b)
	reply := strings.Repeat("The build **failed** in `parse.go`.\n- Run the tests\n\n", 20)
	b.ReportAllocs()
	for b.Loop() {
		f.server.Say(alice, "hello")
		if err := errors.Join(f.receive(b.Context(), f, time.Second), f.tellAlice(say(reply))); err != nil {
			b.Fatal(err)
		}
	}
}
