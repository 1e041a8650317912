package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// A Proposal is what setting or unsetting one name would do. Write carries out its Changes.
type Proposal struct {
	Changes       Changes
	Before, After *Settings
	// Name is where the value goes, which for a secret is a variable.
	Name string
}

// belongsInDotenv reports whether the value of a path is a secret that a ${NAME} can stand for.
func belongsInDotenv(path, value string) bool {
	if k := keyNamed(path); strings.Contains(value, "${") || k.takes(yaml.SequenceNode) || k != nil && k.blankCounts {
		return false
	}
	return inPairs(path) || len(secretsIn(path[strings.LastIndexByte(path, '.')+1:], value, false)) > 0
}

// ProposeSet refuses a name that is no setting, and a value that would not load.
func (l *Live) ProposeSet(name, value string) (Proposal, error) {
	s := l.Current()
	name = s.loaded.spelling(name)
	k := keyNamed(name)
	if k == nil && !inPairs(name) && !s.loaded.isUsersOwn(name) {
		return Proposal{}, s.loaded.unknown(name)
	}
	switch {
	case k.takes(yaml.MappingNode):
		return Proposal{}, fmt.Errorf("%s holds names and values; set each as %[1]s.NAME", name)
	case k != nil && k.blankCounts && value == "" && !isVariable(name):
		value = emptyText
	case strings.TrimSpace(value) == "":
		return Proposal{}, fmt.Errorf("the value is empty; `hermes config unset %s` removes a setting", name)
	}
	if err := s.loaded.checkValue(name, value); err != nil {
		return Proposal{}, err
	}
	p := Proposal{Before: s, Name: s.loaded.placeFor(name)}
	p.Changes = Changes{p.Name: value}
	if !isVariable(name) && belongsInDotenv(name, value) {
		if k != nil && isVariable(k.names[0]) {
			p.Changes[p.Name], p.Name = "", k.names[0]
		} else {
			variable := s.loaded.variableFor(p.Name)
			p.Changes[p.Name], p.Name = "${"+variable+"}", variable
		}
		p.Changes[p.Name] = value
	}
	var err error
	if p.After, err = l.Preview(p.Changes); err != nil {
		return p, err
	}
	for _, warning := range p.NewWarnings() {
		if _, problem, ok := strings.Cut(warning, ": "+p.Name+" entry "); ok {
			return p, fmt.Errorf("%s entry %s", name, problem)
		}
	}
	return p, nil
}

// ProposeUnset removes a setting from both files, under all its names. It also takes
// a section, and a key or a variable that is no setting.
func (l *Live) ProposeUnset(name string) (Proposal, error) {
	s := l.Current()
	name = s.loaded.spelling(name)
	p := Proposal{Before: s, Name: name, Changes: Changes{}}
	all := []string{name}
	if k := s.loaded.byName[name]; k != nil {
		all = k.names
	}
	for _, n := range all {
		if _, inDotenv := s.loaded.dotenv[n]; n != "" && (inDotenv && isVariable(n) || s.loaded.isWritten(n) && !isVariable(n)) {
			p.Changes[n] = ""
		}
		for path := range s.loaded.written {
			if variable, ok := s.loaded.ownVariable(path); ok && (path == n || strings.HasPrefix(path, n+".")) {
				p.Changes[variable] = ""
			}
		}
	}
	if len(p.Changes) == 0 && keyNamed(name) == nil && !inPairs(name) {
		if _, err := s.Get(name); err != nil {
			return p, err
		}
	}
	var err error
	p.After, err = l.Preview(p.Changes)
	return p, err
}

// isUsersOwn reports whether a variable that is no setting belongs in .env, for a skill or a ${NAME}.
func (l *loader) isUsersOwn(name string) bool {
	if _, err := formatAssignment(name, ""); err != nil {
		return false
	}
	_, isNear := l.nearVariable(name)
	_, saved := l.dotenv[name]
	isSecret, _ := classifyName(name)
	return !isNear && (saved || isSecret || slices.Contains(l.passthrough, name))
}

// checkValue does not rely on loading, which skips a value that another source overrides.
func (l *loader) checkValue(name, value string) error {
	k := keyNamed(name)
	if k == nil {
		return nil
	}
	var warned error
	in := input{node: scalarNode(value), warn: func(problem string) { warned = errors.New(problem) }}
	var err error
	if !isVariable(name) {
		in.expand = l.expand
		in.node, err = nodeFor(name, value)
	}
	if err == nil {
		err = k.field.set(in)
	}
	if err == nil && (k.names[0] == "terminal.backend" || k.names[0] == "TERMINAL_ENV") { // any other loads, with commands off
		_, err = parseChoice(value, strings.Fields(backendNames)...)
	}
	if errors.Is(err, errNotPatterns) {
		err = errNotList
	}
	if err = errors.Join(err, warned); err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	return nil
}

// placeFor gives the path under which config.yaml already has a setting, if it has.
func (l *loader) placeFor(name string) string {
	if isVariable(name) {
		return name
	}
	if k := l.keyOf(name); k != nil {
		for _, path := range k.names {
			if !isVariable(path) && l.isWritten(path) && (path != name || l.byName[name] != nil) {
				return path
			}
		}
	}
	if long := longForm(name); long != "" {
		return long
	}
	return name
}

func (l *loader) isWritten(path string) bool {
	_, ok := l.written[path]
	return ok
}

// ownVariable gives the variable that ProposeSet made for a path's secret, if nothing else refers to it.
func (l *loader) ownVariable(path string) (string, bool) {
	inside, opens := strings.CutPrefix(l.written[path], "${")
	name, closes := strings.CutSuffix(inside, "}")
	if _, saved := l.dotenv[name]; !opens || !closes || !saved || l.byName[name] != nil || !strings.HasPrefix(name, capitalised(path)) {
		return "", false
	}
	partsNames := func(r rune) bool { return !strings.ContainsRune(capitals+digits+"_", r) }
	for other, value := range l.written {
		if other != path && slices.Contains(strings.FieldsFunc(value, partsNames), name) {
			return "", false
		}
	}
	return name, true
}

// variableFor names the variable to hold a path's secret. It takes none that has another use.
func (l *loader) variableFor(path string) string {
	if name, ok := l.ownVariable(path); ok {
		return name
	}
	name := capitalised(path)
	for n := 2; ; n++ {
		if value, _ := l.variable(name); value == "" && l.byName[name] == nil {
			return name
		}
		name = fmt.Sprint(capitalised(path), "_", n)
	}
}

func capitalised(path string) string {
	return strings.Map(func(r rune) rune {
		if r = unicode.ToUpper(r); strings.ContainsRune(capitals+digits, r) {
			return r
		}
		return '_'
	}, path)
}

// Files names those that the proposal changes.
func (p Proposal) Files() []string {
	files := map[string]bool{}
	for name := range p.Changes {
		if isVariable(name) || p.Before.loaded.isWritten(name) || p.Changes[name] != "" {
			files[fileOf(name)] = true
		}
	}
	return slices.Sorted(maps.Keys(files))
}

// NewWarnings are those that the proposal brings.
func (p Proposal) NewWarnings() []string {
	// An edit moves the lines that warnings name.
	gist := func(warning string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsDigit(r) {
				return -1
			}
			return r
		}, warning)
	}
	return slices.DeleteFunc(slices.Clone(p.After.Warnings), func(warning string) bool {
		return slices.ContainsFunc(p.Before.Warnings, func(old string) bool { return gist(old) == gist(warning) })
	})
}

// Restarts says what a running gateway would not take up until it is restarted.
func (p Proposal) Restarts() []string { return p.After.restartNotices(p.Before) }
