package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/config"
)

const maxEnvFile = 1 << 20

// setupFlags are the answers of a script.
type setupFlags struct {
	provider, model, baseURL, envFile string
	platforms, set                    []string
}

// follow saves nothing unless every check passes.
func (w *wizard) follow(f *setupFlags) error {
	wanted, err := pickChannels(f.platforms)
	if err != nil {
		return usageError{err}
	}
	if w.pending, err = f.variables(); err != nil {
		return err
	}
	s, err := w.preview(nil)
	if err != nil {
		return err
	}
	if len(f.platforms) == 0 {
		wanted = enabledChannels(s)
	}
	model, err := f.modelChanges(s, w.pending)
	if err != nil {
		return usageError{err}
	}
	if len(wanted)+len(model)+len(w.pending)+len(s.Models) == 0 {
		return usagef("there is nothing to set up, and no terminal to ask at; see `hermes setup --help`")
	}
	var errs []error
	if len(model)+len(s.Models) > 0 {
		errs = append(errs, w.acceptModel(model))
	}
	for _, c := range wanted {
		errs = append(errs, w.acceptChannel(c, config.Changes{}))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%w\nNothing was saved", err)
	}
	return w.save()
}

func (f *setupFlags) variables() (config.Changes, error) {
	c := config.Changes{}
	if f.envFile != "" {
		data, err := readEnvFile(f.envFile)
		if err != nil {
			return nil, err
		}
		if c, err = config.ParseChanges(data, f.envFile); err != nil {
			return nil, err
		}
		maps.DeleteFunc(c, func(_, value string) bool { return value == "" }) // a template's blanks must not erase keys
	}
	for _, pair := range f.set {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, usagef("--set takes NAME=VALUE")
		}
		c[name] = value
	}
	if err := c.Check(); err != nil {
		return nil, usageError{err}
	}
	return c, nil
}

func readEnvFile(path string) (data []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	if data, err = io.ReadAll(io.LimitReader(file, maxEnvFile+1)); len(data) > maxEnvFile {
		return nil, usagef("--env-file is larger than 1 MiB, so it is hardly a file of keys")
	}
	return data, err
}

// modelChanges is empty if the flags leave the model as it is. given are this run's variables.
func (f *setupFlags) modelChanges(s *config.Settings, given config.Changes) (config.Changes, error) {
	if f.provider == "" && f.baseURL == "" {
		if f.model == "" {
			return config.Changes{}, nil
		}
		return s.NameModel(f.model), nil
	}
	from, err := pickService(s, cmp.Or(f.provider, config.OwnServer))
	if err != nil {
		return nil, err
	}
	key, saved := s.Variable(from.KeyVariable)
	if from.ID == config.OwnServer {
		var sameServer bool
		if from, sameServer, err = ownServer(s, cmp.Or(f.baseURL, from.URL)); err != nil {
			return nil, fmt.Errorf("--base-url: %w", err)
		}
		if saved && !sameServer {
			key = given[from.KeyVariable]
		}
	} else if f.baseURL != "" {
		return nil, fmt.Errorf("--base-url is for a server of your own; to reach %s elsewhere, set %s", from.ID, from.URLVariable)
	}
	name := cmp.Or(f.model, suggestModel(s, from))
	switch {
	case name == "":
		return nil, errors.New("name the model with --model")
	case key == "" && from.NeedsKey:
		return nil, fmt.Errorf("%s needs %s, in the environment or --env-file", from.ID, from.KeyVariable)
	}
	return s.ChooseModel(from, name, key), nil
}

// pick finds a word, or a number counted from 1, among names.
func pick(what string, names []string, word string) (int, error) {
	for i, name := range names {
		if word = strings.TrimSpace(word); strings.EqualFold(word, name) || word == fmt.Sprint(i+1) {
			return i, nil
		}
	}
	return 0, errors.New("there is no such " + what + "; choose from " + strings.Join(names, ", ")) // the word may be a key, pasted too early
}

func serviceNames(s *config.Settings) (names []string) {
	for _, service := range s.Services() {
		names = append(names, service.ID)
	}
	return names
}

func pickService(s *config.Settings, word string) (config.Service, error) {
	i, err := pick("provider", serviceNames(s), word)
	return s.Services()[i], err
}

func pickChannels(words []string) (picked []channel, err error) {
	for _, word := range words {
		if strings.EqualFold(word, "none") {
			continue
		}
		i, err := pick("platform", channelNames(channels()), word)
		if err != nil {
			return nil, err
		}
		if c := channels()[i]; !slices.ContainsFunc(picked, func(p channel) bool { return p.name == c.name }) {
			picked = append(picked, c)
		}
	}
	return picked, nil
}
