package config

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Model is one model at one address.
type Model struct {
	API string // "openai", "responses" or "anthropic"
	// BaseURL has no trailing slash. The path that follows it is
	// /chat/completions for "openai", /responses for "responses" and /v1/messages for "anthropic".
	BaseURL, APIKey, Name string
	Headers               map[string]string
	ContextLength         int // 0 if unknown
}

// A modelSpec is a model as the user wrote it: under model, under
// providers.<id> or in fallback_providers.
type modelSpec struct {
	path                string
	name, provider      string
	baseURL, apiMode    string
	apiKey, keyVariable string
	headers             map[string]string
	contextLength       int
}

func (m *modelSpec) providerID() string {
	return strings.TrimPrefix(strings.ToLower(cmp.Or(m.provider, "auto")), "custom:")
}

// customProviders are Hermes's words for "the server at base_url".
const customProviders = "custom ollama vllm llamacpp"

// modelTable has keys for each provider and fallback that doc declares.
func (d *draft) modelTable(doc *document) []*key {
	keys := append([]*key{
		{names: doc.orShort("model", "HERMES_MODEL", "model.default", "model.model"), field: text(&d.model.name)},
		{names: names("model.provider"), field: text(&d.model.provider), def: "auto"},
	}, d.model.table("model")...)

	d.declared = map[string]*modelSpec{}
	for _, e := range doc.children("providers") {
		m := &modelSpec{}
		d.declared[strings.ToLower(e.name)] = m
		keys = append(keys, &key{names: names(e.path+".model", e.path+".default_model"), field: text(&m.name), rare: true})
		keys = append(keys, m.table(e.path)...)
	}
	for i := range doc.children("fallback_providers") {
		m, path := &modelSpec{}, "fallback_providers."+strconv.Itoa(i)
		d.fallbacks = append(d.fallbacks, m)
		keys = append(keys,
			&key{names: doc.orShort(path, path+".model"), field: text(&m.name)},
			&key{names: names(path + ".provider"), field: text(&m.provider), def: "auto"})
		keys = append(keys, m.table(path)...)
	}

	d.providers = builtinProviders()
	for i := range d.providers {
		p := &d.providers[i]
		keys = append(keys,
			&key{names: p.keyVariables, field: secret(&p.key), rare: true},
			&key{names: names(p.urlVariable), field: address(&p.customURL), rare: true})
	}
	return keys
}

func (m *modelSpec) table(path string) []*key {
	m.path = path
	return []*key{
		{names: names(path + ".base_url"), field: address(&m.baseURL), rare: path != "model"},
		{names: names(path + ".api_key"), field: secret(&m.apiKey), rare: true},
		{names: names(path + ".key_env"), field: text(&m.keyVariable), rare: true},
		{names: names(path + ".api_mode"), field: text(&m.apiMode), rare: true},
		{names: names(path + ".extra_headers"), field: pairs(&m.headers), rare: true},
		{names: names(path + ".context_length"), field: count(&m.contextLength), rare: true},
	}
}

func (l *loader) resolveModels() {
	spec := l.model
	if l.variablesAreComplete() && spec.baseURL != "" && spec.baseURL != l.providerNamed("openai").customURL {
		l.warnAbout(l.byName["model.base_url"], "has no effect, because OPENAI_BASE_URL and HERMES_MODEL are set")
		spec = modelSpec{path: spec.path, name: spec.name} // its key and headers were for the other address
	}
	primary, problem := l.resolveModel(spec)
	if l.mainProblem = problem; problem == nil {
		l.Models, l.modelIDs = append(l.Models, primary), append(l.modelIDs, spec.providerID())
		l.model.name, l.model.baseURL = primary.Name, primary.BaseURL // for Values
	}
	for _, spec := range l.fallbacks {
		if m, err := l.resolveModel(*spec); err == nil {
			l.Models, l.modelIDs = append(l.Models, m), append(l.modelIDs, spec.providerID())
		} else {
			l.warnf("%s: this fallback is skipped: %v", l.doc.paths[spec.path].source(), err)
		}
	}
	if len(l.Models) == 0 {
		l.ModelProblem = problem.Error()
	} else if problem != nil {
		l.warnf("only the fallback models are in use: %v", problem)
	}
}

// variablesAreComplete reports whether variables alone name the main model and its address.
func (l *loader) variablesAreComplete() bool {
	return l.byName["HERMES_MODEL"].name == "HERMES_MODEL" && l.hasURL(l.providerNamed("openai")) &&
		hasWord("auto openai "+customProviders, strings.ToLower(l.model.provider))
}

func (l *loader) resolveModel(spec modelSpec) (Model, error) {
	id := spec.providerID()
	if err := l.checkSpec(&spec); err != nil {
		return Model{}, err
	}
	if declared := l.declared[id]; declared != nil {
		if err := l.checkSpec(declared); err != nil {
			return Model{}, err
		}
		spec.inherit(declared)
	}
	p, err := l.chooseProvider(id, &spec)
	if err != nil {
		return Model{}, err
	}
	m := Model{BaseURL: spec.baseURL, Name: spec.name, Headers: spec.headers, ContextLength: spec.contextLength}
	if m.BaseURL == "" {
		if k := l.byName[p.urlVariable]; k.malformed {
			return m, fmt.Errorf("%s (%s) is not an http:// or https:// address; correct it", k.name, k.source)
		}
		m.BaseURL = p.url()
	}
	host := l.hostOf(m.BaseURL)
	if m.APIKey, err = l.chooseKey(&spec, p, host, m.BaseURL); err != nil {
		return m, err
	}
	if err := m.setAPI(&spec, cmp.Or(host, p)); err != nil {
		return m, err
	}
	if host != nil {
		m.Name = host.nativeName(cmp.Or(m.Name, host.defaultModel))
	} else if p != nil && !p.is("openai") { // OPENAI_BASE_URL may be any server
		m.Name = cmp.Or(m.Name, p.defaultModel)
	}
	if m.Name == "" {
		return m, fmt.Errorf("no model is named; set %s", l.byName[spec.path+".model"].names[0])
	}
	return m, nil
}

