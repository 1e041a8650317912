package llm_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
)

// dripping is a server in memory. It sends its pieces with a pause before each, and then
// holds the stream open.
type dripping struct {
	pause  time.Duration
	pieces []string
}

func (d dripping) RoundTrip(r *http.Request) (*http.Response, error) {
	body, w := io.Pipe()
	context.AfterFunc(r.Context(), func() { w.CloseWithError(r.Context().Err()) })
	go func() {
		for _, piece := range d.pieces {
			select {
			case <-time.After(d.pause):
				fmt.Fprint(w, piece)
			case <-r.Context().Done():
				return
			}
		}
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
}

func TestStreamTiming(t *testing.T) {
	text := llmtest.Stream(`{"choices":[{"delta":{"content":"hi"}}]}`)
	finish := llmtest.Stream(`{"choices":[{"finish_reason":"stop"}]}`)
	done := llmtest.Stream("[DONE]")
	for name, tt := range map[string]struct {
		server dripping
		took   time.Duration
		err    string
	}{
		"slow model":          {dripping{9 * time.Minute, []string{text, finish + done}}, 18*time.Minute + 50*time.Millisecond, ""},
		"held open":           {dripping{0, []string{text, finish, done}}, 50 * time.Millisecond, ""},
		"held open, no DONE":  {dripping{0, []string{text, finish}}, 2 * time.Second, ""},
		"silent":              {dripping{}, 10 * time.Minute, "stopped responding"},
		"stalled":             {dripping{0, []string{text}}, 10 * time.Minute, "stopped responding"},
		"endless keep-alives": {dripping{7 * time.Minute, strings.SplitAfter(strings.Repeat(": wait\n", 99), "\n")}, time.Hour, "stopped responding"},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			reply, err := dialects["openai"](llm.Endpoint{Model: "m", Client: &http.Client{Transport: tt.server}}).Complete(t.Context(), hello)
			ok := err == nil && reply.Message.Text == "hi"
			if tt.err != "" {
				ok = err != nil && strings.Contains(err.Error(), tt.err)
			}
			if !ok || time.Since(start) != tt.took {
				t.Errorf("%s: %+v, %v after %v", name, reply, err, time.Since(start))
			}
		})
	}
}

// canned is a server in memory that costs next to nothing.
type canned string

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(c)))}, nil
}

// BenchmarkComplete sends 20 messages and 10 tools, and reads a reply of 100 chunks.
func BenchmarkComplete(b *testing.B) {
	req := llm.Request{System: strings.Repeat("Be helpful. ", 200)}
	for i := range 10 {
		schema := `{"type":"object","properties":{"command":{"type":"string","description":"What to run."}}}`
		req.Tools = append(req.Tools, llm.Tool{Name: fmt.Sprint("tool", i), Parameters: []byte(schema)})
		text := strings.Repeat("Some words. ", 30)
		req.Messages = append(req.Messages, llm.Message{Role: llm.Assistant, Text: text}, llm.Message{Role: llm.User, Text: text})
	}
	for name, body := range map[string]string{
		"openai": strings.Repeat(llmtest.Stream(`{"id":"chatcmpl-0123456789","object":"chat.completion.chunk","created":1700000000,`+
			`"model":"m","choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}]}`), 100) +
			llmtest.Stream(`{"choices":[{"finish_reason":"stop"}]}`, "[DONE]"),
		"anthropic": llmtest.Stream(`{"type":"content_block_start","content_block":{"type":"text"}}`) +
			strings.Repeat(llmtest.Stream(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":" word"}}`), 100) +
			llmtest.Stream(`{"type":"message_stop"}`),
		"responses": strings.Repeat(llmtest.Stream(`{"type":"response.output_text.delta","item_id":"msg_0123456789","output_index":0,"content_index":0,"delta":" word","logprobs":[]}`), 100) +
			llmtest.Stream(`{"type":"response.completed","response":{"status":"completed"}}`),
	} {
		b.Run(name, func(b *testing.B) {
			p := dialects[name](llm.Endpoint{Model: "m", Client: &http.Client{Transport: canned(body)}})
			b.ReportAllocs()
			for b.Loop() {
				if _, err := p.Complete(b.Context(), req); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
