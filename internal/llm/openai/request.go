package openai

import (
	"encoding/json"
	"slices"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/internal/wire"
)

// unsigned is what Gemini accepts in place of a signature on calls that it did not write.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

type request struct {
	Model    string        `json:"model"`
	Messages []message     `json:"messages"`
	Stream   bool          `json:"stream"`
	CacheKey string        `json:"prompt_cache_key,omitempty"`
	Effort   string        `json:"reasoning_effort,omitempty"`
	Options  streamOptions `json:"stream_options,omitzero"`
}

type streamOptions struct {
	Usage bool `json:"include_usage"`
}

type message struct {
	Role    llm.Role `json:"role"`
	Content any      `json:"content"` // nil, a string or []part
	Calls   []call   `json:"tool_calls,omitempty"`
	CallID  string   `json:"tool_call_id,omitempty"`
	opaque
}

// opaque holds the fields of an assistant message that its server wants back.
type opaque struct {
	Reasoning *string         `json:"reasoning_content,omitempty"` // DeepSeek
	Details   details         `json:"reasoning_details,omitempty"` // OpenRouter
	Extra     json.RawMessage `json:"extra_content,omitempty"`     // Gemini
}

type part struct {
	Type  string             `json:"type"`
	Text  string             `json:"text,omitempty"`
	Image *imageURL          `json:"image_url,omitempty"`
	Cache *wire.CacheControl `json:"cache_control,omitempty"`
}

type imageURL struct {
	URL string `json:"url"`
}

type call struct {
	ID       string          `json:"id"`
	Type     string          `json:"type"`
	Function function        `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"`
}

type tool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

// A function is either offered or called.
type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

func (d *dialect) Encode(req llm.Request, without wire.Without) ([]byte, error) {
	r := request{Model: d.model, Stream: true, Messages: make([]message, 0, len(req.Messages)+1)}
	r.Options.Usage = !without.Extras
	if without.Reasoning {
		r.Effort = "none"
	}
	if req.System != "" {
		r.Messages = append(r.Messages, message{Role: "system", Content: req.System})
	}
	for _, m := range req.Messages {
		r.Messages = append(r.Messages, d.message(m))
	}
	if d.cacheKey {
		r.CacheKey = wire.CacheKey(req)
	}
	if d.cacheControl {
		markForCache(&r.Messages[0]) // covers the tools too
		markForCache(&r.Messages[len(r.Messages)-1])
	}
	return json.Marshal(r)
}

func (*dialect) EncodeTools(tools []llm.Tool) ([]byte, error) {
	list := make([]tool, len(tools))
	for i, t := range tools {
		list[i] = tool{"function", function{Name: t.Name, Description: t.Description, Parameters: wire.Schema(t)}}
	}
	return json.Marshal(list)
}

func (d *dialect) message(m llm.Message) message {
	out := message{Role: m.Role, CallID: m.CallID}
	if m.Text != "" {
		out.Content = m.Text
	}
	if len(m.Images) > 0 {
		out.Content = withImages(m)
	}
	if m.Role != llm.Assistant {
		return out
	}
	if len(m.Opaque) > 0 {
		_ = json.Unmarshal(m.Opaque, &out.opaque) // a damaged field is left out
	}
	if d.needsReasoning && out.Reasoning == nil {
		out.Reasoning = new("")
	}
	for _, c := range m.Calls {
		out.Calls = append(out.Calls, call{c.ID, "function", function{Name: c.Name, Arguments: c.Arguments}, c.Opaque})
	}
	if d.needsSignature && len(out.Calls) > 0 && !slices.ContainsFunc(out.Calls, func(c call) bool { return len(c.Extra) > 0 }) {
		out.Calls[0].Extra = json.RawMessage(unsigned)
	}
	return out
}

func withImages(m llm.Message) []part {
	parts := make([]part, 0, len(m.Images)+1)
	for _, image := range m.Images {
		parts = append(parts, part{Type: "image_url", Image: &imageURL{wire.DataURL(image)}})
	}
	return append(parts, part{Type: "text", Text: m.Text})
}

func markForCache(m *message) {
	switch content := m.Content.(type) {
	case string:
		m.Content = []part{{Type: "text", Text: content, Cache: wire.Ephemeral()}}
	case []part:
		content[len(content)-1].Cache = wire.Ephemeral()
	}
}
