package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A loader turns the files and the environment into one Settings.
type loader struct {
	draft
	home    string
	process process
	read    func(path string) ([]byte, error) // also puts the file under watch

	doc         *document
	dotenvName  string                // the path of .env, for messages
	dotenv      map[string]assignment // the last one of each name
	assignments []assignment
	byName      map[string]*key
	written     map[string]string // every path in config.yaml, with its value if that is a single one
	ownSecrets  []string          // the part of Secrets that are the gateway's own keys
	ownersNamed bool              // the user meant to name owners, with success or not

	hermesVariables nameSet
}

func load(home string, env process, read func(string) ([]byte, error)) (*Settings, error) {
	l := &loader{home: home, process: env, read: read, dotenv: map[string]assignment{}, hermesVariables: strings.Fields(hermesVariables)}
	if err := l.parseFiles(); err != nil {
		return nil, err
	}
	l.loaded, l.keys = l, l.table(l.doc)
	if err := env.read(l.keys); err != nil {
		return nil, err
	}
	l.byName = make(map[string]*key, 4*len(l.keys))
	for _, k := range l.keys {
		for _, name := range k.names {
			l.byName[name] = k
		}
	}
	if err := l.checkNames(); err != nil {
		return nil, err
	}
	for _, k := range l.keys {
		if err := l.decode(k); err != nil {
			return nil, err
		}
		if k.source != "" || k.def != "" || !k.rare {
			k.shown = k.field.show()
		}
	}
	if err := l.resolveBlocklist(); err != nil {
		return nil, err
	}
	l.resolveAdapters()
	l.resolveAccess()
	l.resolveListening()
	l.resolveModels()
	l.resolveChannelModels()
	l.resolveTranscription()
	l.resolveSearch()
	l.resolveMCP()
	l.resolveWebhooks()
	l.resolveAPIServer()
	l.resolveToolsets()
	l.collectSecrets()
	l.resolveTerminal()

	// Smart review without the user's rules could approve what they forbid.
	if l.byName["approvals.smart_policy"].malformed && l.Approvals.Mode == "smart" {
		l.Approvals.Mode = "manual"
		l.warnf("approvals.mode is manual until approvals.smart_policy is corrected")
	}
	for i, w := range l.Warnings {
		l.Warnings[i] = l.redact(w)
	}
	l.written = make(map[string]string, len(l.doc.paths))
	for path, e := range l.doc.paths {
		l.written[path] = e.value.Value
		if e.name == "args" { // one may stand for a secret
			for i, item := range e.value.Content {
				l.written[argumentPath(path, i)] = item.Value
			}
		}
	}
	l.doc, l.read = nil, nil // the Settings keep the loader alive
	return &l.Settings, nil
}

func (l *loader) parseFiles() error {
	path := filepath.Join(l.home, dotenvFile)
	l.dotenvName = abbreviate(path)
	dotenv, err := l.readText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := l.loadDotenv(dotenv); err != nil {
		return err
	}
	config, err := l.readText(filepath.Join(l.home, configName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(filepath.Join(l.home, "config.yml")); err == nil {
		l.warnf("config.yml is not read; put its settings in %s", configName)
	}
	l.doc, err = parseDocument(config)
	return err
}

func (l *loader) readText(path string) (string, error) {
	data, err := l.read(path)
	if err != nil {
		return "", fmt.Errorf("%w; make it a file that this user can read", err)
	}
	return decodeText(data)
}

func decodeText(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(data), err
}

func splitLines(text string) []string {
	return strings.Split(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), "\n")
}

func abbreviate(path string) string {
	if user, err := os.UserHomeDir(); err == nil {
		if rest, ok := strings.CutPrefix(path, user+string(filepath.Separator)); ok {
			return filepath.Join("~", rest)
		}
	}
	return path
}

// decode sets k's field from the first of its names that the user has set.
func (l *loader) decode(k *key) error {
	replacement := k.def
	if in, found := l.find(k); found {
		in.warn = func(problem string) { l.warnAbout(k, problem) }
		err := k.field.set(in)
		if err == nil {
			return nil
		}
		if k.strict {
			return fmt.Errorf("%s: %s %w; correct or remove it", k.source, k.name, err)
		}
		k.malformed, replacement = true, cmp.Or(k.safe, k.def)
		if k.safe != "" {
			l.warnAbout(k, fmt.Sprintf("%v; using %s", err, k.safe))
		} else {
			l.warnAbout(k, fmt.Sprintf("%v; the value is ignored", err))
		}
	}
	if replacement == "" {
		return nil
	}
	return k.field.set(input{node: scalarNode(replacement)})
}

func (l *loader) find(k *key) (in input, found bool) {
	for _, name := range k.names {
		if isVariable(name) {
			value, source := l.variable(name)
			if !found && strings.TrimSpace(value) != "" {
				k.name, k.source = name, source
				in, found = input{node: scalarNode(value)}, true
			}
			continue
		}
		switch e := l.doc.paths[name]; {
		case e == nil || isBlank(e.value) && (!k.blankCounts || e.value.Tag == "!!null"):
		case found && e.isScalar() && e.value.Value == in.node.Value: // they agree
		case found:
			l.warnf("%s: %s has no effect, because %s is set (%s)", e.source(), name, k.name, k.source)
		default:
			k.name, k.source = name, e.source()
			in, found = input{node: e.value, expand: l.expand}, true
		}
	}
	return in, found
}

// firstMalformed gives the first of the named settings whose value could not be read, or nil.
func (l *loader) firstMalformed(names ...string) *key {
	for _, name := range names {
		if k := l.byName[name]; k != nil && k.malformed {
			return k
		}
	}
	return nil
}

func scalarNode(s string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
}

func (l *loader) warnf(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

func (l *loader) warnAbout(k *key, problem string) {
	l.warnf("%s: %s %s", k.source, k.name, problem)
}
