package apiserver

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/hermesgw/hermes/internal/task"
)

// A format is the shape in which a client wants the answer.
type format struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

func (f format) isJSON() bool { return strings.HasPrefix(f.Type, "json") }

// instruction asks the model for the format.
func (f format) instruction() string {
	if !f.isJSON() {
		return ""
	}
	text := "Make your last message one JSON object, with no code fence and no other text."
	if f.Schema != nil {
		text += " Follow this JSON Schema: " + string(f.Schema)
	}
	return text
}

// await is run.wait for an answer in this format. JSON comes in one piece once it is known to parse,
// without the model's remarks between tool calls.
func (f format) await(ctx context.Context, r *run, out *stream, add func(delta string)) task.Result {
	if !f.isJSON() {
		return r.wait(ctx, out, add)
	}
	result := r.wait(ctx, out, func(string) {})
	if result.Failure != "" {
		return result
	}
	if result.Text = unfenced(result.Text); !json.Valid([]byte(result.Text)) {
		result.Failure = "The turn ran, but the model's answer is not the JSON that was asked for. Try another model, or ask for text."
	} else if out != nil {
		add(result.Text)
	}
	return result
}

// unfenced takes text out of the code fence that models like to put around it.
func unfenced(text string) string {
	text = strings.TrimSpace(text)
	if first, rest, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, "```") {
		return strings.TrimSpace(strings.TrimSuffix(rest, "```"))
	}
	return text
}
