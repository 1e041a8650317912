package slack

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
	"github.com/hermesgw/hermes/platforms/slack/slacktest"
)

const postMessage = "chat.postMessage"

func awkwardText() *rapid.Generator[string] {
	parts := rapid.SampledFrom([]string{
		"<!channel>", "<@UALICE>", "@here", "&", "&amp;", "<", ">", "*", "**", "_", "`", "```", "\n", "\n\n", "\n> ", "\n- ", " ", "word", ":tada:",
		"😀", "漢字", "https://x.y/?a=1&b=2 ", "[label](https://x.y)", "[app](slack://open)", "\n```go\n",
		strings.Repeat("<", 2500), strings.Repeat("**a** b ", 300), strings.Repeat("漢", 3000),
	})
	return rapid.Custom(func(t *rapid.T) string { return strings.Join(rapid.SliceOfN(parts, 1, 12).Draw(t, "parts"), "") })
}

func TestAnyTextArrivesWhole(t *testing.T) {
	f := newFixture(t)
	visible := func(s string) string { return strings.Join(strings.Fields(s), "") }
	rapid.Check(t, func(t *rapid.T) {
		text, before := markup.Parse(awkwardText().Draw(t, "text")), len(f.server.Posts(aliceDM))
		for _, piece := range text.Fit(f.Limits().Text, f.Limits().Size) {
			if _, err := f.tellAlice(platforms.Outgoing{Text: piece}); err != nil {
				t.Fatal(err)
			}
		}
		var shown strings.Builder
		posts := f.server.Posts(aliceDM)
		for _, post := range posts[before:] {
			shown.WriteString(post.Text)
		}
		if visible(shown.String()) != visible(text.String()) || f.server.Pings()+f.server.Previews() > 0 || f.server.Calls(postMessage) != len(posts) {
			t.Fatalf("shown as %q, with %d pings and %d previews", shown.String(), f.server.Pings(), f.server.Previews())
		}
	})
}

func TestACommandIsShownExactlyAndApart(t *testing.T) {
	f := newFixture(t)
	rapid.Check(t, func(t *rapid.T) {
		command := markup.Shorten(awkwardText().Draw(t, "command"), 1000)
		if rapid.Bool().Draw(t, "refused") {
			f.server.Next(postMessage, slacktest.Refuse("invalid_blocks"))
		}
		prompt := markup.Text{{Text: "Approve?", Style: markup.Bold}, {Text: "\n"}, {Text: command, Style: markup.Block}, {Text: "\nReply yes."}}
		if _, err := f.tellAlice(platforms.Outgoing{Text: prompt}); err != nil {
			t.Fatal(err)
		}
		posts := f.server.Posts(aliceDM)
		if p := posts[len(posts)-1]; p.Text != prompt.String() || !slices.Equal(p.Code, []string{command}) || p.Notification != "Approve?\n[code]\nReply yes." {
			t.Fatalf("got %+v", p)
		}
	})
}

func TestButtons(t *testing.T) {
	f := newFixture(t).start()
	f.server.Say(alice, general, "", mention+" do it")
	asked, _ := f.next(), f.next()
	out := say("May I?")
	out.Buttons = [][]platforms.Button{{{Label: "Yes", Data: "y"}, {Label: strings.Repeat("No", 50), Data: "n"}}, {{Label: "Always", Data: "a"}}}
	receipt, err := f.Send(t.Context(), asked.Chat, out)
	if err != nil || asked.Position.After(receipt.Position) {
		t.Fatalf("got %+v, %v", receipt, err)
	}
	post := f.server.Posts(general)[0]
	f.server.Press(bob, post, post.Buttons[2].Value)
	m := f.next()
	if m.Press.Data != "a" || m.Chat != asked.Chat || m.From.ID != bob || m.From.Outsider {
		t.Fatalf("got %+v", m)
	}
	err = errors.Join(f.AnswerPress(t.Context(), m.Press.ID, "Not <yours>."), f.Edit(t.Context(), m.Chat, receipt.MessageID, say("Done")))
	post = f.server.Posts(general)[0]
	if err != nil || post.Text != "Done" || post.Buttons != nil || !slices.Equal(f.server.Notes(bob), []string{"Not <yours>."}) {
		t.Errorf("got %+v, %q, %v", post, f.server.Notes(bob), err)
	}
}

