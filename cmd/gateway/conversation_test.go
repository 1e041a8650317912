package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
)

func isSummary(r llmtest.Request) bool { return strings.HasPrefix(r.System, "Summarise") }

// narrow is a model that refuses more than so many bytes, and otherwise follows script.
func narrow(window int, script func(llmtest.Request) llmtest.Response) func(llmtest.Request) llmtest.Response {
	return func(r llmtest.Request) llmtest.Response {
		size := 0
		for _, m := range r.Messages {
			size += len(m.Text)
		}
		if size > window {
			return llmtest.Response{Status: 400, Body: `{"error":{"message":"This model's maximum context length is exceeded"}}`}
		}
		return script(r)
	}
}

func summarising(r llmtest.Request) llmtest.Response {
	if isSummary(r) {
		return llmtest.Response{Text: "the gist"}
	}
	return hermestest.Obey(r)
}

func (b *bot) lastRequest() llmtest.Request {
	requests := b.Model.Requests()
	return requests[len(requests)-1]
}

// expectWholeCalls fails if a call and its result were ever parted. The model clients would
// mend that unseen, by making up a result or dropping one.
func (b *bot) expectWholeCalls() {
	b.t.Helper()
	for _, r := range b.Model.Requests() {
		if r.Messages[0].Role != llm.User || strings.Contains(r.Body, "no result was recorded") {
			b.t.Fatalf("an invalid history: %.2000s", r.Body)
		}
	}
	if rejected := b.Model.Rejected(); len(rejected) > 0 {
		b.t.Fatal(rejected)
	}
}

func TestThreeHundredTurnsInASmallWindow(t *testing.T) {
	b := startBot(t, "")
	b.Model.Script(narrow(32_000, func(r llmtest.Request) llmtest.Response {
		if turn, ok := strings.CutPrefix(r.Last().Text, "both "); ok {
			return llmtest.Response{Calls: []llm.Call{hermestest.Shell("seq 150"), hermestest.Shell("echo " + turn)}}
		}
		return summarising(r)
	}))
	for i := range 300 {
		turn := fmt.Sprintf("turn%d.", i)
		if i%25 != 24 {
			b.ask(owner, "both "+turn, turn)
			continue
		}
		b.telegram.Say(owner, "run: echo "+turn+" > begun; sleep 60")
		b.Wait("the command", func() bool { return strings.Contains(b.WorkFile("begun"), turn) })
		if i%50 == 24 {
			b.ask(owner, "/stop", "Stopped")
		} else {
			b.after(func() { b.Kill(); b.Start() }, owner, "result:")
		}
	}
	b.expectWholeCalls()
	b.expect(owner, "dropped its oldest part", 0)
	contains(t, b.lastRequest().Messages[0].Text, "the gist")
}

func TestWhenSummarisingFailsTheConversationIsCutAndGoesOn(t *testing.T) {
	b := startBot(t, "")
	b.Model.Script(narrow(3000, func(r llmtest.Request) llmtest.Response {
		if isSummary(r) {
			return llmtest.Response{Status: 400, Body: "no"}
		}
		return hermestest.Obey(r)
	}))
	for i := range 15 {
		b.ask(owner, fmt.Sprintf("run: seq 60; echo turn%d", i), fmt.Sprintf("turn%d", i))
	}
	if len(b.holding(owner, "dropped its oldest part")) == 0 {
		t.Error("the person was not told")
	}
	// One message that can never fit costs nothing of the history.
	b.ask(owner, strings.Repeat("long ", 700), "too long for the model")
	b.ask(owner, "still there?", "ack still there?")
	contains(t, b.lastRequest().Body, "turn14")
	b.expectWholeCalls()
}

func TestAModelThatCannotSeeAnswersAPictureThatFillsItsWindow(t *testing.T) {
	type script = func(llmtest.Request) llmtest.Response
	blind := func(otherwise script) script {
		return func(r llmtest.Request) llmtest.Response {
			if strings.Contains(r.Body, "data:image/png") {
				return llmtest.Response{Status: 400, Body: `{"error":{"message":"This model does not support image input"}}`}
			}
			return otherwise(r)
		}
	}
	b := startBot(t, "")
	// A server may object to either first.
	for user, model := range map[int64]script{alice: blind(narrow(3000, summarising)), bob: narrow(3000, blind(summarising))} {
		b.Model.Script(model)
		for range 4 {
			b.ask(user, strings.Repeat("word ", 60), "ack")
		}
		picture := telegramtest.File{Name: "a.png", MIME: "image/png", Data: []byte("\x89PNG\r\n\x1a\n")}
		b.after(func() { b.telegram.SendFile(user, picture, "look "+strings.Repeat("here ", 160)) }, user, "summarised")
		b.settle()
		b.expect(user, "ack look", 1)
		b.expect(user, "This model cannot see pictures", 1)
	}
}

