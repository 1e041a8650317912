package discord

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/discord/discordtest"
	"github.com/hermesgw/hermes/platforms/markup"
	"github.com/hermesgw/hermes/platforms/platformtest"
)

func (f *fixture) failPost(match string, status int, body string) {
	f.server.Fail(discordtest.Fault{Method: http.MethodPost, Match: match, Status: status, Body: body})
}

func TestSendAndEdit(t *testing.T) {
	f := newFixture(t)
	direct, out := f.server.Direct(alice), plain("May I?")
	out.Buttons = [][]platforms.Button{nil}
	for label := range strings.SplitSeq("abcdef", "") {
		out.Buttons[0] = append(out.Buttons[0], platforms.Button{Label: label, Data: label})
	}
	early := f.say(direct, "yes")
	receipt := f.send(f.DirectChat(alice), out)
	equal(t, position(early).After(receipt.Position), false)
	equal(t, position(f.say(direct, "yes")).After(receipt.Position), true)
	equal(t, len(f.server.ShownIn(direct)[0].Buttons), 6)

	f.restart()
	f.must(f.Edit(t.Context(), f.DirectChat(alice), receipt.MessageID, plain("Done, @everyone https://a.example")))
	equal(t, f.texts(direct), []string{"Done, @everyone https://a.example"})
	equal(t, len(f.server.ShownIn(direct)[0].Buttons)+f.server.Pings()+f.server.Count("preview"), 0)

	f.send(platforms.Chat{ID: general}, plain("a home channel"))
	equal(t, f.texts(general), []string{"a home channel"})
}

func TestThreadIsMadeByTheFirstSend(t *testing.T) {
	for _, restart := range []bool{false, true} {
		f := newFixture(t)
		f.connect()
		f.say(general, atBot+"Why is it slow?\nDetails")
		chat := f.next().Chat
		if restart {
			f.restart()
		}
		f.must(f.Typing(t.Context(), chat))
		equal(t, f.server.ThreadName(chat.Thread), "")

		f.server.Fail(discordtest.Fault{Method: http.MethodPost, Match: "/threads", Cut: true})
		if _, err := f.Send(t.Context(), chat, plain("one")); err == nil || errors.Is(err, platforms.ErrUnknownOutcome) {
			t.Errorf("got %v", err)
		}
		f.send(chat, plain("one"))
		f.restart()
		f.send(chat, plain("two"))
		equal(t, f.texts(chat.Thread), []string{"one", "two"})
		equal(t, strings.HasSuffix(f.server.ThreadName(chat.Thread), "Why is it slow?"), true)
	}
}

func TestRefusedThreadFallsBackToTheChannel(t *testing.T) {
	for _, refusedPath := range []string{"/threads", "/messages"} {
		f := newFixture(t)
		f.connect()
		f.say(general, atBot+"hi")
		chat := f.next().Chat
		f.failPost(refusedPath, 403, `{"code": 50013}`)
		receipt := f.send(chat, plain("one"))
		f.send(chat, plain("two"))
		f.must(f.Edit(t.Context(), chat, receipt.MessageID, plain("edited")))
		equal(t, f.texts(general), []string{"edited", "two"})
		f.say(general, atBot+"go on")
		equal(t, f.next().Chat, inGeneral(""))
	}
}

func TestOtherThreadsNeverFallBack(t *testing.T) {
	f := newFixture(t)
	theirs := f.server.NewThread(alice)
	f.failPost(theirs+"/messages", 403, `{"code": 50001}`)
	for _, thread := range []string{theirs, "404"} {
		if _, err := f.Send(t.Context(), inGeneral(thread), plain("private")); !errors.Is(err, platforms.ErrRejected) {
			t.Errorf("got %v", err)
		}
	}
	equal(t, f.texts(general), nil)
}

