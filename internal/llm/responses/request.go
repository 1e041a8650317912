package responses

import (
	"encoding/json"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/internal/wire"
)

type request struct {
	Model        string   `json:"model"`
	Instructions string   `json:"instructions,omitempty"`
	Input        []input  `json:"input"`
	Stream       bool     `json:"stream"`
	Store        bool     `json:"store"`
	Include      []string `json:"include,omitempty"`
	CacheKey     string   `json:"prompt_cache_key,omitempty"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict"` // false, or every optional argument would be required
}

// An input is an item of the conversation, whose type says which fields it has. None has an id,
// which would name an item that the server has not stored.
type input struct {
	Type      string     `json:"type"`
	Role      llm.Role   `json:"role,omitempty"`
	Content   any        `json:"content,omitempty"` // a string or []part
	Phase     string     `json:"phase,omitempty"`
	CallID    string     `json:"call_id,omitempty"`
	Name      string     `json:"name,omitempty"`
	Arguments string     `json:"arguments,omitempty"`
	Output    string     `json:"output,omitempty"`
	Encrypted string     `json:"encrypted_content,omitempty"`
	Summary   []struct{} `json:"summary,omitzero"` // required of reasoning, even when empty
}

type part struct {
	Type   string `json:"type"`
	Text   string `json:"text,omitempty"`
	URL    string `json:"image_url,omitempty"`
	Detail string `json:"detail,omitempty"`
}

func (d dialect) Encode(req llm.Request, without wire.Without) ([]byte, error) {
	r := request{Model: d.model, Instructions: req.System, Stream: true, Input: make([]input, 0, len(req.Messages))}
	if !without.Extras {
		r.Include, r.CacheKey = []string{"reasoning.encrypted_content"}, wire.CacheKey(req)
	}
	for _, m := range req.Messages {
		r.Input = appendItems(r.Input, m)
	}
	return json.Marshal(r)
}

func (dialect) EncodeTools(tools []llm.Tool) ([]byte, error) {
	list := make([]tool, len(tools))
	for i, t := range tools {
		list[i] = tool{Type: "function", Name: t.Name, Description: t.Description, Parameters: wire.Schema(t)}
	}
	return json.Marshal(list)
}

func appendItems(items []input, m llm.Message) []input {
	if m.Role == llm.ToolResult {
		return append(items, input{Type: "function_call_output", CallID: m.CallID, Output: m.Text})
	}
	var kept opaque
	if len(m.Opaque) > 0 {
		_ = json.Unmarshal(m.Opaque, &kept) // a damaged field is left out
	}
	for _, encrypted := range kept.Reasoning {
		items = append(items, input{Type: "reasoning", Encrypted: encrypted, Summary: []struct{}{}})
	}
	if m.Text != "" {
		items = append(items, input{Type: "message", Role: m.Role, Content: content(m), Phase: kept.Phase})
	}
	for _, c := range m.Calls {
		items = append(items, input{Type: "function_call", CallID: c.ID, Name: c.Name, Arguments: c.Arguments})
	}
	return items
}

func content(m llm.Message) any {
	if len(m.Images) == 0 {
		return m.Text
	}
	parts := make([]part, 0, len(m.Images)+1)
	for _, image := range m.Images {
		parts = append(parts, part{Type: "input_image", URL: wire.DataURL(image), Detail: "auto"})
	}
	return append(parts, part{Type: "input_text", Text: m.Text})
}
