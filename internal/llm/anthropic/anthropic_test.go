package anthropic

import (
	"errors"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
)

func ask(t *testing.T, baseURL string, earlier ...llm.Message) (llm.Reply, error) {
	req := llm.Request{System: "sys", Tools: []llm.Tool{{Name: "f"}}, Messages: append([]llm.Message{{Role: llm.User, Text: "hi"}}, earlier...)}
	return New(llm.Endpoint{BaseURL: baseURL, Model: "claude-x"}).Complete(t.Context(), req)
}

func answering(t *testing.T, body string) *llmtest.Server {
	return llmtest.New(t, func(llmtest.Request) llmtest.Response { return llmtest.Response{Status: 200, Body: body} })
}

var thinkThenCall = llmtest.Stream(
	`{"type":"ping"}`,
	`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}}`,
	`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"d"}}`,
	`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}`,
	`{"type":"message_stop"}`,
)

func TestRequest(t *testing.T) {
	s := answering(t, thinkThenCall)
	reply, _ := ask(t, s.URL)
	if _, err := ask(t, strings.TrimSuffix(s.URL, "v1"), reply.Message, llm.Message{Role: llm.ToolResult, CallID: "a", Text: "out"}); err != nil {
		t.Fatal(err)
	}
	want := strings.ReplaceAll(`{"model":"claude-x","max_tokens":32000,"system":[{"type":"text","text":"sys",CACHE}],`+
		`"messages":[`+
		`{"role":"user","content":[{"type":"text","text":"hi",CACHE}]},`+
		`{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"s"},{"type":"redacted_thinking","data":"d"},`+
		`{"type":"tool_use","id":"a","name":"f","input":{}}]},`+
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"out",CACHE}]}],"stream":true,`+
		`"tools":[{"name":"f","input_schema":{"type":"object","properties":{}},CACHE}]}`,
		"CACHE", `"cache_control":{"type":"ephemeral"}`)
	if got := s.Requests()[1]; got.Body != want || got.Header.Get("Anthropic-Version") == "" {
		t.Errorf("got  %s\nwant %s", got.Body, want)
	}
}

func TestStaleThinkingIsDropped(t *testing.T) {
	s := llmtest.New(t, func(r llmtest.Request) llmtest.Response {
		if strings.Contains(r.Body, "signature") {
			return llmtest.Response{Status: 400, Body: `{"error":{"message":"Invalid signature in thinking block"}}`}
		}
		return llmtest.Response{Status: 200, Body: thinkThenCall}
	})
	reply, _ := ask(t, s.URL)
	if _, err := ask(t, s.URL, reply.Message); err != nil || len(s.Requests()) != 3 {
		t.Errorf("%d requests: %v", len(s.Requests()), err)
	}
}

func TestPlainBody(t *testing.T) {
	s := answering(t, `{"content":[{"type":"text","text":"x"},{"type":"tool_use","id":"a","name":"f","input":{"n":1}}],"stop_reason":"tool_use"}`)
	reply, err := ask(t, s.URL)
	if m := reply.Message; err != nil || m.Text != "x" || len(m.Calls) != 1 || m.Calls[0].Arguments != `{"n":1}` {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestStopReasons(t *testing.T) {
	for reason, want := range map[string]error{"end_turn": nil, "refusal": llm.ErrRefused, "model_context_window_exceeded": llm.ErrOverflow} {
		s := answering(t, llmtest.Stream(`{"type":"message_delta","delta":{"stop_reason":"`+reason+`"}}`, `{"type":"message_stop"}`))
		if _, err := ask(t, s.URL); !errors.Is(err, want) {
			t.Errorf("%s: got %v", reason, err)
		}
	}
}
