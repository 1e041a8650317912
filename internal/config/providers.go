package config

import (
	"net/url"
	"slices"
	"strings"
)

// A provider is a model service that needs no more than its key.
type provider struct {
	ids          []string // what model.provider may call it
	keyVariables []string
	urlVariable  string
	officialURL  string
	anthropicAPI bool
	defaultModel string
	modelPrefix  string // how the names of its models start

	key, customURL string // from its variables
}

// builtinProviders is in the order in which "auto" tries them.
func builtinProviders() []provider {
	return []provider{
		{ids: names("openrouter"), keyVariables: names("OPENROUTER_API_KEY"), urlVariable: "OPENROUTER_BASE_URL",
			officialURL: "https://openrouter.ai/api/v1", defaultModel: "anthropic/claude-sonnet-5.5"},
		// From GPT 5.6 on, the chat completions API takes tools only with reasoning off.
		{ids: names("openai", "openai-api"), keyVariables: names("OPENAI_API_KEY"), urlVariable: "OPENAI_BASE_URL",
			officialURL: "https://api.openai.com/v1", defaultModel: "gpt-5.2", modelPrefix: "gpt-"},
		{ids: names("anthropic"), keyVariables: names("ANTHROPIC_API_KEY"), urlVariable: "ANTHROPIC_BASE_URL",
			officialURL: "https://api.anthropic.com", anthropicAPI: true, defaultModel: "claude-sonnet-5-5", modelPrefix: "claude-"},
		{ids: names("gemini", "google"), keyVariables: names("GEMINI_API_KEY", "GOOGLE_API_KEY"), urlVariable: "GEMINI_BASE_URL",
			officialURL: "https://generativelanguage.googleapis.com/v1beta/openai", defaultModel: "gemini-flash-latest", modelPrefix: "gemini-"},
		{ids: names("deepseek"), keyVariables: names("DEEPSEEK_API_KEY"), urlVariable: "DEEPSEEK_BASE_URL",
			officialURL: "https://api.deepseek.com/v1", defaultModel: "deepseek-flash", modelPrefix: "deepseek-"},
		{ids: names("xai"), keyVariables: names("XAI_API_KEY"), urlVariable: "XAI_BASE_URL",
			officialURL: "https://api.x.ai/v1", modelPrefix: "grok-"},
		{ids: names("zai", "glm"), keyVariables: names("GLM_API_KEY", "ZAI_API_KEY"), urlVariable: "GLM_BASE_URL",
			officialURL: "https://api.z.ai/api/paas/v4", modelPrefix: "glm-"},
		{ids: names("kimi", "kimi-coding", "moonshot"), keyVariables: names("KIMI_API_KEY"), urlVariable: "KIMI_BASE_URL",
			officialURL: "https://api.moonshot.ai/v1", modelPrefix: "kimi-"},
		{ids: names("minimax"), keyVariables: names("MINIMAX_API_KEY"), urlVariable: "MINIMAX_BASE_URL",
			officialURL: "https://api.minimax.io/anthropic", modelPrefix: "minimax-"},
		{ids: names("alibaba", "dashscope"), keyVariables: names("DASHSCOPE_API_KEY"), urlVariable: "DASHSCOPE_BASE_URL",
			officialURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", modelPrefix: "qwen"},
		{ids: names("ollama-cloud"), keyVariables: names("OLLAMA_API_KEY"), urlVariable: "OLLAMA_BASE_URL",
			officialURL: "https://ollama.com/v1"},
		{ids: names("lmstudio"), keyVariables: names("LM_API_KEY"), urlVariable: "LM_BASE_URL",
			officialURL: "http://127.0.0.1:1234/v1"},
		{ids: names("huggingface"), keyVariables: names("HF_TOKEN"), urlVariable: "HF_BASE_URL",
			officialURL: "https://router.huggingface.co/v1"},
	}
}

// url is the address that the provider's key belongs to.
func (p *provider) url() string {
	if p.customURL == "" {
		return p.officialURL
	}
	// Ollama's and LM Studio's addresses are commonly given without their path.
	if u, err := url.Parse(p.customURL); err == nil && u.Path == "" && (p.is("ollama-cloud") || p.is("lmstudio")) {
		return p.customURL + "/v1"
	}
	return p.customURL
}

func (p *provider) is(id string) bool { return slices.Contains(p.ids, id) }

// isHosted reports whether address is the provider's public service, which needs a key.
func (p *provider) isHosted(address string) bool {
	u, err := url.Parse(address)
	return err == nil && strings.HasPrefix(p.officialURL+"/", "https://"+strings.ToLower(u.Hostname())+"/")
}

// nativeName turns OpenRouter's name for one of p's own models into p's.
func (p *provider) nativeName(name string) string {
	vendor, model, ok := strings.Cut(name, "/")
	if !ok || p.modelPrefix == "" || !p.is(vendor) {
		return name
	}
	if p.anthropicAPI {
		return strings.ReplaceAll(model, ".", "-")
	}
	return model
}

func (l *loader) findProvider(match func(*provider) bool) *provider {
	for i := range l.providers {
		if match(&l.providers[i]) {
			return &l.providers[i]
		}
	}
	return nil
}

func (l *loader) providerNamed(id string) *provider {
	return l.findProvider(func(p *provider) bool { return p.is(id) })
}

// hostOf returns the provider whose public service address is, or nil.
func (l *loader) hostOf(address string) *provider {
	return l.findProvider(func(p *provider) bool { return p.isHosted(address) })
}

func (l *loader) keyBelongsAt(p *provider, address string) bool {
	return p.key != "" && sameOrigin(p.url(), address) && !l.byName[p.urlVariable].malformed
}

// isConfigured counts a malformed address too, so that it is reported and not passed over.
func (l *loader) isConfigured(p *provider) bool { return p.key != "" || l.hasURL(p) }
func (l *loader) hasURL(p *provider) bool       { return l.byName[p.urlVariable].source != "" }

// autoProvider picks a provider from the variables that are set and the model's name.
func (l *loader) autoProvider(model string) *provider {
	if openai := l.providerNamed("openai"); l.hasURL(openai) {
		return openai
	}
	model = strings.ToLower(model)
	if maker := l.findProvider(func(p *provider) bool {
		return p.modelPrefix != "" && strings.HasPrefix(model, p.modelPrefix) && l.isConfigured(p)
	}); maker != nil {
		return maker
	}
	vendor, _, _ := strings.Cut(model, "/")
	if p := l.providerNamed(vendor); p != nil && l.isConfigured(p) && !l.isConfigured(l.providerNamed("openrouter")) {
		return p
	}
	return l.findProvider(l.isConfigured)
}

func sameOrigin(a, b string) bool {
	ua, errA := url.Parse(a)
	ub, errB := url.Parse(b)
	return errA == nil && errB == nil && ua.Scheme == ub.Scheme && strings.EqualFold(ua.Host, ub.Host)
}
