package anthropic

import (
	"encoding/json"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/internal/wire"
)

type request struct {
	Model     string    `json:"model"`
	MaxTokens int       `json:"max_tokens"`
	System    []block   `json:"system,omitempty"`
	Messages  []message `json:"messages"`
	Stream    bool      `json:"stream"`
}

type tool struct {
	Name        string             `json:"name"`
	Description string             `json:"description,omitempty"`
	Schema      json.RawMessage    `json:"input_schema"`
	Cache       *wire.CacheControl `json:"cache_control,omitempty"`
}

type message struct {
	Role    llm.Role `json:"role"`
	Content []block  `json:"content"`
}

// A block is a piece of a message. Its type says which fields it has.
type block struct {
	Type      string             `json:"type"`
	Text      string             `json:"text,omitempty"`
	ID        string             `json:"id,omitempty"`
	Name      string             `json:"name,omitempty"`
	Input     json.RawMessage    `json:"input,omitempty"`
	CallID    string             `json:"tool_use_id,omitempty"`
	Result    any                `json:"content,omitempty"`  // we send a string; a server's own tools send more
	Thinking  *string            `json:"thinking,omitempty"` // required even when empty
	Signature string             `json:"signature,omitempty"`
	Data      string             `json:"data,omitempty"`   // of redacted thinking
	Source    *source            `json:"source,omitempty"` // of an image
	Cache     *wire.CacheControl `json:"cache_control,omitempty"`
}

type source struct {
	Type string `json:"type"`
	MIME string `json:"media_type"`
	Data []byte `json:"data"`
}

// Encode spends the API's four cache marks on the tools, the system prompt, the end of this
// request, and the end of the one before, which many parallel calls would put out of reach.
func (d dialect) Encode(req llm.Request, _ wire.Without) ([]byte, error) {
	r := request{Model: d.model, MaxTokens: d.maxTokens(), Stream: true, Messages: messages(req.Messages)}
	if strings.TrimSpace(req.System) != "" {
		r.System = []block{{Type: "text", Text: req.System, Cache: wire.Ephemeral()}}
	}
	for _, i := range [...]int{len(r.Messages) - 1, len(r.Messages) - 3} {
		if i >= 0 {
			content := r.Messages[i].Content
			content[len(content)-1].Cache = wire.Ephemeral()
		}
	}
	return json.Marshal(r)
}

func (dialect) EncodeTools(tools []llm.Tool) ([]byte, error) {
	list := make([]tool, len(tools))
	for i, t := range tools {
		list[i] = tool{Name: t.Name, Description: t.Description, Schema: wire.Schema(t)}
	}
	list[len(list)-1].Cache = wire.Ephemeral()
	return json.Marshal(list)
}

// messages gathers tool results, and what the user says after them, into one user message.
func messages(history []llm.Message) []message {
	out := make([]message, 0, len(history))
	for _, m := range history {
		role := m.Role
		if role == llm.ToolResult {
			role = llm.User
		}
		if len(out) == 0 || out[len(out)-1].Role != role {
			out = append(out, message{Role: role})
		}
		last := &out[len(out)-1]
		last.Content = appendBlocks(last.Content, m)
	}
	return out
}

func appendBlocks(blocks []block, m llm.Message) []block {
	if m.Role == llm.ToolResult {
		return append(blocks, block{Type: "tool_result", CallID: m.CallID, Result: m.Text})
	}
	if len(m.Opaque) > 0 {
		var thinking []block
		if json.Unmarshal(m.Opaque, &thinking) == nil {
			blocks = append(blocks, thinking...)
		}
	}
	for _, image := range m.Images {
		blocks = append(blocks, block{Type: "image", Source: &source{"base64", image.MIME, image.Data}})
	}
	if m.Text != "" {
		blocks = append(blocks, block{Type: "text", Text: m.Text})
	}
	for _, c := range m.Calls {
		blocks = append(blocks, block{Type: "tool_use", ID: c.ID, Name: c.Name, Input: json.RawMessage(c.Arguments)})
	}
	return blocks
}