func TestSortsSendErrors(t *testing.T) {
	status := func(code int) slacktest.Fault {
		return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { http.Error(w, "secret", code) }
	}
	for _, c := range []struct {
		method            string
		fault             slacktest.Fault
		rejected, unknown bool
		says              string
	}{
		{postMessage, slacktest.Refuse("not_in_channel"), true, false, "/invite"},
		{postMessage, slacktest.Refuse("an echo: secret"), true, false, "unreadable"},
		{postMessage, slacktest.Refuse("token_revoked"), false, false, "SLACK_BOT_TOKEN"},
		{postMessage, slacktest.Refuse("internal_error"), false, true, "internal_error"},
		{postMessage, slacktest.Throttle(30 * time.Second), false, false, "pause of 30s"},
		{postMessage, slacktest.Cut, false, true, "no answer"},
		{postMessage, status(http.StatusOK), false, true, "SLACK_API_URL"},
		{postMessage, status(http.StatusBadGateway), false, true, "502"},
		{postMessage, status(http.StatusForbidden), false, false, "403"},
		{"conversations.open", slacktest.Cut, false, false, "no answer"},
		{"conversations.open", slacktest.Refuse("user_not_found"), true, false, "user_not_found"},
	} {
		f := newFixture(t)
		f.server.Next(c.method, c.fault)
		_, err := f.tellAlice(say("secret"))
		if err == nil || errors.Is(err, platforms.ErrRejected) != c.rejected || errors.Is(err, platforms.ErrUnknownOutcome) != c.unknown ||
			!strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func outgoingFile(t *testing.T, data []byte) platforms.Outgoing {
	path := filepath.Join(t.TempDir(), "copy")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return platforms.Outgoing{File: &platforms.File{Name: "a.png", Path: path}}
}

func TestASendInDoubtPostsOnce(t *testing.T) {
	for method, out := range map[string]platforms.Outgoing{postMessage: say("once"), "files.completeUploadExternal": outgoingFile(t, []byte("x"))} {
		f := newFixture(t)
		for i, thread := range []string{"", f.server.Say(alice, aliceDM, "", "a thread")} {
			chat, began := chatOf(aliceDM, thread, alice), time.Now()
			out.Key, out.DoubtSince = "KEY"+thread, time.Time{}
			f.server.Next(method, slacktest.Refuse("fatal_error"), slacktest.Cut)
			for range 2 { // the first posts nothing, and the second posts
				if _, err := f.Send(t.Context(), chat, out); !errors.Is(err, platforms.ErrUnknownOutcome) {
					t.Fatalf("%s: got %v", method, err)
				}
				out.DoubtSince = began
			}
			for range pageSize {
				f.server.Say(alice, aliceDM, thread, "chatter")
			}
			receipt, err := f.Send(t.Context(), chat, out)
			if posts := f.server.Posts(aliceDM); err != nil || len(posts) != i+1 || posts[i].TS != receipt.MessageID || posts[i].Thread != thread {
				t.Fatalf("%s: got %+v, %v", method, posts, err)
			}
		}
	}
}

func TestAPostThatSlackIsStillWorkingOnIsNotDoubled(t *testing.T) {
	f, out := newFixture(t), say("once")
	out.Key = "KEY"
	var finishPost func()
	read := make(chan struct{})
	f.server.Next(postMessage, func(_ http.ResponseWriter, r *http.Request, handle http.HandlerFunc) {
		body, _ := io.ReadAll(r.Body)
		late := r.Clone(t.Context())
		late.Body = io.NopCloser(bytes.NewReader(body))
		finishPost = func() { handle(httptest.NewRecorder(), late) }
		close(read)
		panic(http.ErrAbortHandler)
	})
	if _, err := f.tellAlice(out); !errors.Is(err, platforms.ErrUnknownOutcome) {
		t.Fatalf("got %v", err)
	}
	f.server.Next("conversations.history", func(w http.ResponseWriter, r *http.Request, handle http.HandlerFunc) {
		handle(w, r)
		<-read
		finishPost()
	})
	f.settle = time.Second
	out.DoubtSince = time.Now()
	if _, err := f.tellAlice(out); err != nil || len(f.server.Posts(aliceDM)) != 1 {
		t.Errorf("got %+v, %v", f.server.Posts(aliceDM), err)
	}
}

func TestASendThatCannotBeLookedUpIsLabelled(t *testing.T) {
	for _, out := range []platforms.Outgoing{say("once"), outgoingFile(t, []byte("x"))} {
		f := newFixture(t)
		f.server.Next("conversations.history", slacktest.Refuse("missing_scope"))
		out.Key, out.DoubtSince = "KEY", time.Now()
		_, err := f.tellAlice(out)
		if posts := f.server.Posts(aliceDM); err != nil || len(posts) != 1 || !strings.HasPrefix(posts[0].Text, platforms.RepeatLabel) {
			t.Errorf("got %+v, %v", posts, err)
		}
	}
}

func TestFilesGoBothWays(t *testing.T) {
	f, data := newFixture(t).start(), bytes.Repeat([]byte("<html>\x00\xff\r\n"), 9999)
	f.server.Say(alice, aliceDM, "", "", f.server.Attach(slacktest.File{Name: "a.html", MIME: "text/html", Data: data}))
	attachment := f.next().Attachments[0]
	if f.server.Calls("download")+f.server.Calls("files.info") > 0 || attachment.Size != int64(len(data)) {
		t.Errorf("fetched early, or described wrongly: %+v", attachment)
	}
	var got bytes.Buffer
	if err := f.Download(t.Context(), attachment, &got); err != nil || !bytes.Equal(got.Bytes(), data) {
		t.Fatalf("got %d bytes, %v", got.Len(), err)
	}
	if _, err := f.tellAlice(outgoingFile(t, data)); err != nil || !bytes.Equal(f.server.Posts(aliceDM)[0].File.Data, data) {
		t.Fatalf("the upload differs or failed: %v", err)
	}
	if _, err := f.tellAlice(outgoingFile(t, nil)); !errors.Is(err, platforms.ErrRejected) {
		t.Errorf("an empty file gave %v", err)
	}
}

func TestDownloadsOnlyFilesAndOnlyFromSlack(t *testing.T) {
	var visits atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer elsewhere.Close()
	f := newFixture(t).start()
	f.server.Next("download",
		func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
		},
		func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			r.Header.Del("Authorization")
			serve(w, r)
		},
		func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
			_, _ = io.WriteString(w, "<html>Sign in</html>")
		})
	for _, c := range []struct{ url, want string }{{elsewhere.URL, "not Slack's"}, {"", "HTTP 302"}, {"", "sign-in"}, {"", "sign-in"}} {
		f.server.Say(alice, aliceDM, "", "", f.server.Attach(slacktest.File{Name: "a.pdf", Data: []byte("x"), URL: c.url}))
		var got bytes.Buffer
		if err := f.Download(t.Context(), f.next().Attachments[0], &got); err == nil || !strings.Contains(err.Error(), c.want) || got.Len() > 0 || visits.Load() > 0 {
			t.Errorf("got %q and %v after %d visits, want %q", got.String(), err, visits.Load(), c.want)
		}
	}
}

