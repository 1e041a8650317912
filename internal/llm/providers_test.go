package llm_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/anthropic"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
	"github.com/hermesgw/hermes/internal/llm/openai"
	"github.com/hermesgw/hermes/internal/llm/responses"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still override it
	os.Exit(m.Run())
}

const key = "made-up-key-for-tests"

type constructor func(llm.Endpoint) llm.Provider

var dialects = map[string]constructor{"openai": openai.New, "anthropic": anthropic.New, "responses": responses.New}

func eachDialect(t *testing.T, test func(*testing.T, constructor)) {
	for name, newProvider := range dialects {
		t.Run(name, func(t *testing.T) { test(t, newProvider) })
	}
}

func (c constructor) at(url string) llm.Provider {
	return c(llm.Endpoint{BaseURL: url, APIKey: key, Model: "m"})
}

func always(t testing.TB, resp llmtest.Response) *llmtest.Server {
	return llmtest.New(t, func(llmtest.Request) llmtest.Response { return resp })
}

var hello = llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "hello"}}}

func TestToolLoop(t *testing.T) {
	eachDialect(t, func(t *testing.T, c constructor) {
		calls := []llm.Call{{ID: "a", Name: "f", Arguments: `{"x":"é"}`}, {ID: "b", Name: "f", Arguments: `{}`}}
		s := always(t, llmtest.Response{Text: "working…", Calls: calls, Truncated: true})
		req := llm.Request{System: "be brief", Messages: hello.Messages, Tools: []llm.Tool{{Name: "f"}}}
		reply, err := c.at(s.URL).Complete(t.Context(), req)
		want := llm.Reply{Message: llm.Message{Role: llm.Assistant, Text: "working…", Calls: calls}, Truncated: true, Usage: llmtest.DefaultUsage}
		if err != nil || !reflect.DeepEqual(reply, want) {
			t.Fatalf("got %+v, %v", reply, err)
		}
		req.Messages = []llm.Message{
			hello.Messages[0], reply.Message,
			{Role: llm.ToolResult, CallID: "a", Text: "1"}, {Role: llm.ToolResult, CallID: "b", Text: "2"}, {Role: llm.User, Text: "stop"},
		}
		if _, err := c.at(s.URL).Complete(t.Context(), req); err != nil {
			t.Fatal(err)
		}
		got := s.Requests()[1]
		if !reflect.DeepEqual(got.Messages, req.Messages) || got.System != "be brief" || got.Tools[0] != "f" {
			t.Errorf("the server got %+v", got)
		}
		if !strings.HasSuffix(got.Header.Get("Authorization")+got.Header.Get("X-Api-Key"), key) {
			t.Errorf("no key in %v", got.Header)
		}
	})
}

func TestEachCallOffersItsOwnTools(t *testing.T) {
	eachDialect(t, func(t *testing.T, c constructor) {
		s := always(t, llmtest.Response{Text: "ok"})
		provider := c.at(s.URL)
		f, g := llm.Tool{Name: "f"}, llm.Tool{Name: "g"}
		described, typed := llm.Tool{Name: "f", Description: "new"}, llm.Tool{Name: "f", Parameters: []byte(`{"type":"object"}`)}
		for _, tools := range [][]llm.Tool{{f, g}, {f, g}, {g}, nil, {f}, {described}, {f}, {typed}} {
			for _, p := range []llm.Provider{provider, c.at(s.URL)} {
				if _, err := p.Complete(t.Context(), llm.Request{Messages: hello.Messages, Tools: tools}); err != nil {
					t.Fatal(err)
				}
			}
			all := s.Requests()
			if used, fresh := all[len(all)-2], all[len(all)-1]; used.Body != fresh.Body || len(used.Tools) != len(tools) {
				t.Errorf("the server got %s, want %s", used.Body, fresh.Body)
			}
		}
	})
}

func TestCallsAreCompleted(t *testing.T) {
	eachDialect(t, func(t *testing.T, c constructor) {
		s := always(t, llmtest.Response{Calls: []llm.Call{{ID: "a", Name: "f"}, {ID: "a", Name: "f", Arguments: `{"cut`}}})
		reply, err := c.at(s.URL).Complete(t.Context(), hello)
		if calls := reply.Message.Calls; err != nil || len(calls) != 2 || calls[0].ID == calls[1].ID || calls[0].Arguments != "{}" || calls[1].Arguments != `{"cut` {
			t.Errorf("got %+v, %v", reply, err)
		}
	})
}