func TestSendErrors(t *testing.T) {
	for _, c := range []struct {
		status            int
		body              string
		rejected, unknown bool
		pause             time.Duration
	}{
		{status: 403, body: `{"code": 50007, "message": "secret"}`, rejected: true},
		{status: 413, body: `too large`, rejected: true},
		{status: 403, body: `<html>a proxy's secret`},
		{status: 401, body: `{"code": 0}`},
		{status: 502, body: `secret`, unknown: true},
		{status: 200, body: `<html>secret`, unknown: true},
		{status: 429, body: `{"retry_after": 30.5}`, pause: 30500 * time.Millisecond},
		{status: 429, body: `<html>`, pause: time.Second},
	} {
		f := newFixture(t)
		f.failPost("/messages", c.status, c.body)
		_, err := f.Send(t.Context(), inGeneral(""), plain("secret"))
		var pause time.Duration
		if limit, ok := errors.AsType[*platforms.RateLimitError](err); ok {
			pause = limit.RetryAfter
		}
		if err == nil || errors.Is(err, platforms.ErrRejected) != c.rejected || errors.Is(err, platforms.ErrUnknownOutcome) != c.unknown || pause != c.pause {
			t.Fatalf("%d %s: got %v", c.status, c.body, err)
		}
		f.checkClean(err.Error())
	}
}

func TestGlobalLimitHoldsEveryChat(t *testing.T) {
	f := newFixture(t)
	f.failPost("/messages", 429, `{"retry_after": 30, "global": true}`)
	for _, chat := range []platforms.Chat{inGeneral(""), f.DirectChat(alice)} {
		_, err := f.Send(t.Context(), chat, plain("hi"))
		if _, ok := errors.AsType[*platforms.RateLimitError](err); !ok {
			t.Errorf("got %v", err)
		}
	}
	equal(t, f.server.Count("POST /users/@me/channels"), 0)
}

func TestSpentBucketHoldsItsChannel(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset-After", "30.0")
		_, _ = w.Write([]byte(`{"id": "1"}`))
	}))
	defer server.Close()
	a, _ := New(Options{Token: discordtest.Token(), APIURL: server.URL})
	var held []bool
	for _, id := range []string{"1", "1", "2"} {
		_, err := a.Send(t.Context(), platforms.Chat{ID: id, Group: true}, plain("hi"))
		held = append(held, err != nil)
	}
	equal(t, held, []bool{false, true, false})
}

func TestCutSendIsPostedOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "copy")
	if err := os.WriteFile(path, []byte("\x00data"), 0o600); err != nil {
		t.Fatal(err)
	}
	file := platforms.Outgoing{File: &platforms.File{Name: "a\".py", MIME: "text/x-python", Path: path}}
	for _, out := range []platforms.Outgoing{plain(" *once*\n"), file} {
		for _, age := range []time.Duration{0, time.Hour} {
			f := newFixture(t)
			f.server.Set(func(s *discordtest.Settings) { s.ForgetNonces = age > 0 })
			f.server.Fail(discordtest.Fault{Method: http.MethodPost, Match: "/messages", Cut: true})
			out.Key, out.DoubtSince, out.DoubtAfter = strings.Repeat("A", 20), time.Time{}, platforms.Position{}
			if _, err := f.Send(t.Context(), inGeneral(""), out); !errors.Is(err, platforms.ErrUnknownOutcome) {
				t.Fatalf("got %v", err)
			}
			f.restart()
			out.DoubtSince = time.Now().Add(-age)
			receipt := f.send(inGeneral(""), out)
			shown := f.server.ShownIn(general)
			equal(t, len(shown), 1)
			equal(t, receipt.Position, position(shown[0].ID))
			if out.File != nil {
				equal(t, shown[0].File, &platformtest.File{Name: "a\".py", MIME: "text/x-python", Data: []byte("\x00data")})
			}

			out.Key = strings.Repeat("B", 20) // the same content, meant as another message
			f.restart()
			out.DoubtAfter = receipt.Position
			f.send(inGeneral(""), out)
			equal(t, len(f.server.ShownIn(general)), 2)
		}
	}
}

