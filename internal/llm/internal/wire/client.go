// Package wire holds what the model clients share: HTTP, streams, errors, and the repairs
// that make a history acceptable to any server.
package wire

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hermesgw/hermes/internal/llm"
)

// A Dialect is one API's way of writing requests and replies.
type Dialect interface {
	// Encode gives a JSON object with all but the tools. Its history is tidy, and holds only this server's opaque fields.
	Encode(req llm.Request, without Without) ([]byte, error)
	// EncodeTools gives the value of that object's field "tools", for one tool or more.
	EncodeTools([]llm.Tool) ([]byte, error)
	NewDecoder() Decoder
}

// Without is what a request goes without, because its server has refused it.
type Without struct {
	Reasoning bool // in a request with tools
	Extras    bool // the fields that a reply can do without, such as the one that asks for usage
}

// Options fit a client to an API.
type Options struct {
	Route
	Dialect Dialect
	// Strict is for models that take only ids of nine letters and digits, and no user
	// message straight after a tool result.
	Strict bool
	// Concedes says that Dialect heeds Without.
	Concedes bool
}

type client struct {
	Options
	*server
	toolsBarReasoning, refusesExtras atomic.Bool
	lastTools                        atomic.Pointer[toolsField]
}

// New returns a provider that makes one try per call. If the endpoint is unusable, every
// call says why.
func New(e llm.Endpoint, o Options) llm.Provider {
	s, err := newServer(e, o.Route)
	if err != nil {
		return unusable{err}
	}
	return &client{Options: o, server: s}
}

type unusable struct{ err error }

func (u unusable) Complete(context.Context, llm.Request) (llm.Reply, error) {
	return llm.Reply{}, u.err
}

func (c *client) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	req.Messages = tidy(req, c.Strict)
	replayed := mapOpaque(req.Messages, c.unwrap)
	without := Without{Reasoning: len(req.Tools) > 0 && c.toolsBarReasoning.Load(), Extras: c.refusesExtras.Load()}
	reply, f := c.call(ctx, without, req)
	if f != nil && f.blamesExtras && c.Concedes && !without.Extras {
		without.Extras = true
		reply, f = c.call(ctx, without, req)
	}
	if f != nil && f.toolsBarReasoning && c.Concedes && !without.Reasoning {
		c.toolsBarReasoning.Store(true)
		without.Reasoning = true
		reply, f = c.call(ctx, without, req)
	}
	if f != nil && f.staleReasoning && replayed {
		// Signed reasoning goes stale when what precedes it is edited, as by compaction.
		mapOpaque(req.Messages, func(json.RawMessage) json.RawMessage { return nil })
		reply, f = c.call(ctx, without, req)
	}
	if f != nil {
		if f.blamesImages && slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return len(m.Images) > 0 }) {
			f = noVision(f.quote)
		}
		return llm.Reply{}, c.explain(ctx, f)
	}
	if without.Extras { // only now is it known to have been the cause
		c.refusesExtras.Store(true)
	}
	written := []llm.Message{reply.Message}
	mapOpaque(written, c.wrap)
	reply.Message = written[0]
	return reply, nil
}

func (c *client) call(ctx context.Context, without Without, req llm.Request) (reply llm.Reply, f *Failure) {
	body, err := c.body(req, without)
	if err != nil {
		return llm.Reply{}, &Failure{what: "could not be asked", quote: err.Error(), next: "check the tools' schemas"}
	}
	d := c.Dialect.NewDecoder()
	if req.OnText != nil {
		shown := &showing{Decoder: d, onText: req.OnText}
		d = shown
		defer func() {
			if f != nil {
				shown.show("")
			}
		}()
	}
	if f := c.post(ctx, body, func(ctx context.Context, w *watch) *Failure { return decode(ctx, w, d) }); f != nil {
		return llm.Reply{}, f
	}
	if reply, f = d.Reply(); f != nil {
		return llm.Reply{}, f
	}
	reply.Message.Role = llm.Assistant
	return reply, completeCalls(reply.Message.Calls)
}

// showing is a Decoder that reports its text as it grows.
type showing struct {
	Decoder
	onText func(string)
	length int
}

func (s *showing) Event(data []byte) (Progress, *Failure) {
	progress, f := s.Decoder.Event(data)
	if f == nil {
		s.show(s.Text())
	}
	return progress, f
}

func (s *showing) show(text string) {
	if len(text) != s.length {
		s.length = len(text)
		s.onText(text)
	}
}

// completeCalls gives every call of a reply an id of its own and some arguments.
func completeCalls(calls []llm.Call) *Failure {
	for i := range calls {
		call := &calls[i]
		if call.Name == "" {
			return Malformed(errors.New("a tool call has no name"))
		}
		if call.ID == "" || slices.ContainsFunc(calls[:i], func(c llm.Call) bool { return c.ID == call.ID }) {
			call.ID = randomID()
		}
		if args := strings.TrimSpace(call.Arguments); args == "" || args == "null" {
			call.Arguments = "{}"
		}
	}
	return nil
}
