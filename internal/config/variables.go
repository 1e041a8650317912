package config

import (
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/kelseyhightower/envconfig"
)

// process is the environment as it was at Open. Nothing ever writes to the
// real one: .env is laid over this copy, so children cannot inherit from it.
type process struct {
	environ  []string
	settings map[string]string // the variables that keys name; the first load fills it
}

func newProcess() process { return process{environ: os.Environ(), settings: map[string]string{}} }

// read gives envconfig a struct with a field for each variable in the
// table. They are strings under full names, because its prefixes fall back to
// the bare name, its parsers refuse "yes" and its errors quote the value.
func (p process) read(keys []*key) error {
	if p.settings == nil || len(p.settings) > 0 {
		return nil
	}
	fields := make([]reflect.StructField, 0, len(keys))
	for _, k := range keys {
		for _, name := range k.names {
			if isVariable(name) {
				fields = append(fields, reflect.StructField{Name: name, Type: reflect.TypeFor[string]()})
			}
		}
	}
	spec := reflect.New(reflect.StructOf(fields))
	if err := envconfig.Process("", spec.Interface()); err != nil {
		return fmt.Errorf("read the environment: %w", err)
	}
	for i, f := range fields {
		p.settings[f.Name] = spec.Elem().Field(i).String()
	}
	return nil
}

func (p process) lookup(name string) string {
	if value, ok := p.settings[name]; ok {
		return value
	}
	for _, pair := range p.environ {
		if n, value, _ := strings.Cut(pair, "="); n == name {
			return value
		}
	}
	return ""
}

// variable returns a variable's value and source. .env wins even when it is blank.
func (l *loader) variable(name string) (value, source string) {
	if a, ok := l.dotenv[name]; ok {
		return a.value, l.dotenvName
	}
	return l.process.lookup(name), "environment"
}

// Variable gives a variable's value, and whether that comes from .env.
func (s *Settings) Variable(name string) (value string, saved bool) {
	value, _ = s.loaded.variable(name)
	_, saved = s.loaded.dotenv[name]
	return strings.TrimSpace(value), saved
}

// expand replaces ${NAME} and ${env:NAME}. One that is not set stays as it is,
// and the error names it.
func (l *loader) expand(s string) (string, error) {
	if !strings.Contains(s, "${") {
		return s, nil
	}
	var out strings.Builder
	var err error
	for {
		before, rest, _ := strings.Cut(s, "${")
		inside, after, closed := strings.Cut(rest, "}")
		if !closed {
			return out.String() + s, err
		}
		name := strings.TrimPrefix(inside, "env:")
		value, _ := l.variable(name)
		if value == "" {
			value, err = "${"+inside+"}", fmt.Errorf("refers to ${%s}, which is not set", name)
		}
		out.WriteString(before + value)
		s = after
	}
}
