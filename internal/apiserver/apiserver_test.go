package apiserver

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/store/storetest"
	"github.com/hermesgw/hermes/internal/task"
)

// A fixture is a server, and a gateway that takes 25 s for a turn. The tests in cmd/gateway use a real one.
type fixture struct {
	task.Queue
	server *Server
	tasks  chan task.Task
	answer string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{tasks: make(chan task.Task, 200), answer: "done"}
	f.server = New(Options{
		DB: storetest.New(t).DB, Queue: f, Redact: strings.Clone, Log: slog.New(slog.DiscardHandler),
		Settings: func() Settings { return Settings{Key: "key", Origins: []string{"https://ui.example/"}} },
	})
	return f
}

func (f *fixture) Submit(_ *store.Tx, t task.Task) {
	f.tasks <- t
	time.AfterFunc(25*time.Second, func() {
		_ = f.server.DB.Update(func(tx *store.Tx) { f.server.Ended(tx, t, task.Result{Text: f.answer}) })
	})
}

// call takes headers as pairs.
func (f *fixture) call(method, path, body string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "bearer key")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	f.server.ServeHTTP(w, r)
	return w
}

func TestBadRequests(t *testing.T) {
	f := newFixture(t)
	with := func(part string) string { return `{"messages": [{"role": "user", "content": [` + part + `]}]}` }
	for body, want := range map[string]string{
		``: "must be a JSON object", `{}`: "must end with", `{"messages": 3}`: "messages has the wrong type", `{"n": 2}`: "n must be 1",
		strings.Repeat("[", 20_000):                                                       "must be a JSON object",
		strings.Repeat(" ", maxBody+1):                                                    "over the limit",
		`{"messages": [{"content": "a"}]}`:                                                "needs the role",
		`{"messages": [{"role": "assistant", "content": "a"}]}`:                           "must end with",
		`{"messages": [{"role": "user", "content": "a"}, {"role": "user"}]}`:              "must end with",
		with(`{"type": "file"}`):                                                          "unsupported_content_type",
		with(`{"type": "image_url", "image_url": "file:///a.png"}`):                       "unsupported_content_type",
		with(`{"type": "image_url", "image_url": {"url": "data:image/png;base64,YQ=="}}`): "unsupported_content_type",
	} {
		if w := f.call("POST", "/v1/chat/completions", body); w.Code/100 != 4 || !strings.Contains(w.Body.String(), want) {
			t.Errorf("%.80s: got %d %s", body, w.Code, w.Body)
		}
	}
	if len(f.tasks) > 0 {
		t.Error("a bad request ran")
	}
}

func TestWhoMayCall(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		method, path, key, origin string
		status                    int
	}{
		{"GET", "/health", "", "", 200},
		{"GET", "/v1/models", "", "", 401},
		{"GET", "/v1/capabilities", "Bearer key", "", 200},
		{"GET", "/v1/chat/completions", "Bearer key", "", 404},
		{"GET", "/v1/models", "Bearer key", "https://other.example", 403},
		{"GET", "/v1/models", "", "https://ui.example", 401},
		{"OPTIONS", "/v1/models", "", "https://ui.example", 204},
	} {
		w := f.call(c.method, c.path, "", "Authorization", c.key, "Origin", c.origin)
		if allowed := w.Header().Get("Access-Control-Allow-Origin") != ""; w.Code != c.status || allowed != (c.origin == "https://ui.example") {
			t.Errorf("%+v: got %d %v", c, w.Code, w.Header())
		}
	}
}

func TestRetryJoinsATurnAndIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, answers := newFixture(t), make(chan string)
		for range 2 {
			go func() {
				answers <- f.call("POST", "/v1/chat/completions", `{"stream": true, "messages": [{"role": "user", "content": "a"}]}`, "Idempotency-Key", "k").Body.String()
			}()
		}
		first := <-answers
		if first != <-answers || len(f.tasks) != 1 || strings.Count(first, ": keepalive\n\n") != 2 || !strings.HasSuffix(first, "data: [DONE]\n\n") {
			t.Errorf("%d tasks, and the stream:\n%s", len(f.tasks), first)
		}
	})
}