func TestAnOutageAtTheThresholdLosesNoHistory(t *testing.T) {
	b := startBot(t, "model:\n  context_length: 4000\n")
	for i := range 4 {
		b.ask(owner, fmt.Sprint("marker", i, strings.Repeat(" pad", 260)), "ack")
	}
	b.Model.Script(func(llmtest.Request) llmtest.Response { return llmtest.Response{Status: 401, Body: "down"} })
	b.ask(owner, "now", "did not answer")
	b.Model.Script(summarising)
	b.ask(owner, "again", "ack again")
	requests := b.Model.Requests()
	if summary := requests[len(requests)-2]; !isSummary(summary) || !strings.Contains(summary.Body, "marker0") {
		t.Errorf("the oldest message did not reach the summary: %.500s", summary.Body)
	}
}

func TestUndoRetryCompressAndUsage(t *testing.T) {
	b := startBot(t, "approvals:\n  destructive_slash_confirm: false\ncompression:\n  protect_last_n: 2\n")
	b.Model.Script(summarising)
	b.ask(alice, "/undo", "nothing to undo")
	b.ask(alice, "/compress", "too short")
	b.ask(alice, "keep this for later", "ack")
	b.ask(alice, "run: echo mistake", "result:")
	b.ask(alice, "/undo", "forgotten")
	b.ask(alice, "second", "ack second")
	b.ask(alice, "/retry", "ack second")
	if r := b.lastRequest(); len(r.Messages) != 3 || strings.Contains(r.Body, "mistake") {
		t.Errorf("after /undo and /retry: %+v", r.Messages)
	}
	contains(t, b.ask(alice, "/usage", "Model calls since /new: 5").Text, "4 messages")

	b.ask(alice, "/compress the plan", "summarised 2 messages")
	contains(t, b.lastRequest().Body, "the plan", "keep this for later")
	b.Kill()
	b.Start()
	b.ask(alice, "third", "ack third")
	if m := b.lastRequest().Messages; !strings.Contains(m[0].Text, "the gist") || strings.Contains(b.lastRequest().Body, "keep this") {
		t.Errorf("after /compress: %+v", m)
	}
}

func TestDestructiveCommandsAskFirst(t *testing.T) {
	b := startBot(t, "")
	b.ask(alice, "/clear", "new conversation") // nothing to lose
	b.ask(alice, "precious", "ack")
	prompt := b.ask(alice, "/reset", question)
	b.after(func() { b.telegram.Press(alice, prompt, "Cancel") }, alice, "nothing has changed")
	b.ask(alice, "/undo", question)
	b.ask(alice, "shall we go on?", "ack shall")
	b.ask(alice, "yes", "ack yes") // meant for the model
	contains(t, b.lastRequest().Body, "precious")

	b.ask(alice, "/new", question)
	b.ask(alice, "/approve always", "Only an owner")
	b.revive()
	b.ask(alice, "yes", "new conversation")

	b.ask(owner, "hello", "ack")
	prompt = b.ask(owner, "/new", question)
	b.after(func() { b.telegram.Press(owner, prompt, "Always") }, owner, "new conversation")
	b.Wait("the setting", func() bool {
		saved, _ := os.ReadFile(filepath.Join(b.Home, "config.yaml"))
		return strings.Contains(string(saved), "destructive_slash_confirm: false")
	})
	b.ask(owner, "hello", "ack")
	b.ask(owner, "/new", "new conversation")
}

func TestAModelIsChosenForOneConversation(t *testing.T) {
	b := startBot(t, "")
	b.ask(alice, "/model other", "Only an owner")
	b.ask(owner, "/model qwen3:8b", "uses qwen3:8b")
	for user, want := range map[int64]string{owner: "qwen3:8b", alice: "scripted"} {
		if b.ask(user, "hello", "ack"); b.lastRequest().Model != want {
			t.Errorf("user %d got the model %q", user, b.lastRequest().Model)
		}
	}
	contains(t, b.ask(owner, "/status", "Model:").Text, "qwen3:8b")
	b.ask(owner, "/model default", "uses scripted")
}

