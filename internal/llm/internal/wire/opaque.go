package wire

import (
	"encoding/json"
	"fmt"

	"github.com/hermesgw/hermes/internal/llm"
)

// An envelope ties an opaque field to the server and model that can read it.
type envelope struct {
	From string          `json:"from"`
	Data json.RawMessage `json:"data"`
}

func (c *client) wrap(data json.RawMessage) json.RawMessage {
	return fmt.Appendf(nil, `{"from":%s,"data":%s}`, quoteJSON(c.origin), data)
}

func (c *client) unwrap(stored json.RawMessage) json.RawMessage {
	var e envelope
	if json.Unmarshal(stored, &e) != nil || e.From != c.origin {
		return nil
	}
	return e.Data
}

// mapOpaque replaces each opaque field in place, and reports whether any remains.
func mapOpaque(messages []llm.Message, f func(json.RawMessage) json.RawMessage) (remains bool) {
	apply := func(field *json.RawMessage) {
		if len(*field) > 0 {
			*field = f(*field)
			remains = remains || len(*field) > 0
		}
	}
	for i := range messages {
		apply(&messages[i].Opaque)
		for j := range messages[i].Calls {
			apply(&messages[i].Calls[j].Opaque)
		}
	}
	return remains
}