func TestAnyHistoryIsAccepted(t *testing.T) {
	id := rapid.SampledFrom([]string{"", "a", "b", "functions.f:0", "c00000001", strings.Repeat("x", 90)})
	call := rapid.Custom(func(t *rapid.T) llm.Call {
		return llm.Call{
			ID:        id.Draw(t, "id"),
			Name:      rapid.SampledFrom([]string{"f", "multi_tool_use.parallel", ""}).Draw(t, "name"),
			Arguments: rapid.SampledFrom([]string{"", "{}", ` {"a":1}`, `{"a`, "[1]", "null"}).Draw(t, "arguments"),
			Opaque:    json.RawMessage(`{"from":"elsewhere","data":"foreign"}`),
		}
	})
	message := rapid.Custom(func(t *rapid.T) llm.Message {
		m := llm.Message{
			Role: rapid.SampledFrom([]llm.Role{llm.User, llm.Assistant, llm.ToolResult}).Draw(t, "role"),
			Text: rapid.SampledFrom([]string{"", " \n", "text", "\xff"}).Draw(t, "text"),
		}
		switch m.Role {
		case llm.Assistant:
			m.Calls, m.Opaque = rapid.SliceOfN(call, 0, 3).Draw(t, "calls"), json.RawMessage(`"foreign"`)
		case llm.ToolResult:
			m.CallID = id.Draw(t, "id")
		}
		return m
	})
	eachDialect(t, func(t *testing.T, c constructor) {
		s := always(t, llmtest.Response{Text: "ok"})
		p := c.at(s.URL)
		rapid.Check(t, func(t *rapid.T) {
			req := llm.Request{Messages: rapid.SliceOfN(message, 0, 12).Draw(t, "messages")}
			if rapid.Bool().Draw(t, "tools") {
				req.Tools = []llm.Tool{{Name: "f"}}
			}
			before := fmt.Sprint(req)
			if _, err := p.Complete(t.Context(), req); err != nil {
				t.Fatal(err)
			}
			sent := s.Requests()[len(s.Requests())-1]
			if fmt.Sprint(req) != before || strings.Contains(sent.Body, "foreign") {
				t.Fatalf("the history was changed, or another server's field was sent: %s", sent.Body)
			}
			for i, m := range sent.Messages[1:] {
				if m.Role != llm.ToolResult && m.Role == sent.Messages[i].Role {
					t.Fatalf("two in a row: %s", sent.Body)
				}
			}
		})
	})
}

func TestFailures(t *testing.T) {
	status := func(code int, body string) llmtest.Response { return llmtest.Response{Status: code, Body: body} }
	says := func(code int, message string) llmtest.Response {
		return status(code, `{"error":{"message":"`+message+`"}}`)
	}
	tests := []struct {
		resp    llmtest.Response
		want    string
		passing bool
		kind    error
	}{
		{says(401, "Incorrect API key: "+key), "rejected the API key (HTTP 401: “Incorrect API key: [REDACTED]”); check", false, nil},
		{status(400, `[{"error":{"code":400,"message":"API key not valid."}}]`), "rejected the API key (HTTP 400: “API key not valid.”)", false, nil},
		{status(404, `{"error":"model 'm' not found"}`), "(HTTP 404: “model 'm' not found”); check the model's name", false, nil},
		{status(404, "404 page not found\n"), "check the base URL", false, nil},
		{says(403, "no"), "denied access", false, nil},
		{says(429, "Too many input token count per minute"), "limiting our rate", true, nil},
		{status(429, `{"error":{"message":"x","code":"insufficient_quota"}}`), "billing", false, nil},
		{says(400, "Your credit balance is too low"), "billing", false, nil},
		{status(408, ""), "(HTTP 408)", true, nil},
		{status(409, ""), "(HTTP 409)", true, nil},
		{status(502, "<html>Bad gateway</html>"), "failed (HTTP 502);", true, nil},
		{says(529, strings.Repeat("long ", 500)), "…”)", true, nil},
		{says(500, "tools param requires --jinja flag"), "cannot call tools", false, nil},
		{status(400, `{"object":"error","message":"odd field"}`), "rejected the request (HTTP 400: “odd field”)", false, nil},
		{says(400, "prompt is too long: 9 tokens > 8 maximum"), "so long", false, llm.ErrOverflow},
		{says(400, "This model's maximum context length is 8 tokens"), "so long", false, llm.ErrOverflow},
		{says(400, "Your input exceeds the context window"), "so long", false, llm.ErrOverflow},
		{says(400, "This model's maximum prompt length is 8"), "so long", false, llm.ErrOverflow},
		{says(400, "Your request exceeded model token limit: 8"), "so long", false, llm.ErrOverflow},
		{says(400, "The input (9 tokens) is longer than the model's context length"), "so long", false, llm.ErrOverflow},
		{says(400, "prompt too long; exceeded max context length"), "so long", false, llm.ErrOverflow},
		{says(400, "Prompt exceeds max length"), "so long", false, llm.ErrOverflow},
		{says(400, "Range of input length should be [1, 8]"), "so long", false, llm.ErrOverflow},
		{says(400, "Please reduce the length of the messages"), "so long", false, llm.ErrOverflow},
		{status(429, `{"error":{"type":"exceeded_current_quota_error"}}`), "billing", false, nil},
		{says(400, "The input token count (9) exceeds the maximum"), "so long", false, llm.ErrOverflow},
		{says(500, "the request exceeds the available context size"), "so long", false, llm.ErrOverflow},
		{status(400, `{"error":{"code":"content_filter"}}`), "declined", false, llm.ErrRefused},
		{status(200, llmtest.Stream(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)), "failed (“Overloaded”)", true, nil},
		{status(200, llmtest.Stream(`{"error":{"code":402,"message":"Pay"}}`)), "billing", false, nil},
		{status(200, `{"error":{"code":400,"message":"Upstream","metadata":{"raw":"why"}}}`), "(“Upstream why”)", false, nil},
		{status(200, "<!doctype html>"), "web page", false, nil},
		{status(200, ""), "broke off", true, nil},
		{status(200, "{}"), "malformed", true, nil},
		{llmtest.Response{Text: "half", Fault: llmtest.Cut}, "broke off", true, nil},
		{llmtest.Response{Text: "half", Fault: llmtest.Garbage}, "malformed", true, nil},
		{llmtest.Response{Calls: []llm.Call{{}}}, "no name", true, nil},
		{llmtest.Response{Calls: make([]llm.Call, 300)}, "too large", false, nil},
		{llmtest.Response{Text: strings.Repeat("x", 4<<20+2)}, "too large", false, nil},
		{status(200, "data: "+strings.Repeat("x", 4<<20)), "too large", false, nil},
		{status(200, "{"+strings.Repeat(" ", 4<<20)), "too large", false, nil},
	}
	eachDialect(t, func(t *testing.T, c constructor) {
		for i, tt := range tests {
			reply, err := c.at(always(t, tt.resp).URL).Complete(t.Context(), hello)
			e, ok := errors.AsType[*llm.Error](err)
			if !ok || !strings.Contains(e.Text, tt.want) || len(e.Text) > 450 || (e.Retries > 0) != tt.passing || !errors.Is(e.Kind, tt.kind) || reply.Message.Text != "" {
				t.Errorf("case %d: got %#v, want %q", i, err, tt.want)
			}
		}
	})
}

