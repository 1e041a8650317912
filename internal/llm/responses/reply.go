package responses

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/internal/wire"
)

type event struct {
	Type     string          `json:"type"`
	Error    json.RawMessage `json:"error"`
	Delta    string          `json:"delta"`
	Item     output          `json:"item"`
	Response json.RawMessage `json:"response"`
}

// A response is a whole plain reply, or what a stream ends with.
type response struct {
	Status     string          `json:"status"`
	Error      json.RawMessage `json:"error"`
	Output     []output        `json:"output"`
	Usage      json.RawMessage `json:"usage"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
}

// An output is an item of the reply, whose type says which fields it has.
type output struct {
	Type    string `json:"type"`
	Content []struct {
		Text    string `json:"text"`
		Refusal string `json:"refusal"`
	} `json:"content"`
	Phase     string `json:"phase"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Encrypted string `json:"encrypted_content"`
}

// A decoder takes text as it comes, and all else from items that are done.
type decoder struct {
	reply       llm.Reply
	kept        opaque
	text        strings.Builder
	writing     bool // the item under way has given text
	refusal     string
	items, size int
}

func (d *decoder) Event(data []byte) (wire.Progress, *wire.Failure) {
	var e event
	if err := json.Unmarshal(data, &e); err != nil {
		return wire.Partial, wire.Malformed(err)
	}
	if e.Type == "error" || wire.Present(e.Error) {
		return wire.Partial, wire.ServerFailure(data)
	}
	switch e.Type {
	case "response.output_text.delta":
		d.write(e.Delta)
	case "response.output_item.done":
		d.add(e.Item)
	case "response.completed", "response.incomplete", "response.failed":
		return wire.Ended, d.Body(e.Response)
	}
	return wire.Partial, wire.CheckSize(d.size, d.items)
}

// write starts a paragraph for each message of the reply.
func (d *decoder) write(text string) {
	if text == "" {
		return
	}
	if !d.writing && d.text.Len() > 0 {
		d.text.WriteString("\n\n")
	}
	d.text.WriteString(text)
	d.writing, d.size = true, d.size+len(text)
}

func (d *decoder) add(item output) {
	switch item.Type {
	case "message":
		streamed := d.writing
		for _, part := range item.Content {
			if d.refusal = cmp.Or(d.refusal, part.Refusal); !streamed {
				d.write(part.Text)
			}
		}
		d.kept.Phase, d.writing = item.Phase, false
	case "function_call":
		d.reply.Message.Calls = append(d.reply.Message.Calls, llm.Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
	case "reasoning":
		if item.Encrypted != "" {
			d.kept.Reasoning = append(d.kept.Reasoning, item.Encrypted)
		}
	}
	d.items++
	d.size += len(item.CallID) + len(item.Name) + len(item.Arguments) + len(item.Encrypted)
}

func (d *decoder) Text() string { return d.text.String() }

// Body adds the items that no event has brought.
func (d *decoder) Body(data []byte) *wire.Failure {
	var r response
	switch err := json.Unmarshal(data, &r); {
	case err != nil:
		return wire.Malformed(err)
	case wire.Present(r.Error):
		return wire.ServerFailure(r.Error)
	case r.Incomplete.Reason == "content_filter":
		return wire.Refused("stopped by its content filter")
	case r.Status == "" && r.Output == nil && d.items == 0:
		return wire.Malformed(errors.New("it holds no response"))
	case r.Status != "" && r.Status != "completed" && r.Status != "incomplete":
		return wire.Aborted(r.Status)
	}
	for _, item := range r.Output[min(d.items, len(r.Output)):] {
		d.add(item)
	}
	d.reply.Truncated, d.reply.Usage = r.Status == "incomplete", usage(r.Usage)
	return wire.CheckSize(d.size, d.items)
}

// usage passes over a count that cannot be read, which does not spoil the reply.
func usage(data json.RawMessage) llm.Usage {
	var u struct {
		Input   int `json:"input_tokens"`
		Output  int `json:"output_tokens"`
		Details struct {
			Cached int `json:"cached_tokens"`
		} `json:"input_tokens_details"`
	}
	_ = json.Unmarshal(data, &u)
	return llm.Usage{Input: max(u.Input, 0), Cached: max(u.Details.Cached, 0), Output: max(u.Output, 0)}
}

func (d *decoder) Reply() (llm.Reply, *wire.Failure) {
	if d.refusal != "" {
		return llm.Reply{}, wire.Refused(d.refusal)
	}
	d.reply.Message.Text = d.Text()
	if d.kept.Reasoning != nil || d.kept.Phase != "" {
		d.reply.Message.Opaque, _ = json.Marshal(d.kept) // holds only strings
	}
	return d.reply, nil
}