// BenchmarkTurn times a reply through the built binary, near a given message of a conversation.
func BenchmarkTurn(b *testing.B) {
	// Each figure is the mean over a stretch, which at 1000 spans a whole cycle of compaction.
	for _, stretch := range []struct{ from, to int }{{4, 16}, {890, 1110}} {
		b.Run(fmt.Sprint("message ", (stretch.from+stretch.to)/2), func(b *testing.B) {
			server := telegramtest.New(b)
			g := hermestest.New(b, "TELEGRAM_BOT_TOKEN="+server.Token, "TELEGRAM_API_URL="+server.URL, "TELEGRAM_SEND_RATE=0", "TELEGRAM_ALLOWED_USERS=100",
				"OPENAI_BASE_URL="+instantModel(b))
			g.Append("config.yaml", "approvals:\n  destructive_slash_confirm: false\n")
			g.Start()
			sent := 0
			replies := make(chan struct{}, 1)
			server.Intercept(func(r telegramtest.Request) telegramtest.Fault {
				if text := r.Params.Get("text"); text == sentence || strings.HasPrefix(text, "Started") {
					replies <- struct{}{}
				}
				return telegramtest.Fault{}
			})
			say := func(text string) { server.Say(owner, text); sent += 2; <-replies }
			for b.Loop() {
				if sent == 0 || sent >= stretch.to {
					b.StopTimer()
					say("/new")
					for sent = 0; sent < stretch.from; {
						say(sentence)
					}
					b.StartTimer()
				}
				say(sentence)
			}
		})
	}
}

const sentence = "A message of about the length that people write in a chat, with a few more words"

// instantModel answers without reading, so that the fake's own work stays out of a timing.
func instantModel(b *testing.B) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, llmtest.Stream(`{"choices":[{"delta":{"content":"`+sentence+`"},"finish_reason":"stop"}]}`, "[DONE]"))
	}))
	b.Cleanup(server.Close)
	return server.URL
}

func TestRetryAfterAFailureTakesUpThatMessageAndNoOther(t *testing.T) {
	b := startBot(t, "")
	b.ask(owner, "run: echo ran >> runs", "result:")
	b.Model.Script(func(llmtest.Request) llmtest.Response {
		return llmtest.Response{Status: 400, Body: `{"error":{"message":"cannot parse: private words"}}`}
	})
	b.ask(owner, "private words", "did not answer")
	b.ask(owner, "/retry", "did not answer")
	b.Model.Script(hermestest.Obey)
	b.ask(owner, "/retry", "ack private words")

	b.Model.Script(hang)
	b.telegram.Say(owner, "stopped words")
	b.ask(owner, "/stop", "Stopped")
	b.Model.Script(hermestest.Obey)
	b.ask(owner, "/retry", "ack stopped words")
	b.ask(owner, "run: true", "result:")
	b.ask(owner, "!false", "Exit code 1")
	b.ask(owner, "/retry", "cannot retry")
	if b.WorkFile("runs") != "ran\n" || strings.Contains(b.Console(), "private words") {
		t.Errorf("the command left %q, or the log holds a message", b.WorkFile("runs"))
	}
}

func TestOneLargeResultOrMessageCostsNoHistory(t *testing.T) {
	b := startBot(t, "model:\n  context_length: 1500\n")
	b.Model.Script(narrow(6000, summarising))
	b.ask(alice, "early marker", "ack")
	b.ask(alice, "run: seq 20000", "result:")
	contains(t, b.lastRequest().Body, "early marker")

	b.Model.Script(func(llmtest.Request) llmtest.Response { return llmtest.Response{Text: "noted"} })
	b.ask(bob, "document "+strings.Repeat("word ", 700), "noted")
	b.ask(bob, "what does it say?", "noted")
	requests := b.Model.Requests()
	if summary := requests[len(requests)-2]; !isSummary(summary) || !strings.Contains(summary.Body, "document word") {
		t.Errorf("the document was not summarised: %.300s", summary.Body)
	}
	b.expect(alice, "dropped", 0)
	b.expect(bob, "dropped", 0)
}
