package memory

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/tools"
)

// A shelf is where one target of one person is kept. An heir's also shows the entries of Hermes Agent's
// file, which is never written or copied: what they remove from it is noted beside their own file.
type shelf struct {
	path      string
	inherited string // empty for anyone but an heir
}

func (m *Memory) shelf(c tools.Caller, t target) shelf {
	s := shelf{path: m.path(c, t)}
	if c.Role != authz.Owner || c.Chat.Group {
		return s
	}
	if path := filepath.Join(m.opts.Dir, t.file); holdsText(path) && (c.Chat.Platform == authz.Terminal || m.opts.Heir != nil && m.opts.Heir(c)) {
		s.inherited = path
	}
	return s
}

func (m *Memory) path(c tools.Caller, t target) string {
	switch {
	case c.Chat.Group:
		group := c.Chat.ID
		if c.Chat.Private {
			group = c.Chat.Thread
		}
		return filepath.Join(m.opts.Dir, "groups", folder(c.Chat.Platform, group), folder(c.Chat.Platform, c.User.ID), t.file)
	case c.Chat.Platform == authz.Terminal:
		return filepath.Join(m.opts.Dir, "terminal", t.file)
	}
	return filepath.Join(m.opts.Dir, "people", folder(c.Chat.Platform, c.User.ID), t.file)
}

// folder names an id readably. The hash keeps ids apart, whatever they hold and however the disk treats case.
func folder(platform, id string) string {
	readable := strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '-'
	}, platform+"-"+id)
	sum := sha256.Sum256([]byte(platform + "\x00" + id))
	return fmt.Sprintf("%.60s-%x", readable, sum[:10])
}

// HasInheritance reports whether dir holds memories in Hermes Agent's place for them.
func HasInheritance(dir string) bool {
	return holdsText(filepath.Join(dir, notes.file)) || holdsText(filepath.Join(dir, profile.file))
}

func holdsText(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

func (s shelf) removedPath() string { return s.path + ".removed" }

// contents are a shelf's three lists.
type contents struct{ own, inherited, removed []string }

func (s shelf) read() (c contents, err error) {
	if c.own, err = readEntries(s.path); err != nil || s.inherited == "" {
		return c, err
	}
	if c.inherited, err = readEntries(s.inherited); err == nil {
		c.removed, err = readEntries(s.removedPath())
	}
	return c, err
}

func (c contents) entries() []string {
	return append(without(without(c.inherited, c.removed), c.own), c.own...)
}

// update changes the entries under a lock that other processes honour too.
func (s shelf) update(ctx context.Context, change func([]string) ([]string, error)) ([]string, error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return nil, err
	}
	held, err := os.OpenFile(s.path+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	if err := lock(ctx, held); err != nil {
		return nil, err
	}
	old, err := s.read()
	if err != nil {
		return nil, err
	}
	entries, err := change(old.entries())
	if err != nil {
		return nil, err
	}
	return entries, s.write(old, entries)
}

// write adds before it removes, so that a crash in between loses no entry.
func (s shelf) write(old contents, entries []string) error {
	if err := writeEntries(s.path, without(entries, without(old.inherited, old.own))); err != nil {
		return err
	}
	if removed := without(old.inherited, entries); !slices.Equal(removed, old.removed) {
		return writeEntries(s.removedPath(), removed)
	}
	return nil
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(entry string) bool { return slices.Contains(some, entry) })
}
