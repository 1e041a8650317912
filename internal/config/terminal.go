package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/pathguard"
)

// Terminal says where and how commands run.
type Terminal struct {
	Disabled string // why commands cannot run; empty if they can
	Cwd      string // absolute; empty if unset
	Timeout  time.Duration
	// Environ is the process environment less the gateway's own keys and
	// access settings, with nothing from .env. Passthrough adds NAME=value pairs.
	Environ, Passthrough []string
	CredentialFiles      []string // absolute, inside the home
	WriteSafeRoots       []string // absolute
	Sandbox              Sandbox
	Backend              Backend
	Remote               Remote
}

// Sandbox configures the confinement of commands.
type Sandbox struct {
	Enabled              bool
	Network              string   // "open", "filtered", "none", or empty if unset
	Read, Write, Sockets []string // absolute
	Outside              []string // command patterns
}

// A shell needs these, even if .env repeats them.
const basicVariables = `PATH HOME USER LOGNAME LANG LC_ALL TERM SHELL TMPDIR TZ HERMES_HOME`

func (l *loader) resolveTerminal() {
	t := &l.Terminal
	l.resolveBackend()
	if t.Cwd == "" || hasWord(". auto cwd", t.Cwd) { // Hermes's words for "not set"
		t.Cwd = ""
	} else if cwd, err := absolute(t.Cwd); err == nil {
		t.Remote.Cwd, t.Cwd = t.Cwd, cwd
	} else {
		t.Cwd = ""
		l.warnAbout(l.byName["terminal.cwd"], "is ignored: "+err.Error())
	}
	l.resolveEnvironment()
	for _, name := range l.credentialFiles {
		if path, err := l.credentialFile(name, l.read); err == nil {
			t.CredentialFiles = append(t.CredentialFiles, path)
		} else {
			l.warnAbout(l.byName["terminal.credential_files"], fmt.Sprintf("leaves out %s: %v", name, err))
		}
	}
}

func (l *loader) resolveEnvironment() {
	t := &l.Terminal
	t.Environ = make([]string, 0, len(l.process.environ)) // never nil: to os/exec that means "inherit"
	for _, pair := range l.process.environ {
		name, value, _ := strings.Cut(pair, "=")
		// A service manager or Docker may have loaded .env into the environment.
		_, inDotenv := l.dotenv[name]
		if hasWord(basicVariables, name) || !inDotenv && !l.isOwnVariable(name) && !l.holdsOwnSecret(value) {
			t.Environ = append(t.Environ, pair)
		}
	}
	t.Passthrough = l.passed("terminal.env_passthrough", l.passthrough)
}

// passed gives the NAME=value pairs of the variables that a setting lists.
func (l *loader) passed(setting string, variables []string) (pairs []string) {
	for _, name := range variables {
		if value, own := l.passable(name); own {
			l.warnAbout(l.byName[setting], "leaves out "+name+": it is one of the gateway's own keys or settings")
		} else if value != "" {
			pairs = append(pairs, name+"="+value)
		}
	}
	return pairs
}

// passable returns a variable's value, unless it is the gateway's own.
func (l *loader) passable(name string) (value string, own bool) {
	if value, _ = l.variable(name); l.isOwnVariable(name) || l.holdsOwnSecret(value) {
		return "", true
	}
	return value, false
}

// SkillVariable returns a variable that a skill declares, from .env or the environment.
// It never gives one of the gateway's own keys or settings.
func (s *Settings) SkillVariable(name string) (value string, ok bool) {
	value, _ = s.loaded.passable(name)
	return value, value != ""
}

// CredentialFile finds a file of the home that a skill declares, by the rule of terminal.credential_files.
func (s *Settings) CredentialFile(relative string) (absolute string, ok bool) {
	path, err := s.loaded.credentialFile(relative, func(path string) ([]byte, error) {
		f := readFile(path, time.Now())
		return f.data, f.err
	})
	return path, err == nil
}

func (l *loader) isOwnVariable(name string) bool {
	_, ours := l.process.settings[name]
	return ours || l.hermesVariables.has(name)
}

// holdsOwnSecret finds the gateway's keys under other names, such as one that key_env gives.
func (l *loader) holdsOwnSecret(value string) bool {
	return slices.ContainsFunc(l.ownSecrets, func(secret string) bool {
		return value == secret || len(secret) >= minGuess && strings.Contains(value, secret)
	})
}

// inHome resolves a path that may be relative to the home.
func (l *loader) inHome(name string) (string, error) {
	path, err := expandTilde(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.home, path)
	}
	return filepath.Clean(path), err
}

// credentialFile checks where name really leads, and returns that path.
func (l *loader) credentialFile(name string, read func(string) ([]byte, error)) (string, error) {
	path, err := l.inHome(name)
	if err != nil {
		return "", err
	}
	home, err := filepath.EvalSymlinks(l.home)
	if err != nil {
		return "", err
	}
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, _ = read(path) // to notice when it appears
		return "", errors.New("it does not exist")
	} else if err != nil {
		return "", err
	}
	relative, err := filepath.Rel(home, target)
	if err != nil || !filepath.IsLocal(relative) {
		return "", errors.New("it is outside " + abbreviate(l.home))
	}
	if l.isOwnFile(relative, target) {
		return "", errors.New("it is one of the gateway's own files")
	}
	if _, err := read(path); err != nil {
		return "", err
	}
	return filepath.Join(l.home, relative), nil
}

func (l *loader) isOwnFile(relative, target string) bool {
	relative = strings.ToLower(filepath.ToSlash(relative))
	info, err := os.Stat(target)
	if err != nil {
		return true
	}
	return pathguard.IsGateways(relative) || slices.ContainsFunc(pathguard.GatewayNames(), func(name string) bool {
		own, err := os.Stat(filepath.Join(l.home, name)) // it may be a link to target
		return err == nil && os.SameFile(info, own)
	})
}
