// Package responses speaks OpenAI's Responses API. The server is asked to store nothing, so each
// request holds the whole conversation, with the model's reasoning as the server encrypted it.
package responses

import (
	"cmp"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/internal/wire"
)

// New returns a provider that makes one try per call; llm.Chain adds retries.
func New(e llm.Endpoint) llm.Provider {
	e.BaseURL = cmp.Or(strings.TrimSpace(e.BaseURL), "https://api.openai.com/v1")
	path := func(base string) string { return strings.TrimSuffix(base, "/responses") + "/responses" }
	return wire.New(e, wire.Options{Dialect: dialect{e.Model}, Concedes: true, Route: wire.Route{Path: path, Header: wire.Bearer(e.APIKey)}})
}

type dialect struct{ model string }

func (dialect) NewDecoder() wire.Decoder { return &decoder{} }

// opaque is what the server wants back with an assistant's message.
type opaque struct {
	Reasoning []string `json:"encrypted_reasoning,omitempty"`
	Phase     string   `json:"phase,omitempty"` // whether its text was a remark on the way, or the answer
}