// It asks only the rule, and sends nothing.
func TestRedirectsTakeTheTokenOnlyToSlack(t *testing.T) {
	f := newFixture(t)
	get, post := &http.Request{Method: http.MethodGet}, &http.Request{Method: http.MethodPost}
	for _, c := range []struct {
		to            string
		via           []*http.Request
		follow, token bool
	}{
		{"https://files-origin.slack.com/a", []*http.Request{get}, true, true},
		{"https://slack-files.com/a", []*http.Request{get}, true, false},
		{"https://cdn.slack-edge.com/a", []*http.Request{get, get}, true, false},
		{"http://files.slack.com/a", []*http.Request{get}, false, false},
		{"https://slack.com.example/a", []*http.Request{get}, false, false},
		{"https://files.slack.com/a", []*http.Request{post}, false, false},
		{"https://files.slack.com/a", []*http.Request{get, get, get, get}, false, false},
	} {
		next := httptest.NewRequest(http.MethodGet, c.to, nil)
		if err := f.followFile(next, c.via); (err == nil) != c.follow || (next.Header.Get("Authorization") != "") != c.token {
			t.Errorf("%s: got %v, with the header %v", c.to, err, next.Header)
		}
	}
}

const paragraphOfReply = "The build **failed** in `parse.go`.\n- Run the tests\n\n"

func BenchmarkReply(b *testing.B) {
	f := newFixture(b).start()
	reply := strings.Repeat(paragraphOfReply, 20)
	b.ReportAllocs()
	for b.Loop() {
		f.server.Say(alice, aliceDM, "", "hello")
		<-f.inbox
		if _, err := f.tellAlice(say(reply)); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkRender(b *testing.B) {
	for name, bytes := range map[string]int{"10KB": 10_000, "1MB": 1_000_000} {
		text := slices.Repeat(markup.Parse(paragraphOfReply), bytes/len(paragraphOfReply))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(bytes))
			for b.Loop() {
				if _, err := json.Marshal(richText("", text)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
