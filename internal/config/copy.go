package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Copy is where a person edits config.yaml or .env, so that the file in force is never a broken one.
// It stays on disk until it is applied.
type Copy struct {
	// Path is the copy's. Resumed says that an earlier edit left it there.
	Path    string
	Resumed bool

	live *Live
	name string
}

// OpenCopy works while the settings are broken. file is "config.yaml" or ".env".
func OpenCopy(home, file string) (*Copy, error) {
	// The name keeps it from commands as the file's own does, and tells an editor the syntax.
	c := &Copy{Path: filepath.Join(home, file+".edit"+filepath.Ext(file)), name: file, live: &Live{home: home, process: newProcess(), now: time.Now}}
	if _, err := os.Lstat(c.Path); err == nil {
		c.Resumed = true
		return c, nil
	}
	data, err := c.original()
	if err != nil {
		return nil, err
	}
	return c, errors.Join(os.MkdirAll(home, 0o700), os.WriteFile(c.basePath(), data, 0o600), os.WriteFile(c.Path, data, 0o600))
}

// basePath holds the file as it was when the copy was made.
func (c *Copy) basePath() string { return filepath.Join(c.live.home, c.name+".edit-base") }

func (c *Copy) original() ([]byte, error) {
	f := readFile(filepath.Join(c.live.home, c.name), c.live.now())
	if errors.Is(f.err, fs.ErrNotExist) {
		return nil, nil
	}
	return f.data, f.err
}

// ErrChangedMeanwhile means that applying a copy would undo another change. Applying it again goes ahead.
var ErrChangedMeanwhile = errors.New("was changed by something else after this edit began")

// Apply puts the copy in force and removes it, if the settings load with it.
func (c *Copy) Apply() (p Proposal, changed bool, err error) {
	path := filepath.Join(c.live.home, c.name)
	unlock, err := lockFile(path)
	if err != nil {
		return p, false, err
	}
	defer unlock()
	edited, err := os.ReadFile(c.Path)
	if err != nil {
		return p, false, err
	}
	present, err := c.original()
	if err != nil {
		return p, false, err
	}
	base, _ := os.ReadFile(c.basePath()) // without it, any content counts as another's change
	if string(edited) == string(base) || string(edited) == string(present) {
		return p, false, c.Discard()
	}
	p.After, err = c.live.preview(func(file, text string) (string, error) {
		if file == c.name {
			return decodeText(edited)
		}
		return text, nil
	})
	var wasBroken error
	if p.Before, wasBroken = c.live.Preview(nil); wasBroken != nil && err == nil {
		quiet := *p.After // with nothing to compare with, every warning is news
		quiet.Warnings, p.Before = nil, &quiet
	}
	// With both files broken, one must be mended first.
	if err != nil && (wasBroken == nil || err.Error() != wasBroken.Error() || c.isBlamed(err) || c.parse(edited) != nil) {
		return p, false, err
	}
	if string(base) != string(present) {
		return p, false, errors.Join(fmt.Errorf("%s %w", c.name, ErrChangedMeanwhile), os.WriteFile(c.basePath(), present, 0o600))
	}
	if err := replaceFile(followLinks(path), string(edited), allowedMode(c.name), func() error { return nil }); err != nil {
		return p, false, err
	}
	return p, true, c.Discard()
}

func (c *Copy) isBlamed(err error) bool { return strings.Contains(err.Error(), c.name+":") }

func (c *Copy) parse(data []byte) error {
	text, err := decodeText(data)
	switch {
	case err != nil:
	case c.name == dotenvFile:
		_, err = findAssignments(text, "")
	default:
		_, err = parseDocument(text)
	}
	return err
}

// Discard removes the copy.
func (c *Copy) Discard() error { return errors.Join(os.RemoveAll(c.Path), os.RemoveAll(c.basePath())) }