func TestASendThatNeitherNonceNorHistoryCanSettleIsLabelled(t *testing.T) {
	for _, blind := range []discordtest.Fault{
		{Status: http.StatusOK, Body: "[]"}, // the answer to a bot without Read Message History
		{Status: http.StatusForbidden, Body: `{"code":50001}`},
	} {
		f, out := newFixture(t), plain("once")
		f.server.Set(func(s *discordtest.Settings) { s.ForgetNonces = true })
		blind.Method, blind.Match = http.MethodGet, "/messages"
		f.server.Fail(blind)
		out.Key, out.DoubtSince = strings.Repeat("A", 20), time.Now().Add(-time.Hour)
		for range 2 { // the second attempt finds the first, label and all
			f.send(inGeneral(""), out)
			shown := f.server.ShownIn(general)
			equal(t, len(shown), 1)
			equal(t, shown[0].Text, platforms.RepeatLabel+"once")
		}
	}
}

func TestALabelledMessageGetsNoSecondLabel(t *testing.T) {
	f, out := newFixture(t), plain("once").AsRepeat() // a text has room for one
	out.DoubtSince = time.Now().Add(-time.Hour)
	f.send(inGeneral(""), out)
	equal(t, f.texts(general), []string{platforms.RepeatLabel + "once"})
}

func BenchmarkReply(b *testing.B) {
	f := newFixture(b)
	f.timing.watch = time.Second
	f.connect()
	direct, reply := f.server.Direct(alice), strings.Repeat("The build **failed** in `parse.go`.\n- Run the tests\n\n", 20)
	b.ReportAllocs()
	for b.Loop() {
		f.say(direct, "hello")
		f.send(f.next().Chat, platforms.Outgoing{Text: markup.Parse(reply)})
	}
}

func TestAReplyNeverCostsTheAnswer(t *testing.T) {
	f := newFixture(t)
	asked := f.say(general, "why?")
	reply := func(in platforms.Chat, to string) string {
		out := plain("because")
		out.ReplyTo = general + "/" + to
		_, id, _ := strings.Cut(f.send(in, out).MessageID, "/")
		repliesTo, _ := f.server.Look(id)
		return repliesTo
	}
	equal(t, reply(inGeneral(""), asked), asked)
	equal(t, reply(inGeneral(""), "404"), "") // deleted
	equal(t, reply(inGeneral(asked), asked), "")
	equal(t, f.server.Count("POST /channels/{channel}/messages"), 3)
	f.failPost("/messages", 403, `{"code": 160002}`)
	equal(t, reply(inGeneral(""), asked), "")
	equal(t, f.server.Pings(), 0)
}

func TestAReactionReplacesTheMarkOfWork(t *testing.T) {
	f := newFixture(t)
	for end, want := range map[platforms.Reaction]string{platforms.Done: "✅", platforms.Failed: "❌", platforms.NoReaction: ""} {
		id := f.say(general, "go")
		react := func(r platforms.Reaction) string {
			f.must(f.React(t.Context(), inGeneral(id), general+"/"+id, r))
			_, reactions := f.server.Look(id)
			return reactions
		}
		equal(t, react(platforms.Working), "👀")
		equal(t, react(end), want)
	}

	f.server.Fail(discordtest.Fault{Method: http.MethodPut, Match: "/@me", Status: 429, Body: `{"retry_after": 30}`})
	for _, r := range []platforms.Reaction{platforms.Working, platforms.Done} {
		err := f.React(t.Context(), inGeneral(""), general+"/"+f.say(general, "go"), r)
		if _, closesChat := errors.AsType[*platforms.RateLimitError](err); err == nil || closesChat {
			t.Errorf("got %v", err)
		}
	}
	f.send(inGeneral(""), plain("not held back"))
}