// checkSpec refuses to guess: a default in place of a malformed address would
// send the conversation somewhere that the user did not choose.
func (l *loader) checkSpec(spec *modelSpec) error {
	if k := l.firstMalformed(spec.path+".provider", spec.path+".model", spec.path+".base_url", spec.path+".api_key"); k != nil {
		return fmt.Errorf("%s (%s) is malformed or refers to a variable that is not set; correct it", k.name, k.source)
	}
	return nil
}

// inherit fills in from providers.<id>. Its credentials stay with its address.
func (m *modelSpec) inherit(from *modelSpec) {
	if m.baseURL == "" || sameOrigin(m.baseURL, from.baseURL) {
		if m.apiKey == "" && m.keyVariable == "" {
			m.apiKey, m.keyVariable = from.apiKey, from.keyVariable
		}
		if m.headers == nil {
			m.headers = from.headers
		}
	}
	m.name = cmp.Or(m.name, from.name)
	m.baseURL = cmp.Or(m.baseURL, from.baseURL)
	m.apiMode = cmp.Or(m.apiMode, from.apiMode)
	m.contextLength = cmp.Or(m.contextLength, from.contextLength)
}

// chooseProvider returns nil for a server known only by spec.baseURL.
func (l *loader) chooseProvider(id string, spec *modelSpec) (*provider, error) {
	if p := l.providerNamed(id); p != nil || spec.baseURL != "" {
		return p, nil
	}
	openai, ollama := l.providerNamed("openai"), l.providerNamed("ollama-cloud")
	switch {
	case id == "ollama" && l.hasURL(ollama):
		return ollama, nil
	case l.declared[id] != nil:
		return nil, fmt.Errorf("the provider has no address; set %s.base_url", l.declared[id].path)
	case hasWord("auto "+customProviders, id) && l.hasURL(openai):
		return openai, nil
	case hasWord(customProviders, id):
		return nil, fmt.Errorf("the server has no address; set %s.base_url, for example to http://localhost:11434/v1", spec.path)
	case id != "auto":
		return nil, fmt.Errorf("%s.provider is not one that the gateway knows; name another, such as openrouter, or set %[1]s.base_url", spec.path)
	case spec.apiKey != "" || spec.keyVariable != "":
		return nil, fmt.Errorf("%s has a key but does not say whose; set %[1]s.provider or %[1]s.base_url", spec.path)
	}
	if p := l.autoProvider(spec.name); p != nil {
		return p, nil
	}
	return nil, errors.New("no model is set up; run `hermes setup`, or put OPENROUTER_API_KEY, OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY or DEEPSEEK_API_KEY in " +
		l.dotenvName + ", or OPENAI_BASE_URL and HERMES_MODEL for a server of your own")
}

// chooseKey finds the key for address. named is the provider that the user
// chose and host the one whose public service address is; either may be nil.
func (l *loader) chooseKey(spec *modelSpec, named, host *provider, address string) (string, error) {
	if spec.apiKey != "" {
		return spec.apiKey, nil
	}
	if spec.keyVariable != "" {
		value, _ := l.variable(spec.keyVariable)
		if value = strings.TrimSpace(value); value == "" {
			return "", fmt.Errorf("the variable that key_env names is not set; put it in %s", l.dotenvName)
		}
		return value, nil
	}
	belongs := func(p *provider) bool { return l.keyBelongsAt(p, address) }
	switch {
	case host != nil && belongs(host):
		return host.key, nil
	case named != nil && (host == nil || belongs(named)):
		return named.key, nil
	}
	if p := l.findProvider(belongs); p != nil {
		return p.key, nil
	}
	if host != nil {
		return "", fmt.Errorf("%s needs a key; put %s in %s", host.ids[0], host.keyVariables[0], l.dotenvName)
	}
	return "", nil
}

// setAPI picks the wire format and trims the address to what its client expects.
func (m *Model) setAPI(spec *modelSpec, p *provider) error {
	m.API = "openai"
	switch strings.ToLower(spec.apiMode) {
	case "":
		if p != nil && p.anthropicAPI || strings.HasSuffix(m.BaseURL, "/anthropic") {
			m.API = "anthropic"
		}
	case "chat_completions":
	case "codex_responses":
		m.API = "responses"
	case "anthropic_messages":
		m.API = "anthropic"
	default:
		return errors.New("this api_mode is not supported; use chat_completions, codex_responses or anthropic_messages")
	}
	if m.API == "anthropic" {
		m.BaseURL = strings.TrimSuffix(strings.TrimSuffix(m.BaseURL, "/messages"), "/v1")
		return nil
	}
	m.BaseURL = strings.TrimSuffix(m.BaseURL, "/chat/completions")
	if p != nil && p.is("gemini") && strings.HasSuffix(m.BaseURL, "/v1beta") {
		m.BaseURL += "/openai"
	}
	return nil
}
