package config

import (
	"errors"
	"strings"
	"unicode"
)

// Choose finds the model for "/model [provider:]name". What comes before a colon is a
// provider only if one has that name, so "qwen3:8b" is a model of the main provider.
func (s *Settings) Choose(spec string) (Model, error) {
	l := s.loaded
	id, name, err := l.readChoice(spec)
	if err != nil {
		return Model{}, err
	}
	for i, m := range s.Models {
		if l.isFrom(i, id) {
			return l.sibling(m, name), nil
		}
	}
	if id == "" {
		return Model{}, errors.New(s.ModelProblem)
	}
	return l.resolveModel(modelSpec{path: "providers." + id, provider: id, name: name})
}

// SwitchModel gives the changes that make "[provider:]name", as Choose reads it, the main model.
func (s *Settings) SwitchModel(spec string) (Changes, error) {
	l := s.loaded
	id, name, err := l.readChoice(spec)
	if err != nil {
		return nil, err
	}
	c := s.NameModel(name)
	if id != "" && (l.mainProblem != nil || !l.isFrom(0, id)) {
		c["model.provider"] = id
		s.leaveAddress(c)
	}
	return c, nil
}

func (l *loader) readChoice(spec string) (id, name string, err error) {
	const maxName = 200
	id, name = l.splitProvider(strings.TrimSpace(spec))
	if name == "" || len(name) > maxName || strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		err = errors.New("that is not a model's name; write NAME or PROVIDER:NAME, with no spaces")
	}
	return id, name, err
}

// isFrom reports whether Models[i] is from a provider. Every model is from "".
func (l *loader) isFrom(i int, id string) bool {
	address, written, named := l.Models[i].BaseURL, l.modelIDs[i], l.providerNamed(id)
	isCustom := id == "custom" && hasWord("auto "+customProviders, written) && l.hostOf(address) == nil
	return id == "" || id == written || isCustom || named != nil && (named.is(written) || named.isHosted(address))
}

// splitProvider gives an empty id for a bare name. It also reads Hermes's "custom:ID:NAME".
func (l *loader) splitProvider(spec string) (id, name string) {
	id, name, ok := strings.Cut(spec, ":")
	id = strings.ToLower(id)
	if !ok || l.declared[id] == nil && l.providerNamed(id) == nil && !hasWord(customProviders, id) {
		return "", spec
	}
	if inner, rest, ok := strings.Cut(name, ":"); ok && id == "custom" && l.declared[strings.ToLower(inner)] != nil {
		return strings.ToLower(inner), rest
	}
	return id, name
}

// sibling returns another model at m's address.
func (l *loader) sibling(m Model, name string) Model {
	if host := l.hostOf(m.BaseURL); host != nil {
		name = host.nativeName(name)
	}
	if name != m.Name {
		m.Name, m.ContextLength = name, 0
	}
	return m
}
