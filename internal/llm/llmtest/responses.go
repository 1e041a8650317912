package llmtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
)

func parseResponses(body []byte) (Request, error) {
	var in struct {
		Model, Instructions string
		Store               *bool
		Tools               []struct{ Name string }
		Input               []struct {
			Type, Name, Arguments, Output string
			Role                          llm.Role
			CallID                        string `json:"call_id"`
			Content                       blocks
		}
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return Request{}, err
	}
	if in.Store == nil || *in.Store {
		return Request{}, errors.New("this server stores nothing")
	}
	req := Request{Model: in.Model, System: in.Instructions, wantsUsage: true}
	for _, t := range in.Tools {
		req.Tools = append(req.Tools, t.Name)
	}
	for _, item := range in.Input {
		switch item.Type {
		case "message":
			req.Messages = append(req.Messages, llm.Message{Role: item.Role, Text: item.Content.text(), Images: item.Content.images()})
		case "function_call":
			if len(req.Messages) == 0 || req.Last().Role != llm.Assistant {
				req.Messages = append(req.Messages, llm.Message{Role: llm.Assistant})
			}
			last := &req.Messages[len(req.Messages)-1]
			last.Calls = append(last.Calls, llm.Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
		case "function_call_output":
			req.Messages = append(req.Messages, llm.Message{Role: llm.ToolResult, CallID: item.CallID, Text: item.Output})
		}
	}
	return req, nil
}

func responsesStep(text string) string { return textDelta(quote(text)) }

func textDelta(quoted string) string {
	return `{"type":"response.output_text.delta","output_index":0,"delta":` + quoted + `}`
}

func responsesEvents(resp Response) (content, end []string) {
	content = []string{`{"type":"response.created","response":{"status":"in_progress","output":[]}}`}
	var items []string
	done := func(item string) {
		content = append(content, fmt.Sprintf(`{"type":"response.output_item.done","output_index":%d,"item":%s}`, len(items), item))
		items = append(items, item)
	}
	if resp.Text != "" || resp.Steps != nil {
		for _, piece := range halves(resp.Text) {
			content = append(content, textDelta(piece))
		}
		done(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":` + quote(resp.Text) + `}]}`)
	}
	for _, c := range resp.Calls {
		for _, piece := range halves(c.Arguments) {
			content = append(content, fmt.Sprintf(`{"type":"response.function_call_arguments.delta","output_index":%d,"delta":%s}`, len(items), piece))
		}
		done(fmt.Sprintf(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, quote(c.ID), quote(c.Name), quote(c.Arguments)))
	}
	status, details, u := "completed", "null", resp.Usage
	if resp.Truncated {
		status, details = "incomplete", `{"reason":"max_output_tokens"}`
	}
	return content, []string{fmt.Sprintf(`{"type":"response.%s","response":{"status":"%[1]s","incomplete_details":%s,"output":[%s],`+
		`"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d}}}`, status, details, strings.Join(items, ","), u.Input, u.Cached, u.Output)}
}
