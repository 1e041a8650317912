// Package memory lets the model keep notes about each person, apart for each place where they talk.
package memory

import (
	"context"
	"fmt"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/injection"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/tools"
)

// Options configure a Memory.
type Options struct {
	// Dir is HERMES_HOME/memories.
	Dir string
	// Enabled says which of the two targets are switched on.
	Enabled  func() (notes, profile bool)
	Redactor *redact.Redactor
	// Heir says whether an owner is the person whom Hermes Agent's two files are about.
	Heir func(tools.Caller) bool
}

// A Memory is a tools.Set with the memory tool, and a tools.Briefer that recalls what it saved.
type Memory struct {
	opts Options
}

// A target is one of a person's two files. The names and limits are Hermes Agent's.
type target struct {
	name, file, title string
	limit             int // in characters
}

var (
	notes   = target{"memory", "MEMORY.md", "Your notes", 2200}
	profile = target{"user", "USER.md", "What you know of this person", 1375}
)

// New returns a Memory.
func New(opts Options) *Memory { return &Memory{opts} }

// Tools implements tools.Set.
func (m *Memory) Tools(_ context.Context, c tools.Caller) []tools.Tool {
	if len(m.targets(c)) == 0 {
		return nil
	}
	return []tools.Tool{tool{m}}
}

// Brief implements tools.Briefer.
func (m *Memory) Brief(c tools.Caller) string {
	var sections []string
	for _, t := range m.targets(c) {
		held, err := m.shelf(c, t).read()
		switch entries := held.entries(); {
		case err != nil:
			sections = append(sections, fmt.Sprintf("[%s was not loaded: %v.]", t.file, err))
		case len(entries) > 0:
			sections = append(sections, fmt.Sprintf("# %s (memory target %q, %s)\n\n%s", t.title, t.name, t.usage(entries), join(m.shown(t, entries))))
		}
	}
	return strings.Join(sections, "\n\n")
}

// List answers the chat command /memory, in plain text.
func (m *Memory) List(c tools.Caller) string {
	var lines []string
	for _, t := range m.targets(c) {
		held, err := m.shelf(c, t).read()
		switch entries := held.entries(); {
		case err != nil: // which names a path on the gateway's machine
			lines = append(lines, t.file+" cannot be read; an owner has to mend it.")
		case len(entries) > 0:
			lines = append(lines, t.file+", "+t.usage(entries)+":\n• "+strings.Join(m.shown(t, entries), "\n• "))
		}
	}
	if lines == nil {
		return "I remember nothing about you here. To change that, ask me to remember something."
	}
	return strings.Join(append(lines, "To change these, ask me to remember or forget something."), "\n\n")
}

// targets gives those that a caller may use. Someone without an identity has none.
func (m *Memory) targets(c tools.Caller) []target {
	if !c.Role.May(authz.UseTools) || c.Chat.Platform == "" || c.User.ID == "" {
		return nil
	}
	var on []target
	withNotes, withProfile := m.opts.Enabled()
	if withNotes {
		on = append(on, notes)
	}
	if withProfile {
		on = append(on, profile)
	}
	return on
}

// shown gives the entries as the model may see them, since the files can be edited by hand.
func (m *Memory) shown(t target, entries []string) []string {
	shown := make([]string, len(entries))
	for i, entry := range entries {
		if found := injection.Scan(entry); found != nil {
			shown[i] = injection.Blocked(fmt.Sprintf("entry %d of %s", i+1, t.file), found)
		} else {
			shown[i] = m.opts.Redactor.Output(entry)
		}
	}
	return shown
}

func (t target) usage(entries []string) string {
	return fmt.Sprintf("%d of %d characters", size(entries), t.limit)
}