func TestRetryAfter(t *testing.T) {
	for name, value := range map[string]string{"Retry-After": "30", "Retry-After-Ms": "30000"} {
		s := always(t, llmtest.Response{Status: 429, Header: http.Header{name: {value}}})
		_, err := dialects["openai"].at(s.URL).Complete(t.Context(), hello)
		if e, ok := errors.AsType[*llm.Error](err); !ok || e.RetryAfter != 30*time.Second || !strings.Contains(e.Text, "in 30s") {
			t.Errorf("%s: got %#v", name, err)
		}
	}
}

func TestBadEndpoints(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	plain := strings.TrimPrefix(always(t, llmtest.Response{}).URL, "http://")
	eachDialect(t, func(t *testing.T, c constructor) {
		for url, want := range map[string]string{
			"http://hidden:hidden@" + closed.Listener.Addr().String() + "/v1?k=hidden": "no server is listening",
			"https://" + plain:           "with http://",
			"localhost:11434":            "base URL is not valid",
			"http://hidden:hidden@[oops": "base URL is not valid",
		} {
			_, err := c.at(url).Complete(t.Context(), hello)
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
				t.Errorf("%s: got %v", url, err)
			}
		}
	})
}

func TestRedirectsStayOnTheHost(t *testing.T) {
	eachDialect(t, func(t *testing.T, c constructor) {
		other := always(t, llmtest.Response{Text: "ok"})
		s := always(t, llmtest.Response{Status: 307, Header: http.Header{"Location": {other.URL + "/messages"}}})
		_, err := c.at(s.URL).Complete(t.Context(), hello)
		if err == nil || !strings.Contains(err.Error(), "redirects") || len(other.Requests())+len(other.Rejected()) > 0 {
			t.Errorf("got %v", err)
		}
	})
}

func TestCancelEndsAHungCall(t *testing.T) {
	eachDialect(t, func(t *testing.T, c constructor) {
		ctx, cancel := context.WithCancel(t.Context())
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: cancel})
		_, err := c.at(always(t, llmtest.Response{Fault: llmtest.Hang}).URL).Complete(ctx, hello)
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestConnectionsAreReused(t *testing.T) {
	eachDialect(t, func(t *testing.T, c constructor) {
		p, reused := c.at(always(t, llmtest.Response{Text: strings.Repeat("x", 9000)}).URL), 0
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
			if info.Reused {
				reused++
			}
		}})
		for range 10 {
			if _, err := p.Complete(ctx, hello); err != nil {
				t.Fatal(err)
			}
		}
		if reused < 5 {
			t.Errorf("%d of 10 calls reused a connection", reused)
		}
	})
}
