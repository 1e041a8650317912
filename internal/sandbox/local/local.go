// Package local runs commands on this machine, confined by the kernel.
//
// Package pathguard says what a session may reach. This package turns that into the rules of
// the strongest tier that works here, and package trampoline applies them. See docs/security.md.
package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/hermesgw/hermes/internal/pathguard"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/sandbox/trampoline"
)

// Main must be the first call of main and of TestMain. In a trampoline it never returns.
func Main() { trampoline.Main() }

// Options configure a Backend.
type Options struct {
	// HermesHome and Home are absolute. Home is the user's real one.
	HermesHome, Home string
	// Environ is the process environment, without the gateway's keys or anything from .env.
	Environ []string
	// Settings is called for every command.
	Settings func() Settings
	// ServeProxy serves the filtering proxy on a listener until it is closed.
	// Without it, a filtered network is none.
	ServeProxy func(net.Listener)
	Log        *slog.Logger
}

// Settings are the options that may change while the gateway runs.
type Settings struct {
	Enabled bool
	// Cwd and the other paths may be relative to Home, or start with "~".
	Cwd string
	// Network is open, filtered, none, or empty for the role's default.
	Network                               string
	Read, Write, Sockets, CredentialFiles []string
	WriteSafeRoots                        []string
	// Passthrough holds vetted NAME=value pairs that every command gets.
	Passthrough []string
}

// A Backend implements sandbox.Runner and sandbox.FileSystem.
type Backend struct {
	opts          Options
	shell, binary func() string
	sharedTemp    []string
	trial         trial
	spare         spare
	workspaces    func() string // the real path of their folder
	ownersFolder  atomic.Pointer[defaultFolder]
	warned        sync.Map // the ignored settings that are in the log
}

// New returns a Backend. The first call that needs to know the tier runs the trial.
func New(opts Options) *Backend {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	guardDaemon()
	b := &Backend{opts: opts, sharedTemp: []string{"/tmp", "/var/tmp", "/dev/shm"}, trial: trial{candidates: tiers}}
	b.shell = sync.OnceValue(func() string { return findShell(lookup(opts.Environ, "PATH")) })
	b.binary = sync.OnceValue(func() string {
		path, _ := os.Executable()
		return path
	})
	b.workspaces = sync.OnceValue(func() string { return pathguard.RealPath(filepath.Join(opts.HermesHome, "workspaces")) })
	return b
}

// A defaultFolder is what a value of terminal.cwd came to when a policy last looked at the disk.
type defaultFolder struct {
	cwd      string
	dir      string // empty if the setting was ignored
	readOnly bool
	// realHome says that an owner's HOME was the user's own, with the sandbox as unconfined says.
	realHome, unconfined bool
}

// Folder implements sandbox.Runner.
func (b *Backend) Folder(s sandbox.Session) string {
	if s.Dir != "" {
		return s.Dir
	}
	if dir := b.chosenFolder(s, b.opts.Settings()).dir; dir != "" {
		return dir
	}
	return b.workspaces() + "/" + sandbox.FolderName(s.Workspace())
}

// chosenFolder is zero for a session to which terminal.cwd does not apply.
func (b *Backend) chosenFolder(s sandbox.Session, settings Settings) defaultFolder {
	if !s.Owner || settings.Cwd == "" {
		return defaultFolder{}
	}
	known := b.ownersFolder.Load()
	if known == nil || known.cwd != settings.Cwd {
		c := b.config(s, settings)
		known = b.learnFolder(c, pathguard.New(c))
	}
	return *known
}

func (b *Backend) learnFolder(c pathguard.Config, policy *pathguard.Policy) *defaultFolder {
	known := &defaultFolder{cwd: c.Cwd, realHome: policy.Home == c.Home, unconfined: c.Unconfined}
	if filepath.Base(policy.Dir) != filepath.Base(c.Workspace) {
		known.dir, known.readOnly = policy.Dir, policy.Access(policy.Dir) != pathguard.Write
	}
	b.ownersFolder.Store(known)
	return known
}

// Locate implements sandbox.Runner.
func (b *Backend) Locate(s sandbox.Session, workdir string) (sandbox.Place, error) {
	if strings.ContainsFunc(workdir, unicode.IsControl) {
		return sandbox.Place{}, fmt.Errorf("workdir %q holds a control character", workdir)
	}
	if place, ok := b.usualPlace(s); ok && workdir == "" {
		return place, nil
	}
	policy, err := b.view(s)
	if err != nil {
		return sandbox.Place{}, err
	}
	dir, err := policy.Locate(workdir)
	return sandbox.Place{Dir: dir, Home: policy.Home}, err
}

