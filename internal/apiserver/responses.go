package apiserver

import (
	"net/http"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/httpd"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/task"
)

type responseRequest struct {
	Input        textOr[[]message] `json:"input"`
	Instructions string            `json:"instructions"`
	Stream       bool              `json:"stream"`
	Store        *bool             `json:"store"`
	Previous     string            `json:"previous_response_id"`
	Conversation textOr[struct {
		ID string `json:"id"`
	}] `json:"conversation"`
	Text struct {
		Format format `json:"format"`
	} `json:"text"`
}

// A response is a run in the terms of the Responses API. One that has succeeded can be stored.
type response struct {
	ID           string    `json:"id"`
	Created      int64     `json:"created"`
	Model        string    `json:"model"`
	Previous     string    `json:"previous,omitempty"`
	Conversation string    `json:"conversation,omitempty"`
	Text         string    `json:"text"`
	Usage        llm.Usage `json:"usage"`
	// History is all that came before Text.
	History []llm.Message `json:"history"`
}

func (s *Server) respond(w http.ResponseWriter, r *http.Request) *problem {
	request, body, p := decode[responseRequest](w, r)
	if p != nil {
		return p
	}
	re := response{Model: s.Settings().Model, Previous: request.Previous, Conversation: request.Conversation.text + request.Conversation.other.ID}
	messages, p := s.history(re)
	if p != nil {
		return p
	}
	if request.Input.other == nil {
		request.Input.other = []message{textMessage(llm.User, request.Input.text)}
	}
	t, p := newTask(append(messages, request.Input.other...), request.Instructions, request.Text.Format.instruction())
	if p != nil {
		return p
	}
	run, p := s.start(r, body, t, request.Stream)
	if p != nil {
		return p
	}
	defer s.leave(run)
	re.ID, re.Created = "resp_"+run.ID, run.Created.Unix()
	re.History = append(slices.Clone(t.Earlier), llm.Message{Role: llm.User, Text: t.Text})

	conclude := func(result task.Result) *problem {
		re.Text, re.Usage = result.Text, result.Usage
		p := failure(result)
		if p == nil && (request.Store == nil || *request.Store) {
			s.keep(re)
		}
		return p
	}
	if request.Stream {
		re.stream(w, r, run, request.Text.Format, conclude)
		return nil
	}
	if p := conclude(request.Text.Format.await(r.Context(), run, nil, nil)); p != nil {
		return p
	}
	httpd.JSON(w, http.StatusOK, re.object("completed"))
	return nil
}

func textMessage(role llm.Role, text string) message {
	return message{Role: string(role), Content: textOr[[]part]{text: text}}
}

func (re *response) object(status string) object {
	o := object{
		"id": re.ID, "object": "response", "created_at": re.Created, "model": re.Model, "status": status, "output": []object{},
		"error": nil, "incomplete_details": nil, "previous_response_id": nil, "parallel_tool_calls": false, "tool_choice": "none", "tools": []object{},
	}
	if re.Previous != "" {
		o["previous_response_id"] = re.Previous
	}
	if u := re.Usage; status == "completed" {
		o["output"] = []object{re.item(status, outputText(re.Text))}
		o["usage"] = object{
			"input_tokens": u.Input, "output_tokens": u.Output, "total_tokens": u.Input + u.Output,
			"input_tokens_details": object{"cached_tokens": u.Cached}, "output_tokens_details": object{"reasoning_tokens": 0},
		}
	}
	return o
}

func (re *response) itemID() string { return "msg_" + re.ID }

func (re *response) item(status string, content ...object) object {
	return object{"id": re.itemID(), "type": "message", "role": "assistant", "status": status, "content": append([]object{}, content...)}
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}}
}

func (re *response) stream(w http.ResponseWriter, r *http.Request, run *run, wanted format, conclude func(task.Result) *problem) {
	out, sequence := openStream(w), 0
	send := func(kind string, event object) {
		event["type"], event["sequence_number"] = "response."+kind, sequence
		sequence++
		out.send("response."+kind, event)
	}
	sendPart := func(kind string, event object) {
		event["item_id"], event["output_index"], event["content_index"] = re.itemID(), 0, 0
		send(kind, event)
	}
	send("created", object{"response": re.object("in_progress")})
	send("in_progress", object{"response": re.object("in_progress")})
	send("output_item.added", object{"output_index": 0, "item": re.item("in_progress")})
	sendPart("content_part.added", object{"part": outputText("")})
	var whole strings.Builder
	result := wanted.await(r.Context(), run, out, func(delta string) {
		whole.WriteString(delta)
		sendPart("output_text.delta", object{"delta": delta, "logprobs": []object{}})
	})
	result.Text = whole.String()
	if p := conclude(result); p != nil {
		failed := re.object("failed")
		failed["error"] = object{"code": "server_error", "message": p.Message}
		send("failed", object{"response": failed})
		return
	}
	sendPart("output_text.done", object{"text": re.Text, "logprobs": []object{}})
	sendPart("content_part.done", object{"part": outputText(re.Text)})
	send("output_item.done", object{"output_index": 0, "item": re.item("completed", outputText(re.Text))})
	send("completed", object{"response": re.object("completed")})
}
