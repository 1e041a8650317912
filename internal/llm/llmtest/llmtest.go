// Package llmtest is a fake model server for tests. It speaks the Chat Completions, Responses
// and Anthropic APIs, and rejects the requests that real servers reject.
package llmtest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hermesgw/hermes/internal/llm"
)

// A Request is what a client asked, in any API.
type Request struct {
	Model    string
	System   string
	Messages []llm.Message
	Tools    []string // the names of those offered
	Header   http.Header
	Body     string // as sent

	wantsUsage bool
}

// Last returns the newest message.
func (r Request) Last() llm.Message { return r.Messages[len(r.Messages)-1] }

// DefaultUsage is what each reply reports, unless its Response says otherwise.
var DefaultUsage = llm.Usage{Input: 100, Cached: 40, Output: 10}

// A Response is a reply, or a way to fail.
type Response struct {
	Text      string
	Calls     []llm.Call // those without an ID are given one
	Truncated bool
	Usage     llm.Usage // DefaultUsage if zero

	// Steps, if set, streams the text in place of Text: each piece goes to the client as soon
	// as it is received. The rest of the reply follows when the channel is closed.
	Steps <-chan string

	Fault Fault

	// With a Status, Body is sent as it is in place of a reply.
	Status int
	Body   string
	Header http.Header
}

// A Fault spoils a reply after its content and before its end.
type Fault int

// The faults.
const (
	Cut     Fault = iota + 1 // the stream ends
	Garbage                  // an event is not JSON
	Hang                     // nothing comes until the client leaves or the test ends
)

// A Server answers requests with a script.
type Server struct {
	URL string // the base URL for any API; it ends in /v1
	// Drop cuts every connection.
	Drop func()

	// Transcribe answers /audio/transcriptions with a Response's Text, or its Status and
	// Body. Set it before the first call; without it the path is not found.
	Transcribe func(Audio) Response

	script func(Request) Response

	mu       sync.Mutex
	requests []Request
	rejected []error
}

// New starts a server that lasts until the test ends. Calls to script may be concurrent.
func New(t testing.TB, script func(Request) Response) *Server {
	s := &Server{script: script}
	ctx, cancel := context.WithCancel(context.Background())
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", s.handler(ctx, dialect{parseOpenAI, openAIEvents, openAIStep, 0}))
	mux.Handle("POST /v1/messages", s.handler(ctx, dialect{parseAnthropic, anthropicEvents, anthropicStep, 2}))
	mux.Handle("POST /v1/responses", s.handler(ctx, dialect{parseResponses, responsesEvents, responsesStep, 1}))
	mux.HandleFunc("POST /v1/audio/transcriptions", s.transcribe)
	server := httptest.NewServer(mux)
	s.Drop = server.CloseClientConnections
	t.Cleanup(func() {
		cancel()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Requests returns the valid requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Forget drops the requests so far, which a long run has no room for.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}

// Rejected returns why each invalid request so far was answered with 400.
func (s *Server) Rejected() []error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rejected)
}

type dialect struct {
	parse func(body []byte) (Request, error)
	// events returns the stream of a reply: its content, and what marks its end.
	events func(Response) (content, end []string)
	// A step is the event that adds to a text. It follows the first lead events of the content.
	step func(text string) string
	lead int
}

func (s *Server) handler(running context.Context, d dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client left
		}
		req, err := d.parse(body)
		if err == nil {
			err = validate(req)
		}
		req.Header, req.Body = r.Header, string(body)
		n := s.record(req, err)
		if err != nil {
			reject(w, err)
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(running, cancel)()
		resp := withIDs(s.script(req), n)
		if resp.Usage = cmp.Or(resp.Usage, DefaultUsage); !req.wantsUsage {
			resp.Usage = llm.Usage{}
		}
		respond(ctx, w, d, resp)
	}
}

func reject(w http.ResponseWriter, err error) {
	http.Error(w, `{"error":{"type":"invalid_request_error","message":`+quote(err.Error())+`}}`, http.StatusBadRequest)
}

// record returns the number of valid requests so far.
func (s *Server) record(req Request, invalid error) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if invalid != nil {
		s.rejected = append(s.rejected, invalid)
	} else {
		s.requests = append(s.requests, req)
	}
	return len(s.requests)
}

func withIDs(resp Response, request int) Response {
	resp.Calls = slices.Clone(resp.Calls)
	for i := range resp.Calls {
		if resp.Calls[i].ID == "" {
			resp.Calls[i].ID = fmt.Sprintf("call_%d_%d", request, i)
		}
	}
	return resp
}

// respondRaw sends the response's headers and, if it has a Status, the rest.
func respondRaw(w http.ResponseWriter, resp Response) (done bool) {
	maps.Copy(w.Header(), resp.Header)
	if resp.Status != 0 {
		w.WriteHeader(resp.Status)
		fmt.Fprint(w, resp.Body)
	}
	return resp.Status != 0
}

func respond(ctx context.Context, w http.ResponseWriter, d dialect, resp Response) {
	if !respondRaw(w, resp) {
		stream(ctx, w, d, resp)
	}
	if resp.Fault == Hang {
		_ = http.NewResponseController(w).Flush()
		<-ctx.Done()
	}
}

func stream(ctx context.Context, w http.ResponseWriter, d dialect, resp Response) {
	w.Header().Set("Content-Type", "text/event-stream")
	if resp.Steps != nil {
		resp.Text = ""
	}
	events, end := d.events(resp)
	if resp.Steps != nil {
		fmt.Fprint(w, Stream(events[:d.lead]...))
		events = events[d.lead:]
		if !streamSteps(ctx, w, d, resp.Steps) {
			return
		}
	}
	switch resp.Fault {
	case Cut, Hang:
	case Garbage:
		events = append(events, `{"choices":[{"del`)
	default:
		events = append(events, end...)
	}
	fmt.Fprint(w, Stream(events...))
}

func streamSteps(ctx context.Context, w http.ResponseWriter, d dialect, steps <-chan string) (finished bool) {
	for {
		_ = http.NewResponseController(w).Flush()
		select {
		case text, more := <-steps:
			if !more {
				return true
			}
			fmt.Fprint(w, Stream(d.step(text)))
		case <-ctx.Done():
			return false
		}
	}
}

// Stream frames events for a Response's Body.
func Stream(events ...string) string {
	var b strings.Builder
	for _, data := range events {
		b.WriteString("data: " + data + "\n\n")
	}
	return b.String()
}
