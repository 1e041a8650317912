package responses

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/assert"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
)

const (
	thought = `{"type":"reasoning","id":"rs_1","summary":[],"content":[{"type":"reasoning_text","text":"private"}],"encrypted_content":"sealed"}`
	remark  = `{"type":"message","id":"msg_1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"hi","annotations":[]}]}`
	call    = `{"type":"function_call","id":"fc_1","call_id":"a","name":"f","arguments":"{}"}`
	used    = `"usage":{"input_tokens":10,"input_tokens_details":{"cached_tokens":4},"output_tokens":3}`
	whole   = `{"status":"completed","error":null,"incomplete_details":null,"output":[` + thought + "," + remark + "," + call + `],` + used + `}`
	delta   = `{"type":"response.output_text.delta","delta":"hi"}`
)

func done(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }

func ending(how, response string) string {
	return `{"type":"response.` + how + `","response":` + response + `}`
}

func serve(t *testing.T, script func(llmtest.Request) llmtest.Response) (*llmtest.Server, llm.Provider) {
	s := llmtest.New(t, script)
	return s, New(llm.Endpoint{BaseURL: s.URL + "/responses/", Model: "m"})
}

func answering(t *testing.T, body string) (*llmtest.Server, llm.Provider) {
	return serve(t, func(llmtest.Request) llmtest.Response { return llmtest.Response{Status: 200, Body: body} })
}

func hello(more ...llm.Message) llm.Request {
	return llm.Request{Messages: append([]llm.Message{{Role: llm.User, Text: "hello"}}, more...), Tools: []llm.Tool{{Name: "f"}}, CacheKey: "k"}
}

func TestReasoningGoesBackHoweverItCame(t *testing.T) {
	added := `{"type":"response.output_item.added","item":{"type":"reasoning","encrypted_content":"sea"}}`
	for name, body := range map[string]string{
		"plain":           whole,
		"streamed":        llmtest.Stream(added, done(thought), delta, done(remark), done(call), ending("completed", whole)),
		"only as items":   llmtest.Stream(done(thought), done(remark), done(call), ending("completed", `{"status":"completed","output":[],`+used+`}`)),
		"only at the end": llmtest.Stream(delta, ending("completed", whole), "[DONE]"),
	} {
		s, p := answering(t, body)
		reply, err := p.Complete(t.Context(), hello())
		if m := reply.Message; err != nil || m.Text != "hi" || !reflect.DeepEqual(m.Calls, []llm.Call{{ID: "a", Name: "f", Arguments: "{}"}}) || reply.Usage != (llm.Usage{Input: 10, Cached: 4, Output: 3}) {
			t.Fatalf("%s: got %+v, %v", name, reply, err)
		}
		_, err = p.Complete(t.Context(), hello(reply.Message, llm.Message{Role: llm.ToolResult, CallID: "a", Text: "1"}))
		assert.NoError(t, err)
		const want = `{"model":"m","input":[{"type":"message","role":"user","content":"hello"},{"type":"reasoning","encrypted_content":"sealed","summary":[]},` +
			`{"type":"message","role":"assistant","content":"hi","phase":"commentary"},{"type":"function_call","call_id":"a","name":"f","arguments":"{}"},` +
			`{"type":"function_call_output","call_id":"a","output":"1"}],` +
			`"stream":true,"store":false,"include":["reasoning.encrypted_content"],"prompt_cache_key":"k",` +
			`"tools":[{"type":"function","name":"f","parameters":{"type":"object","properties":{}},"strict":false}]}`
		if got := s.Requests()[1].Body; got != want {
			t.Errorf("%s: the server got %s", name, got)
		}
	}
}

func TestEachMessageIsAParagraph(t *testing.T) {
	_, p := answering(t, llmtest.Stream(delta, done(remark), delta, delta, ending("incomplete", `{"status":"incomplete"}`)))
	if reply, err := p.Complete(t.Context(), hello()); err != nil || reply.Message.Text != "hi\n\nhihi" || !reply.Truncated {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestWhatAServerRefusesIsLeftOut(t *testing.T) {
	for refused, answer := range map[string]string{
		`"include"`: `{"error":{"message":"Encrypted content is not supported with this model.","param":"include"}}`,
		"sealed":    `{"error":{"message":"It could not be verified.","code":"invalid_encrypted_content"}}`,
	} {
		_, p := serve(t, func(r llmtest.Request) llmtest.Response {
			if strings.Contains(r.Body, refused) {
				return llmtest.Response{Status: 400, Body: answer}
			}
			return llmtest.Response{Status: 200, Body: whole}
		})
		reply, err := p.Complete(t.Context(), hello())
		assert.NoError(t, err)
		_, err = p.Complete(t.Context(), hello(reply.Message))
		assert.NoError(t, err)
	}
}

func TestFailuresInAStream(t *testing.T) {
	failed := func(code, message string) string {
		return ending("failed", `{"status":"failed","error":{"code":"`+code+`","message":"`+message+`"}}`)
	}
	for _, c := range []struct {
		event, want string
		passing     bool
		kind        error
	}{
		{failed("server_error", "Oops"), "failed (“Oops”)", true, nil},
		{failed("context_length_exceeded", "Long"), "so long", false, llm.ErrOverflow},
		{failed("invalid_prompt", "Odd"), "rejected the request", false, nil},
		{ending("failed", `{"status":"failed"}`), "failed", true, nil},
		{`{"type":"error","code":"insufficient_quota","message":"Pay"}`, "billing", false, nil},
		{ending("incomplete", `{"status":"incomplete","incomplete_details":{"reason":"content_filter"}}`), "declined", false, llm.ErrRefused},
		{ending("completed", `{"output":[{"type":"message","content":[{"type":"refusal","refusal":"No"}]}]}`), "declined to answer (“No”)", false, llm.ErrRefused},
	} {
		_, p := answering(t, llmtest.Stream(delta, c.event))
		_, err := p.Complete(t.Context(), hello())
		if e, ok := errors.AsType[*llm.Error](err); !ok || !strings.Contains(e.Text, c.want) || (e.Retries > 0) != c.passing || !errors.Is(e.Kind, c.kind) {
			t.Errorf("%s: got %#v", c.event, err)
		}
	}
}
