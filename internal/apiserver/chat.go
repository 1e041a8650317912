package apiserver

import (
	"net/http"

	"github.com/hermesgw/hermes/internal/httpd"
	"github.com/hermesgw/hermes/internal/llm"
)

type chatRequest struct {
	Messages      []message `json:"messages"`
	N             int       `json:"n"`
	Stream        bool      `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	ResponseFormat struct {
		Type       string `json:"type"`
		JSONSchema format `json:"json_schema"`
	} `json:"response_format"`
}

func (s *Server) chat(w http.ResponseWriter, r *http.Request) *problem {
	request, body, p := decode[chatRequest](w, r)
	if p != nil {
		return p
	}
	if request.N > 1 {
		return invalid("n must be 1, since each answer would run its own commands")
	}
	wanted := format{request.ResponseFormat.Type, request.ResponseFormat.JSONSchema.Schema}
	t, p := newTask(request.Messages, wanted.instruction())
	if p != nil {
		return p
	}
	run, p := s.start(r, body, t, request.Stream)
	if p != nil {
		return p
	}
	defer s.leave(run)

	c := completion{run: run, wanted: wanted, model: s.Settings().Model}
	if request.Stream {
		c.stream(w, r, request.StreamOptions.IncludeUsage)
		return nil
	}
	result := wanted.await(r.Context(), run, nil, nil)
	if p := failure(result); p != nil {
		return p
	}
	answer := c.object("chat.completion", choice("message", object{"role": "assistant", "content": result.Text, "refusal": nil}, "stop"))
	answer["usage"] = chatUsage(result.Usage)
	httpd.JSON(w, http.StatusOK, answer)
	return nil
}

// A completion is a run in the terms of Chat Completions.
type completion struct {
	run    *run
	wanted format
	model  string
}

func (c completion) object(kind string, choices []object) object {
	return object{"id": "chatcmpl-" + c.run.ID, "object": kind, "created": c.run.Created.Unix(), "model": c.model, "choices": choices}
}

func choice(field string, content object, finish string) []object {
	c := object{"index": 0, field: content, "logprobs": nil, "finish_reason": nil}
	if finish != "" {
		c["finish_reason"] = finish
	}
	return []object{c}
}

func (c completion) stream(w http.ResponseWriter, r *http.Request, usageApart bool) {
	const kind = "chat.completion.chunk"
	out := openStream(w)
	out.send("", c.object(kind, choice("delta", object{"role": "assistant", "content": ""}, "")))
	result := c.wanted.await(r.Context(), c.run, out, func(delta string) { out.send("", c.object(kind, choice("delta", object{"content": delta}, ""))) })
	defer out.write("data: [DONE]\n\n")
	if p := failure(result); p != nil {
		out.send("", object{"error": p})
		return
	}
	last := c.object(kind, choice("delta", object{}, "stop"))
	if usageApart { // a client that has not asked for it may trip over a chunk without choices
		out.send("", last)
		last = c.object(kind, []object{})
	}
	last["usage"] = chatUsage(result.Usage)
	out.send("", last)
}

func chatUsage(u llm.Usage) object {
	return object{
		"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Input + u.Output,
		"prompt_tokens_details": object{"cached_tokens": u.Cached},
	}
}
