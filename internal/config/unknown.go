package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// A nameCheck finds the names in the user's files that no key has.
type nameCheck struct {
	*loader
	sections   map[string]bool // every path that has keys under it
	known      []string        // those, and every key
	hermesKeys nameSet
}

func (l *loader) checkNames() error {
	c := nameCheck{loader: l, hermesKeys: strings.Fields(hermesKeys)}
	c.sections = map[string]bool{"providers": true, "fallback_providers": true}
	for name := range l.byName {
		for i := strings.LastIndexByte(name, '.'); i > 0 && !c.sections[name[:i]]; i = strings.LastIndexByte(name[:i], '.') {
			c.sections[name[:i]] = true
		}
	}
	if err := c.checkSection(l.doc.root); err != nil {
		return err
	}
	c.checkVariables()
	if k := l.doc.paths["stt.provider"]; k != nil && !isBlank(k.value) && !hasWord("auto openai groq", strings.ToLower(k.value.Value)) {
		l.Unsupported = append(l.Unsupported, k.path)
	}
	return nil
}

func (c *nameCheck) checkSection(section *entry) error {
	for _, e := range section.children {
		switch {
		case c.byName[e.path] != nil && !isVariable(e.path) || isHarmless(e.path):
		case isEmpty(e.value) && hasWord(entrySections, e.name):
		case e.path == mcpSection: // a mistake there costs one server; see mcp.go
		case c.sections[e.path]:
			if err := checkShape(e); err != nil {
				return err
			}
			if err := c.checkSection(e); err != nil {
				return err
			}
		case c.hermesKeys.has(e.path) || isHermesPlatformKey(e.path):
			c.unsupported(e)
		default:
			c.reportUnknown(section, e)
		}
	}
	return nil
}

// unsupported passes over a key with no value, of which Hermes Agent writes many.
func (c *nameCheck) unsupported(e *entry) {
	if !isEmpty(e.value) {
		c.Unsupported = append(c.Unsupported, e.path)
	}
}

// mayBeHermes holds in a file that Hermes Agent wrote, whose releases keep adding keys. One that
// may be a guard is never passed over so quietly.
func (c *nameCheck) mayBeHermes(e *entry, alike []string) bool {
	paths := strings.Join(append(alike, e.path), " ")
	isGuard := slices.ContainsFunc(strings.Fields("approval security sandbox budgets allow deny block"), func(word string) bool { return strings.Contains(paths, word) })
	return c.doc.paths["_config_version"] != nil && (isEmpty(e.value) || !isGuard)
}

// checkShape refuses a section such as "terminal: docker", since skipping it
// might skip a restriction.
func checkShape(e *entry) error {
	want, example := yaml.MappingNode, "indented key: value lines"
	if e.path == "fallback_providers" {
		want, example = yaml.SequenceNode, "a list, as in - {provider: openrouter, model: NAME}"
	}
	if e.value.Kind == want || isBlank(e.value) || !e.isScalar() && len(e.value.Content) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %s is a section; give it %s", e.source(), e.path, example)
}

func (c *nameCheck) reportUnknown(section, e *entry) {
	if c.known == nil {
		c.known = slices.AppendSeq(slices.Collect(maps.Keys(c.sections)), maps.Keys(c.byName))
	}
	var siblings, elsewhere []string
	for _, path := range c.known {
		dot := strings.LastIndexByte(path, '.')
		if path[:max(dot, 0)] == section.path && !isVariable(path) {
			siblings = append(siblings, path)
		} else if path[dot+1:] == e.name {
			elsewhere = append(elsewhere, path)
		}
	}
	var above *entry
	if i := slices.Index(section.children, e); i > 0 {
		above = section.children[i-1]
	}
	suggestion, distance := nearest(strings.ToLower(e.path), siblings)
	switch {
	case c.byName[e.name] != nil && isVariable(e.name):
		c.warnf("%s: %s is a variable and has no effect here; move it to %s", e.source(), e.name, c.dotenvName)
		c.ownersNamed = c.ownersNamed || e.name == "GATEWAY_OWNERS"
		return
	case above != nil && isBlank(above.value) && c.byName[above.path+"."+e.name] != nil:
		c.warnf("%s: %s is ignored; indent it under %s", e.source(), e.name, above.name)
		return
	case distance <= 2:
	case isHermesSection(section.path) && c.byName[e.name] == nil, c.mayBeHermes(e, elsewhere):
		c.unsupported(e)
		return
	case len(elsewhere) > 0: // probably indented wrongly
		suggestion, _ = nearest(e.path, elsewhere)
	}
	c.warnf("%s: unknown key %s is ignored; the nearest known key is %s", e.source(), e.path, suggestion)
}

// checkVariables leaves names alone that are like none of ours: .env also
// holds the user's own variables.
func (c *nameCheck) checkVariables() {
	for _, a := range c.assignments {
		where := fmt.Sprintf("%s:%d", c.dotenvName, a.line)
		switch {
		case c.dotenv[a.name].line != a.line:
		case a.value == "":
			if c.process.settings[a.name] != "" {
				c.warnf("%s: %s is blank and hides the value in the environment; remove the line to use that", where, a.name)
			}
		case c.byName[a.name] != nil && isVariable(a.name) || isHarmless(a.name):
		case a.name == "HERMES_HOME":
			if home, err := absolute(a.value); err != nil || home != c.home {
				c.warnf("%s: HERMES_HOME has no effect here; set it in the environment", where)
			}
		default:
			c.checkForeignVariable(where, a.name)
		}
	}
	for _, pair := range c.process.environ {
		name, value, _ := strings.Cut(pair, "=")
		if _, inFile := c.dotenv[name]; !inFile && value != "" && c.byName[name] == nil && c.hermesVariables.has(name) && !isHarmless(name) {
			c.Unsupported = append(c.Unsupported, name)
		}
	}
}

// nearVariable finds the variable of ours that name may be a slip for.
func (l *loader) nearVariable(name string) (suggestion string, isNear bool) {
	var candidates []string
	for ours := range l.process.settings {
		if d := len(ours) - len(name); -2 <= d && d <= 2 {
			candidates = append(candidates, ours)
		}
	}
	upper := strings.ToUpper(name)
	suggestion, distance := nearest(upper, candidates)
	if platform, ok := strings.CutSuffix(upper, "_TOKEN"); ok && l.byName[platform+"_BOT_TOKEN"] != nil {
		suggestion, distance = platform+"_BOT_TOKEN", 1
	}
	// Short names differ by little: EXA_API_KEY is no misspelling of XAI_API_KEY.
	return suggestion, distance == 0 || distance == 1 && len(name) > 11 || distance == 2 && len(name) > 13
}

func (c *nameCheck) checkForeignVariable(where, name string) {
	switch suggestion, isNear := c.nearVariable(name); {
	case isNear:
		c.warnf("%s: unknown variable %s; did you mean %s?", where, name, suggestion)
		c.ownersNamed = c.ownersNamed || suggestion == "GATEWAY_OWNERS"
	case c.hermesVariables.has(name):
		c.Unsupported = append(c.Unsupported, name)
	}
}

// nearest returns the candidate at the least edit distance; of equals, the first in order.
func nearest(name string, candidates []string) (best string, distance int) {
	distance = 1 << 30
	for _, c := range candidates {
		if d := levenshtein.ComputeDistance(name, c); d < distance || d == distance && c < best {
			best, distance = c, d
		}
	}
	return best, distance
}
