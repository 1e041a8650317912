// Package llm is the contract between the agent and a model server.
package llm

import (
	"context"
	"encoding/json"
)

// A Provider answers a conversation.
type Provider interface {
	// Complete returns a whole reply or an error, never part of a reply. The error's
	// text names the cause and the next step, and holds no key.
	Complete(ctx context.Context, req Request) (Reply, error)
}

// A Request is a conversation so far.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool
	// CacheKey is the same for requests that share a prefix. It reveals nothing about a person.
	CacheKey string
	// OnText, if set, is given the reply's text so far each time it grows, on the goroutine
	// that called Complete. If a try fails after some text, it is given "" and starts again.
	OnText func(soFar string)
}

// A Role says who wrote a message.
type Role string

// The roles of a conversation.
const (
	User       Role = "user"
	Assistant  Role = "assistant"
	ToolResult Role = "tool"
)

// A Message is one entry of a conversation. It is stored as JSON.
type Message struct {
	Role   Role   `json:"role"`
	Text   string `json:"text,omitempty"`
	Calls  []Call `json:"calls,omitempty"`   // of an Assistant message
	CallID string `json:"call_id,omitempty"` // of a ToolResult
	// Images go with a User message.
	Images []Image `json:"images,omitempty"`
	// Opaque is what the provider that wrote the message needs back, such as signed reasoning.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// An Image is a picture for the model to see. It is sent only if it has Data, which is
// not stored.
type Image struct {
	Path string `json:"path,omitempty"` // where the caller keeps it; never sent
	MIME string `json:"mime,omitempty"`
	Data []byte `json:"-"`
}

// A Call is the model's request to use a tool.
type Call struct {
	ID        string          `json:"id"` // never empty, and unique in its message
	Name      string          `json:"name"`
	Arguments string          `json:"arguments"` // as the model wrote them, so perhaps not valid JSON
	Opaque    json.RawMessage `json:"opaque,omitempty"`
}

// A Tool describes something that the model may call.
type Tool struct {
	Name        string
	Description string
	Parameters  json.RawMessage // a JSON Schema
}

// A Reply is the model's next message.
type Reply struct {
	Message Message
	// Truncated says that the model hit its output limit.
	Truncated bool
	// Usage is zero if the server did not report it.
	Usage Usage
}

// Usage counts the tokens of one request and its reply.
type Usage struct {
	Input  int // the whole request, Cached included
	Cached int // read from the provider's prompt cache
	Output int // the reply, reasoning included
}