func TestNamedConversation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		for i := range keptResponses + 2 {
			w := f.call("POST", "/v1/responses", `{"input": [{"type": "reasoning"}, {"role": "user", "content": "a"}], "conversation": "c"}`)
			if got := len((<-f.tasks).Earlier); w.Code != http.StatusOK || got != 2*i {
				t.Fatalf("turn %d got %d, after %d messages", i, w.Code, got)
			}
		}
		_ = f.server.DB.View(func(tx *store.Tx) {
			if n := responses.Count(tx, ""); n != keptResponses+1 {
				t.Errorf("%d responses are kept", n)
			}
		})
	})
}

func TestANamedConversationNeverStartsAfreshUnnoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		say := func(conversation string) (earlier int) {
			if w := f.call("POST", "/v1/responses", `{"input": "a", "conversation": "`+conversation+`"}`); w.Code != http.StatusOK {
				t.Fatalf("got %d %s", w.Code, w.Body)
			}
			return len((<-f.tasks).Earlier)
		}
		say("quiet")
		for range keptResponses {
			say("")
		}
		if say("quiet") != 2 {
			t.Error("other responses pushed the conversation out")
		}
		for i := range keptConversations {
			say(strconv.Itoa(i))
		}
		if w := f.call("POST", "/v1/responses", `{"input": "a", "conversation": "quiet"}`); w.Code != http.StatusNotFound || say("0") != 2 {
			t.Errorf("the oldest conversation got %d %s", w.Code, w.Body)
		}
	})
}

func TestAnAnswerThatShouldBeJSONIsOrFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		for path, request := range map[string]string{
			"/v1/chat/completions": `"messages": [{"role": "user", "content": "a"}], "response_format": {"type": "json_object"}}`,
			"/v1/responses":        `"input": "a", "text": {"format": {"type": "json_schema", "schema": {}}}}`,
		} {
			for _, start := range []string{`{`, `{"stream": true, `} {
				f.answer = "```json\n{}\n```\n"
				if got := f.call("POST", path, start+request).Body.String(); !strings.Contains(got, `:"{}"`) || strings.Contains(got, "```") {
					t.Errorf("a fenced answer to %s gave %s", start+request, got)
				}
				f.answer = "Here it is: {}"
				if got := f.call("POST", path, start+request).Body.String(); !strings.Contains(got, "is not the JSON") || strings.Contains(got, "Here it is") {
					t.Errorf("prose in answer to %s gave %s", start+request, got)
				}
			}
		}
	})
}

func TestStreamAcrossTries(t *testing.T) {
	r := newRun(attempt{}, "", true)
	for _, soFar := range []string{"", "a ", "a b ", "", "a ", "a b c ", "", "x "} {
		r.grow(soFar)
	}
	r.nextCall()
	r.nextCall()
	r.grow("last ")
	r.finish(task.Result{Text: "last word"})
	if text, _, _ := r.state(); text != "a b c \n\nx \n\nlast word" {
		t.Errorf("got %q", text)
	}
}

func FuzzConversation(f *testing.F) {
	f.Add(`[{"role": "user", "content": [{"type": "input_image", "image_url": "data:;base64,R0lGODlh"}]}, {"role": "user", "content": "b"}]`)
	f.Add(`[{"role": "system", "content": null}, {"role": "tool"}]`)
	f.Fuzz(func(t *testing.T, source string) {
		var messages []message
		if json.Unmarshal([]byte(source), &messages) != nil {
			return
		}
		if made, p := newTask(messages); p == nil && (made.Text == "" || len(made.Earlier) >= len(messages)) {
			t.Errorf("%s gave %+v", source, made)
		}
	})
}
