package wire

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
)

// CacheControl marks the end of a prefix that Anthropic's models should cache.
type CacheControl struct {
	Type string `json:"type"`
}

// Ephemeral asks for a prefix to be kept for five minutes from its last use.
func Ephemeral() *CacheControl { return &CacheControl{Type: "ephemeral"} }

// Schema returns a tool's parameters. Servers want a schema even where there are none.
func Schema(tool llm.Tool) json.RawMessage {
	if len(tool.Parameters) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return tool.Parameters
}

// Bearer returns the headers that carry a key, if there is one, as OpenAI's APIs take it.
func Bearer(key string) http.Header {
	if key = strings.TrimSpace(key); key != "" {
		return http.Header{"Authorization": {"Bearer " + key}}
	}
	return http.Header{}
}

// DataURL returns an image as OpenAI's APIs take it.
func DataURL(image llm.Image) string {
	return "data:" + image.MIME + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

// CacheKey returns as much of a request's key as OpenAI's APIs take.
func CacheKey(req llm.Request) string { return req.CacheKey[:min(len(req.CacheKey), 64)] }

// Present reports whether a JSON field has a value.
func Present(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }
