// Package openai speaks the Chat Completions API of OpenAI, and of the servers that copy
// it: OpenRouter, Gemini, DeepSeek, Ollama, llama.cpp, vLLM and others.
package openai

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/internal/wire"
)

const chatPath = "/chat/completions"

// New returns a provider that makes one try per call; llm.Chain adds retries.
func New(e llm.Endpoint) llm.Provider {
	e.BaseURL = baseURL(e)
	return wire.New(e, wire.Options{
		Route:    route(e, chatPath),
		Dialect:  newDialect(e),
		Concedes: true,
		Strict:   strings.Contains(strings.ToLower(e.Model), "stral"), // Mistral, Devstral and their kin
	})
}

func baseURL(e llm.Endpoint) string {
	return cmp.Or(strings.TrimSpace(e.BaseURL), "https://api.openai.com/v1")
}

func route(e llm.Endpoint, path string) wire.Route {
	return wire.Route{Header: wire.Bearer(e.APIKey), Path: func(base string) string {
		return strings.TrimSuffix(strings.TrimSuffix(base, chatPath), path) + path
	}}
}

// A dialect holds what sets one server apart. Strict servers reject fields that they do not
// know, so each extra goes only where it is known to be taken. Usage is the exception:
// most servers must be asked for it, and one that objects is not asked again.
type dialect struct {
	model          string
	cacheKey       bool // takes prompt_cache_key
	cacheControl   bool // caches only up to a cache_control mark
	needsSignature bool // wants a thought signature with every step's calls
	needsReasoning bool // wants reasoning_content on the assistant's messages, if only empty
}

func newDialect(e llm.Endpoint) *dialect {
	at := func(domain string) bool {
		u, err := url.Parse(e.BaseURL)
		return err == nil && strings.HasSuffix("."+strings.ToLower(u.Hostname()), "."+domain)
	}
	return &dialect{
		model:          e.Model,
		cacheKey:       at("api.openai.com"),
		cacheControl:   at("openrouter.ai") && strings.Contains(e.Model, "anthropic/"),
		needsSignature: at("googleapis.com"),
		needsReasoning: at("deepseek.com"),
	}
}

func (d *dialect) NewDecoder() wire.Decoder { return &decoder{dialect: d} }