// usualPlace gives where a session starts, if that is its workspace and its HOME is known without a look at the disk.
func (b *Backend) usualPlace(s sandbox.Session) (place sandbox.Place, ok bool) {
	known, settings := b.ownersFolder.Load(), b.opts.Settings()
	if s.Dir != "" || s.Owner && (settings.Cwd != "" || known == nil || known.unconfined == settings.Enabled) {
		return place, false
	}
	place.Dir = b.Folder(s)
	if place.Home = place.Dir; s.Owner && known.realHome {
		place.Home = b.opts.Home
	}
	return place, ownFolder(place.Dir) == nil && pathguard.RealPath(place.Dir) == place.Dir
}

// Files implements sandbox.FileSystem.
func (b *Backend) Files(s sandbox.Session) (sandbox.Files, error) {
	policy, err := b.view(s)
	if err != nil {
		return nil, err
	}
	return policy, nil
}

// view is the session's policy, with relative paths starting at its Dir.
func (b *Backend) view(s sandbox.Session) (*pathguard.Policy, error) {
	policy, err := b.policy(b.config(s, b.opts.Settings()), pathguard.New)
	if err == nil && s.Dir != "" {
		policy.Dir, err = policy.Locate(s.Dir)
	}
	return policy, err
}

// Run implements sandbox.Runner. A job without a timeout runs until ctx ends.
func (b *Backend) Run(ctx context.Context, job sandbox.Job) (sandbox.Result, error) {
	if strings.ContainsRune(job.Command, 0) {
		return sandbox.Result{}, errors.New("the command holds a NUL byte")
	}
	settings := b.opts.Settings()
	l := &launch{Backend: b, job: job, settings: settings, paths: b.config(job.Session, settings), network: open}
	if !job.Unconfined && !l.paths.Unconfined {
		var err error
		if l.tier, err = b.chooseTier(); err != nil {
			return sandbox.Result{}, fmt.Errorf("no sandbox is available: %w", err)
		}
		l.network = b.networkFor(job.Session, settings, l.tier)
	}
	if err := ctx.Err(); err != nil {
		return sandbox.Result{}, err
	}
	defer b.spare.renew(l)
	return b.spare.swap(l).run(ctx)
}

func (b *Backend) config(s sandbox.Session, settings Settings) pathguard.Config {
	name := sandbox.FolderName(s.Workspace())
	return pathguard.Config{
		Owner:           s.Owner,
		Unconfined:      s.Owner && !settings.Enabled,
		HermesHome:      b.opts.HermesHome,
		Home:            b.opts.Home,
		Binary:          b.binary(),
		Workspace:       filepath.Join(b.opts.HermesHome, "workspaces", name),
		Scratch:         filepath.Join(b.opts.HermesHome, "scratch", name[len(name)-sandbox.HashLength:]),
		SharedTemp:      b.sharedTemp,
		Path:            lookup(b.opts.Environ, "PATH"),
		Cwd:             settings.Cwd,
		Read:            settings.Read,
		Write:           settings.Write,
		Sockets:         settings.Sockets,
		SafeRoots:       settings.WriteSafeRoots,
		CredentialFiles: settings.CredentialFiles,
		SessionFiles:    s.CredentialFiles,
	}
}

// policy makes the session's folders if need be, and has build look at the disk as it is now.
func (b *Backend) policy(c pathguard.Config, build func(pathguard.Config) *pathguard.Policy) (*pathguard.Policy, error) {
	if err := errors.Join(ownFolder(c.Workspace), ownFolder(c.Scratch)); err != nil {
		return nil, fmt.Errorf("preparing the workspace: %w", err)
	}
	policy := build(c)
	if c.Owner {
		b.learnFolder(c, policy)
	}
	for _, why := range policy.Ignored {
		if _, seen := b.warned.LoadOrStore(why, true); !seen {
			b.opts.Log.Warn("sandbox setting not honoured", "why", why)
		}
	}
	return policy, nil
}

func ownFolder(path string) error {
	switch info, err := os.Stat(path); {
	case err != nil:
		return os.MkdirAll(path, 0o700)
	case info.Mode()&0o700 != 0o700:
		return os.Chmod(path, 0o700) // a command locked itself out
	}
	return nil
}

// findShell prefers the system's bash, which every role can read.
func findShell(path string) string {
	for _, dir := range append([]string{"/bin", "/usr/bin", "/usr/local/bin"}, filepath.SplitList(path)...) {
		shell := filepath.Join(dir, "bash")
		if info, err := os.Stat(shell); err == nil && filepath.IsAbs(shell) && info.Mode()&0o111 != 0 {
			if target, err := filepath.EvalSymlinks(shell); err == nil {
				return target
			}
		}
	}
	return "/bin/sh"
}
