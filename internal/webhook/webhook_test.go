package webhook

import (
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/store/storetest"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still override it
	os.Exit(m.Run())
}

const secret = "whsec_bWFkZS11cC1zZWNyZXQtZm9yLXRlc3Rz"

// A fixture is a server with the route r, and stands in for its gateway.
type fixture struct {
	task.Queue
	t        *testing.T
	db       *storetest.DB
	server   *Server
	settings Settings

	mu    sync.Mutex
	tasks []task.Task
	posts int
}

func newFixture(t *testing.T, r Route) *fixture {
	if r.Name = "r"; r.Secret == "" {
		r.Secret = secret
	}
	f := &fixture{t: t, db: storetest.New(t)}
	f.settings = Settings{Routes: map[string]Route{"r": r}, Host: "127.0.0.1", RateLimit: 30, MaxBacklog: 100, MaxBody: 1000}
	f.server = &Server{
		DB: f.db.DB, Queue: f, Settings: func() Settings { return f.settings }, Log: slog.New(slog.DiscardHandler),
		Post:   func(*store.Tx, string, string, platforms.Chat, markup.Text) { f.posts++ },
		Unsent: func(*store.Tx) int { return f.posts },
	}
	return f
}

func (f *fixture) Submit(tx *store.Tx, t task.Task) {
	tx.OnCommit(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.tasks = append(f.tasks, t)
	})
}

func (f *fixture) Locate(target string) ([]platforms.Chat, error) {
	if target == "slack" {
		return nil, errors.New("slack is not set up")
	}
	return []platforms.Chat{{ID: target}}, nil
}

// post takes headers as pairs.
func (f *fixture) post(want int, body string, headers ...string) {
	f.t.Helper()
	if w := f.try(body, headers...); w.Code != want {
		f.t.Errorf("%.60s with %v: got %d %s, want %d", body, headers, w.Code, w.Body, want)
	}
}

func (f *fixture) try(body string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodPost, "/webhooks/r", strings.NewReader(body)), httptest.NewRecorder()
	r.RemoteAddr = "127.0.0.1:1"
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	f.server.ServeHTTP(w, r)
	return w
}

func hexSum(text string) string { return hex.EncodeToString(sign([]byte(secret), "", []byte(text))) }

func gitHub(body string, more ...string) []string {
	return append(more, "X-Hub-Signature-256", "sha256="+hexSum(body))
}

func gitLab(more ...string) []string { return append(more, "X-Gitlab-Token", secret) }

func timestamped(body string, age time.Duration, more ...string) []string {
	at := strconv.FormatInt(time.Now().Add(-age).Unix(), 10)
	return append(more, "X-Webhook-Timestamp", at, "X-Webhook-Signature-V2", hexSum(at+"."+body))
}

func TestGitHubsPublishedSignature(t *testing.T) {
	r := httptest.NewRequest(http.MethodPost, "/", nil)
	r.Header.Set("X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17")
	if _, err := authenticate(r, "It's a Secret to Everybody", []byte("Hello, World!")); err != nil {
		t.Error(err)
	}
}

func TestSignatures(t *testing.T) {
	f := newFixture(t, Route{})
	library, _ := standard.NewWebhook(secret)
	standardHeaders := func(prefix string) func(string) []string {
		return func(body string) []string {
			now := time.Now()
			signature, _ := library.Sign(prefix+"1", now, []byte(body))
			return []string{prefix + "id", prefix + "1", prefix + "timestamp", fmt.Sprint(now.Unix()), prefix + "signature", "v1,old= " + signature}
		}
	}
	for i, signed := range []func(string) []string{
		func(body string) []string { return gitHub(body) },
		func(body string) []string { return []string{"X-Webhook-Signature", strings.ToUpper(hexSum(body))} },
		func(body string) []string { return timestamped(body, 200*time.Second) },
		standardHeaders("webhook-"), standardHeaders("svix-"),
	} {
		body := fmt.Sprintf(`{"n": %d}`, i)
		headers := signed(body)
		f.post(401, body+" ", headers...)
		f.post(202, body, append(headers, "X-GitHub-Delivery", fmt.Sprint("a", i))...)
		replayed := http.StatusOK
		if i < 2 { // they sign only the body
			replayed = http.StatusConflict
		}
		f.post(replayed, body, append(headers, "X-GitHub-Delivery", fmt.Sprint("b", i))...)
	}
	f.post(401, "{}")
	f.post(401, "{}", "X-Gitlab-Token", secret+"x")
	f.post(401, "{}", timestamped("{}", 400*time.Second)...)
	f.post(401, "{}", timestamped("{}", -400*time.Second)...)
	f.post(401, "{}", gitHub("{}", "X-Webhook-Signature-V2", "00")...)
	f.post(400, "17.a=b", gitHub("17.a=b", "Content-Type", "application/x-www-form-urlencoded")...)
	f.post(202, "{}", gitLab("Idempotency-Key", "k")...)
	f.post(200, "{}", gitLab("Idempotency-Key", "k")...)
	f.post(202, "{}", gitLab()...)
	if len(f.tasks) != 7 {
		t.Errorf("%d tasks, want 7", len(f.tasks))
	}
}

func TestUnsignedRoute(t *testing.T) {
	f := newFixture(t, Route{Secret: NoAuth})
	f.post(202, "{}")
	f.post(401, "{}", "Origin", "https://page.example")
	f.post(401, "{}", "X-Forwarded-For", "192.0.2.1")
	f.settings.Host = ""
	f.post(503, "{}")
}

