package config

import (
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/assert"
)

func TestModels(t *testing.T) {
	const openrouter, local = "openai https://openrouter.ai/api/v1 ", "http://localhost:1/v1"
	for _, c := range []struct {
		setup
		want string // API, address, key and name of each model; or part of the problem
	}{
		{setup{env: "OPENAI_BASE_URL=" + local + "/ OPENAI_API_KEY=oa HERMES_MODEL=m OPENROUTER_API_KEY=or"}, "openai " + local + " oa m"},
		{setup{env: "OPENAI_BASE_URL=" + local + " HERMES_MODEL=m ANTHROPIC_API_KEY=an"}, "openai " + local + "  m"},
		{setup{env: "OPENAI_BASE_URL=" + local + " HERMES_MODEL=m", yaml: "model: {base_url: 'https://h', api_key: hk}"}, "openai " + local + "  m"},
		{setup{env: "OPENAI_BASE_URL=https://openrouter.ai/api/v1 OPENAI_API_KEY=oa HERMES_MODEL=m"}, openrouter + "oa m"},
		{setup{env: "OPENROUTER_API_KEY=or"}, openrouter + "or anthropic/claude-sonnet-5.5"},
		{setup{env: "OPENAI_API_KEY=oa"}, "openai https://api.openai.com/v1 oa gpt-5.2"},
		{setup{env: "GOOGLE_API_KEY=g"}, "openai https://generativelanguage.googleapis.com/v1beta/openai g gemini-flash-latest"},
		{setup{env: "ANTHROPIC_API_KEY=an ANTHROPIC_BASE_URL=" + local}, "anthropic http://localhost:1 an claude-sonnet-5-5"},
		{setup{env: "ANTHROPIC_API_KEY=an", yaml: "model: anthropic/claude-opus-4.6"}, "anthropic https://api.anthropic.com an claude-opus-4-6"},
		{setup{env: "ANTHROPIC_API_KEY=an OPENROUTER_API_KEY=or", yaml: "model: anthropic/c"}, openrouter + "or anthropic/c"},
		{setup{env: "DEEPSEEK_API_KEY=d OPENAI_API_KEY=oa", yaml: "model: deepseek-x"}, "openai https://api.deepseek.com/v1 d deepseek-x"},
		{setup{env: "MINIMAX_API_KEY=k HERMES_MODEL=m"}, "anthropic https://api.minimax.io/anthropic k m"},
		{setup{env: "OLLAMA_BASE_URL=http://localhost:1", yaml: "model: {provider: ollama, model: m}"}, "openai " + local + "  m"},
		{setup{env: "OPENROUTER_API_KEY=or", yaml: "model: {default: m, provider: auto, base_url: 'https://openrouter.ai/api/v1'}"}, openrouter + "or m"},
		{setup{env: "MINE=k OPENROUTER_API_KEY=or", yaml: `
model: {provider: "custom:Lab", default: m}
providers: {lab: {base_url: "https://lab/v1", key_env: MINE, api_mode: anthropic_messages}}
fallback_providers: [{provider: anthropic}, {provider: openrouter, model: f}, g]`}, "anthropic https://lab k m; " + openrouter + "or f; " + openrouter + "or g"},

		// A key goes to its own address only.
		{setup{env: "OPENAI_API_KEY=oa OPENROUTER_API_KEY=or", yaml: "model: {default: m, base_url: '" + local + "'}"}, "openai " + local + "  m"},
		{setup{env: "ANTHROPIC_API_KEY=an", yaml: "model: {provider: anthropic, base_url: 'https://openrouter.ai:443/api/v1'}"}, "put OPENROUTER_API_KEY"},
		{setup{env: "OPENAI_API_KEY=oa", yaml: "model: {provider: deepseek}"}, "put DEEPSEEK_API_KEY"},
		{setup{env: "OPENAI_API_KEY=oa", yaml: "model: {base_url: 'http://api.openai.com/v1'}"}, "put OPENAI_API_KEY"},
		{setup{env: "OPENAI_API_KEY=oa", yaml: "model: {api_key: whose}"}, "does not say whose"},
		{setup{yaml: "model: {provider: a, default: m, base_url: '" + local + "'}\nproviders: {a: {base_url: 'https://a', api_key: k}}"}, "openai " + local + "  m"},
		{setup{env: "OPENAI_API_KEY=oa OPENAI_BASE_URL=localhost:1 HERMES_MODEL=m"}, "OPENAI_BASE_URL (environment) is not"},
		{setup{env: "OPENAI_API_KEY=oa", yaml: "model: {base_url: '${NO_SUCH}'}"}, "model.base_url (config.yaml:1) is malformed"},

		{setup{env: "OPENAI_BASE_URL=" + local}, "set HERMES_MODEL"},
		{setup{env: "XAI_API_KEY=k"}, "set HERMES_MODEL"},
		{setup{env: "OPENAI_API_KEY=oa", yaml: "model: {provider: nous}"}, "not one that the gateway knows"},
		{setup{env: "OPENAI_API_KEY=oa", yaml: "model: {api_mode: bedrock_converse}"}, "not supported"},
		{setup{env: "OPENAI_API_KEY=oa", yaml: "model: {default: m, api_mode: codex_responses}"}, "responses https://api.openai.com/v1 oa m"},
	} {
		t.Run(c.yaml+c.env, func(t *testing.T) {
			s := c.load(t)
			var got []string
			for _, m := range s.Models {
				got = append(got, strings.Join([]string{m.API, m.BaseURL, m.APIKey, m.Name}, " "))
			}
			if len(got) == 0 {
				assert.Contains(t, s.ModelProblem, c.want)
			} else {
				equal(t, strings.Join(got, "; "), c.want)
			}
		})
	}
}

func TestModelHeadersAndContextLength(t *testing.T) {
	s := setup{env: "T=t", yaml: "model: {provider: a, default: m, context_length: 32_000}\nproviders: {a: {base_url: 'http://a', extra_headers: {X-T: '${T}'}}}"}.load(t)
	equal(t, s.Models, []Model{{API: "openai", BaseURL: "http://a", Name: "m", Headers: map[string]string{"X-T": "t"}, ContextLength: 32000}})
}
