package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// keyNamed finds a setting in a table of its own, so also one of a provider or a server that
// no file declares yet.
func keyNamed(name string) *key {
	if name == "" {
		return nil
	}
	root := &yaml.Node{Kind: yaml.MappingNode}
	*growKeys(root, strings.Split(name, ".")) = *scalarNode("x")
	doc := &document{root: &entry{value: root}, paths: map[string]*entry{}}
	if doc.index(doc.root, root, false, 0) != nil {
		return nil
	}
	for _, k := range new(draft).table(doc) {
		if slices.Contains(k.names, name) {
			return k
		}
	}
	return nil
}

// longForm gives the key that a section's own name is short for, or "".
func longForm(section string) string {
	if k := keyNamed(section); k != nil {
		for _, name := range k.names {
			if strings.HasPrefix(name, section+".") {
				return name
			}
		}
	}
	return ""
}

// takes reports whether a key of a spare table holds a list or a mapping.
func (k *key) takes(kind yaml.Kind) bool {
	return k != nil && k.field.set(input{node: &yaml.Node{Kind: kind}, warn: func(string) {}}) == nil
}

// inPairs reports whether name is one of the headers or variables that a setting holds.
func inPairs(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	return dot > 0 && dot < len(name)-1 && keyNamed(name[:dot]).takes(yaml.MappingNode)
}

// spelling forgives the letter case of a known name.
func (l *loader) spelling(name string) string {
	name = strings.TrimSpace(name)
	for _, form := range []string{name, strings.ToLower(name), strings.ToUpper(name)} {
		if _, inDotenv := l.dotenv[form]; inDotenv || l.byName[form] != nil {
			return form
		}
	}
	return name
}

// keyOf finds the loaded setting that any of its names means.
func (l *loader) keyOf(name string) *key {
	if k := l.byName[name]; k != nil {
		return k
	}
	if k := keyNamed(name); k != nil {
		return l.byName[k.names[0]]
	}
	return nil
}

// Value is one effective setting, with secrets masked.
type Value struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Source string `json:"source"`
}

// Source says where a setting got its value: the path of .env, "environment",
// "config.yaml:12" or "default". Any of the setting's names will do.
func (s *Settings) Source(name string) string {
	for _, k := range s.keys {
		if k.source != "" && slices.Contains(k.names, name) {
			return k.source
		}
	}
	return "default"
}

// Values lists every effective setting under the name that set it.
func (s *Settings) Values() []Value {
	var values []Value
	for _, k := range s.keys {
		if !k.rare || k.source != "" {
			values = append(values, s.value(k))
		}
	}
	return values
}

// value is what the key itself says: telegram.enabled stays true without a token. Only a key
// that says nothing shows what others make of it, as the model's name does.
func (s *Settings) value(k *key) Value {
	shown := k.shown
	if k.source == "" && k.def == "" && (shown == "" || k.rare) {
		shown = k.field.show()
	}
	v := Value{Key: cmp.Or(k.name, k.names[0]), Value: s.redact(shown), Source: cmp.Or(k.source, "default")}
	if k.malformed {
		v.Source += " (malformed)"
	}
	return v
}

// ShowAddress masks the secrets in an address.
func (s *Settings) ShowAddress(address string) string { return s.redact(showURL(address)) }

// Get gives the setting that a name means, or those of a section. Of a variable in .env that is
// no setting, it says only that it is there.
func (s *Settings) Get(name string) ([]Value, error) {
	l := s.loaded
	name = l.spelling(name)
	if k := l.byName[name]; k != nil {
		v := s.value(k)
		v.Key = cmp.Or(k.name, name)
		return []Value{v}, nil
	}
	if _, saved := l.dotenv[name]; saved {
		return []Value{{Key: name, Value: mask, Source: l.dotenvName}}, nil
	}
	if inPairs(name) {
		return s.Get(name[:strings.LastIndexByte(name, '.')])
	}
	var section []Value
	for _, k := range s.keys {
		if (!k.rare || k.source != "") && slices.ContainsFunc(k.names, func(n string) bool { return strings.HasPrefix(n, name+".") }) {
			section = append(section, s.value(k))
		}
	}
	switch {
	case section != nil:
		return section, nil
	case keyNamed(name) != nil:
		return []Value{{Key: name, Source: "default"}}, nil
	}
	return nil, l.unknown(name)
}

// unknown explains a name that is no setting.
func (l *loader) unknown(name string) error {
	const longest = 100
	if name == "" || len(name) > longest || looksRandom(name) || strings.ContainsAny(name, "= ") {
		return errors.New("that is not a setting's name; `hermes config show` lists them") // it may be a misplaced secret
	}
	if name == "fallback_providers" {
		return errors.New("fallback_providers is a list of models; write it with `hermes config edit`")
	}
	known := slices.Collect(maps.Keys(l.byName))
	slices.Sort(known)
	for _, other := range known {
		if strings.HasPrefix(other, name+".") {
			return fmt.Errorf("%s is a section; name a key in it, such as %s", name, other)
		}
	}
	suggestion, distance := nearest(strings.ToLower(name), known)
	if variable, d := nearest(strings.ToUpper(name), known); d < distance {
		suggestion, distance = variable, d
	}
	top, _, _ := strings.Cut(name, ".")
	theirs := nameSet(strings.Fields(hermesKeys))
	isTheirs := slices.Contains(l.Unsupported, name) || l.hermesVariables.has(name) || theirs.has(name) || isHermesPlatformKey(name) || isHermesSection(name)
	_, isSlip := l.nearVariable(name)
	if !isVariable(name) {
		isSlip = distance <= 2
	}
	if isTheirs && !isSlip || theirs.has(top) && !slices.ContainsFunc(known, func(n string) bool { return strings.HasPrefix(n, top+".") }) {
		return fmt.Errorf("%s is a setting of Hermes Agent that has no effect here; see docs/from-hermes.md", name)
	}
	return fmt.Errorf("%s is not a setting; the nearest is %s", name, suggestion)
}

// Names lists the settings for completion, less the longer spellings of a platform's keys.
func (s *Settings) Names() []string {
	var all []string
	for _, k := range s.keys {
		path := false
		for _, name := range k.names {
			if isVariable(name) || !path || name == k.name {
				all = append(all, name)
			}
			path = path || !isVariable(name)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Choices lists the values of a setting that has only a few.
func Choices(name string) []string {
	if k := keyNamed(name); k != nil {
		return k.field.choices
	}
	return nil
}

// UserID gives a person's id as the platform reports it, or "" if the text is none.
func (s *Settings) UserID(platform, written string) string {
	for _, p := range s.loaded.platforms() {
		if p.name == platform {
			return p.user.read(strings.TrimSpace(written))
		}
	}
	return ""
}
