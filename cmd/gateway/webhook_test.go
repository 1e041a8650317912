package main

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
)

const hookSecret = "made-up-hook-secret"

// unusedPort is one that was free a moment ago.
func unusedPort(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

// A hookSender posts to a gateway as GitHub does.
type hookSender struct {
	t      testing.TB
	port   string
	client *http.Client
}

func newHookSender(t testing.TB) hookSender {
	return hookSender{t, unusedPort(t), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
}

func (h hookSender) env() []string {
	return []string{"WEBHOOK_ENABLED=true", "WEBHOOK_HOST=127.0.0.1", "WEBHOOK_PORT=" + h.port, "WEBHOOK_SECRET=" + hookSecret}
}

// try gives 0 if the gateway does not answer.
func (h hookSender) try(route, body string) int {
	mac := hmac.New(sha256.New, []byte(hookSecret))
	mac.Write([]byte(body))
	request, _ := http.NewRequest(http.MethodPost, "http://127.0.0.1:"+h.port+"/webhooks/"+route, strings.NewReader(body))
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	request.Header.Set("X-GitHub-Delivery", fmt.Sprintf("%x", sha256.Sum256([]byte(body)))) // a redelivery keeps its id
	response, err := h.client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func (h hookSender) send(route, body string, want int) {
	h.t.Helper()
	if got := h.try(route, body); got != want {
		h.t.Fatalf("%s answered %d, want %d", route, got, want)
	}
}

// obeyFirstLine is Obey for a prompt whose first line is the order.
func obeyFirstLine(r llmtest.Request) llmtest.Response {
	if last := &r.Messages[len(r.Messages)-1]; last.Role == llm.User {
		line, _, _ := strings.Cut(last.Text, "\n")
		r.Messages = []llm.Message{{Role: llm.User, Text: line}}
	}
	return hermestest.Obey(r)
}

func TestWebhookRoutes(t *testing.T) {
	h := newHookSender(t)
	b := newBot(t, append(h.env(), "TELEGRAM_HOME_CHANNEL=100")...)
	b.Model.Script(obeyFirstLine)
	b.Append("config.yaml", `platforms:
  webhook:
    extra:
      routes:
        guest: {prompt: "say: seen #{n}\n{title}", deliver: telegram}
        member: {prompt: "run: echo $((6*7)) > f; cat f", toolsets: [terminal], deliver: "telegram:101"}
        flagged: {prompt: "run: rm -rf ./kept", toolsets: [terminal], role: owner, deliver: telegram}
        direct: {prompt: "**Alert** {text}", deliver: telegram, deliver_only: true, deliver_extra: {chat_id: "{to}"}}
        typo: {event: [push]}
`)
	b.Start()
	offered := func() []string { all := b.Model.Requests(); return all[len(all)-1].Tools }

	b.after(func() { h.send("guest", `{"n": 7, "title": "Do {n} things"}`, 202) }, owner, "seen #7")
	contains(t, b.Model.Requests()[0].Last().Text, "[Untrusted content", "\nDo {n} things\n")
	if slices.ContainsFunc(offered(), func(name string) bool { return !strings.HasPrefix(name, "web_") && name != "vision_analyze" }) {
		t.Errorf("a route without toolsets has %v", offered())
	}
	b.after(func() { h.send("member", `{}`, 202) }, alice, "42")
	if slices.Contains(offered(), "read_file") || b.WorkFile("f") != "" {
		t.Errorf("a member's route has %v, or wrote in the owner's folder", offered())
	}
	b.after(func() { h.send("flagged", `{}`, 202) }, owner, "unattended_mode")
	b.after(func() { h.send("direct", `{"to": 102, "text": "[a](https://b.example) *c*"}`, 202) }, bob, "[a](https://b.example) *c*")

	h.send("typo", `{}`, 503)
	h.send("later", `{}`, 404)
	b.Append("config.yaml", "        later: {prompt: 'say: added', deliver: telegram}\n")
	b.after(func() { h.send("later", `{}`, 202) }, owner, "added")
	contains(t, b.Run("status"), "webhook: listening on 127.0.0.1:"+h.port, "the nearest known key is events", "flagged runs as an owner")
}

func TestWebhookCommands(t *testing.T) {
	t.Parallel()
	h := newHookSender(t)
	g := hermestest.New(t, h.env()...)
	g.Append("webhook_subscriptions.json", `{"old": {"secret": "`+hookSecret+`", "prompt": "say: from before", "deliver": "log"}}`)
	contains(t, g.Run("webhook", "subscribe", "My Hook", "--events", "issues, push", "--prompt", `say: number {n}\nend`), "/webhooks/my-hook", "Secret:", "issues, push")
	g.Start() // with no platform, and nothing on its input

	contains(t, g.Run("webhook", "test", "my-hook", "--payload", `{"n": 3}`), "202")
	contains(t, g.Run("webhook", "test", "my-hook", "--event", "star"), "ignored")
	h.send("old", `{}`, 202)
	g.WaitIdle()
	contains(t, g.Run("webhook", "log", "my-hook"), "  number 3\n  end")
	contains(t, g.Run("webhook", "log", "old"), "from before")

	g.Run("webhook", "remove", "old")
	if list := g.Run("webhook", "list", "--json"); strings.Contains(list, `"old"`) || strings.Contains(list, `"secret"`) {
		t.Errorf("the list has a removed route or a secret:\n%s", list)
	}
	h.send("old", `{"a": 1}`, 404)
	for want, args := range map[string][]string{
		"no route is named": {"remove", "old"}, "its name must be": {"subscribe", "../x"},
		"deliver_only needs": {"subscribe", "x", "--deliver-only"}, "--deliver must be": {"subscribe", "x", "--deliver", "telegarm"},
		`no skill "triag"`: {"subscribe", "x", "--skills", "triag"},
	} {
		if out, code := g.Try("", append([]string{"webhook"}, args...)...); code != 1 || !strings.Contains(out, want) {
			t.Errorf("%v: exit code %d, %s", args, code, out)
		}
	}
	g.Stop()
}

func TestKillAfterAWebhookIsAccepted(t *testing.T) {
	t.Parallel()
	h := newHookSender(t)
	g := hermestest.New(t, h.env()...)
	g.Append("config.yaml", "webhook: {rate_limit: 1000, routes: {r: {prompt: 'say: <{n}>'}}}")
	g.Model.Script(func(llmtest.Request) llmtest.Response { return llmtest.Response{Fault: llmtest.Hang} })
	g.Start()

	const events = 40
	body := func(n int) string { return fmt.Sprintf(`{"n": %d}`, n) }
	statuses, done := make([]int, events), make(chan struct{}, events)
	var senders sync.WaitGroup
	for n := range events {
		senders.Go(func() {
			statuses[n] = h.try("r", body(n))
			done <- struct{}{}
		})
	}
	<-done
	g.Kill()
	senders.Wait()

	g.Model.Script(hermestest.Obey)
	g.Start()
	for n, before := range statuses { // each is sent again, under a new delivery id
		if now := h.try("r", body(n)); now != 200 && (before == 202 || now != 202) {
			t.Errorf("event %d got %d before the kill, and %d after", n, before, now)
		}
	}
	g.WaitIdle()
	log := g.Run("webhook", "log", "r")
	for n := range events {
		if got := strings.Count(log, fmt.Sprintf("<%d>", n)); got != 1 {
			t.Errorf("event %d was answered %d times", n, got)
		}
	}
	contains(t, log, "Waiting: 0")
}

// BenchmarkWebhooksAccepted has 32 senders post signed events of 1 KB, while the gateway answers them.
func BenchmarkWebhooksAccepted(b *testing.B) {
	h := newHookSender(b)
	g := hermestest.New(b, h.env()...)
	g.Append("config.yaml", "webhook: {rate_limit: 100000000, max_backlog: 100000000, routes: {r: {prompt: 'Event {n}: {text}'}}}")
	g.Start()
	text := strings.Repeat("word ", 200)
	var next, refused atomic.Int64
	var senders sync.WaitGroup
	b.ResetTimer()
	for range 32 {
		senders.Go(func() {
			for n := next.Add(1); n <= int64(b.N); n = next.Add(1) {
				if status := h.try("r", fmt.Sprintf(`{"n":%d, "text": %q}`, n, text)); status != 202 {
					refused.Store(int64(cmp.Or(status, -1)))
				}
			}
		})
	}
	senders.Wait()
	b.StopTimer()
	if status := refused.Load(); status != 0 {
		b.Fatalf("an event got %d", status)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "accepted/s")
}