func TestRepeatsThatRace(t *testing.T) {
	f := newFixture(t, Route{})
	var senders sync.WaitGroup
	for range 20 {
		senders.Go(func() { f.try("{}", gitHub("{}")...) })
	}
	senders.Wait()
	if len(f.tasks) != 1 {
		t.Errorf("%d tasks, want 1", len(f.tasks))
	}
}

func TestIgnoredEventCannotBeRenamed(t *testing.T) {
	f := newFixture(t, Route{Events: []string{"push", "merge_request"}})
	f.post(200, "{}", gitHub("{}", "X-GitHub-Event", "star")...)
	f.post(200, "{}", gitHub("{}", "X-GitHub-Event", "push")...)
	f.post(202, "{}", gitLab("X-Gitlab-Event", "Merge Request Hook")...)
	f.settings.Routes["r"] = Route{Name: "r", Secret: secret}
	f.post(202, "{}", gitHub("{}", "X-GitHub-Event", "star")...)
}

func TestAReplayIsKnownUnderAnyEventName(t *testing.T) {
	f := newFixture(t, Route{})
	f.post(202, "{}", gitHub("{}", "X-GitHub-Event", "push")...)
	f.post(200, "{}", gitHub("{}", "X-GitHub-Event", "\xff")...)
}

func TestANewEventWithAnOldBodyIsRefusedAloud(t *testing.T) {
	f := newFixture(t, Route{})
	f.post(202, "{}", gitHub("{}", "X-Request-Id", "first")...)
	f.post(200, "{}", gitHub("{}", "X-Request-Id", "first")...)
	if w := f.try("{}", gitHub("{}", "X-Request-Id", "second")...); w.Code != 409 || !strings.Contains(w.Body.String(), "X-Webhook-Signature-V2") || len(f.tasks) != 1 {
		t.Errorf("got %d %s, and %d tasks", w.Code, w.Body, len(f.tasks))
	}
}

func TestRateBacklogAndWindows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, Route{})
		f.settings.RateLimit, f.settings.MaxBacklog = 2, 3
		post := func(want int, body string) { t.Helper(); f.post(want, body, gitHub(body)...) }
		post(202, "[1]")
		for range 5 {
			f.post(401, "[2]")
			post(200, "[1]")
		}
		post(202, "[2]")
		post(429, "[3]")
		time.Sleep(time.Minute)
		post(202, "[3]")
		post(503, "[4]")
		f.db.Do(func(tx *store.Tx) {
			for _, done := range f.tasks {
				f.server.Ended(tx, done, task.Result{})
			}
		})
		post(202, "[4]")
		time.Sleep(6 * 24 * time.Hour)
		post(409, "[1]")
		time.Sleep(2 * 24 * time.Hour)
		post(202, "[1]")
	})
}

func TestBodies(t *testing.T) {
	f := newFixture(t, Route{Prompt: "{a}"})
	form := gitLab("Content-Type", "application/x-www-form-urlencoded")
	for _, body := range []string{"\uFEFF {\"a\": \"b c\"}\r\n", "a=b+c", "payload=" + url.QueryEscape(`{"a": "b c"}`)} {
		if f.post(202, body, form...); !strings.Contains(f.tasks[len(f.tasks)-1].Text, "\nb c\n") {
			t.Errorf("%q gave %q", body, f.tasks[len(f.tasks)-1].Text)
		}
	}
	for _, body := range []string{"words", `{"a":`, "{}{}", strings.Repeat("[", 70) + strings.Repeat("]", 70)} {
		f.post(400, body, form...)
	}
	f.post(413, "{}"+strings.Repeat(" ", 1000), form...)
}

func TestDelivery(t *testing.T) {
	f := newFixture(t, Route{Deliver: "telegram", ChatID: "{to}", ThreadID: "4"})
	f.post(400, "{}", gitLab()...)
	f.post(400, `{"to": "1:2"}`, gitLab()...)
	if f.post(202, `{"to": -1001234567890}`, gitLab()...); f.tasks[0].To[0].ID != "telegram:-1001234567890:4" {
		t.Errorf("it goes to %v", f.tasks[0].To)
	}
	f.db.Do(func(tx *store.Tx) {
		if text := f.server.Ended(tx, f.tasks[0], task.Result{Text: " [SILENT]\n"}); text != "" {
			t.Errorf("silence gave %q", text)
		}
	})
	newFixture(t, Route{Deliver: "slack"}).post(503, "{}", gitLab()...)

	f = newFixture(t, Route{Deliver: "telegram", DeliverOnly: true, Prompt: "{text}"})
	f.settings.MaxBacklog = 1
	f.post(400, `{"text": ""}`, gitLab()...)
	f.post(202, `{"text": "a"}`, gitLab()...)
	f.post(503, `{"text": "b"}`, gitLab()...)
}

func TestImport(t *testing.T) {
	f, path := newFixture(t, Route{}), filepath.Join(t.TempDir(), "subscriptions.json")
	err := os.WriteFile(path, []byte("\uFEFF"+`{
		"good": {"secret": "s", "deliver": "telegram", "deliver_extra": {"chat_id": -100}, "filters": [{"field": "a", "regex": "^b"}], "Owner": true},
		"scripted": {"secret": "s", "script": "filter.py"}, "odd": {"secret": "s", "events": 5}}`), 0o600)
	if err := errors.Join(err, Import(f.db.DB, path)); err != nil {
		t.Fatal(err)
	}
	f.db.Do(func(tx *store.Tx) {
		all := f.settings.All(tx)
		if good := all[0]; len(all) != 4 || good.Target() != "telegram:-100" || good.Filters[0].Regex.String() != "^b" || good.Owner ||
			all[1].Check("") == nil || all[3].Check("") == nil {
			t.Errorf("imported %+v", all)
		}
	})
}
