package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/durable"
	"github.com/hermesgw/hermes/internal/sandbox/remote"
)

// remoteBackend starts no machine before after is closed.
func (a *app) remoteBackend(t config.Terminal, daemon string, after <-chan struct{}) *remote.Backend {
	opts := remote.Options{HermesHome: a.home, After: after, Log: a.log, Settings: func() remote.Settings {
		t := a.config.Current().Terminal
		return remote.Settings{
			Cwd: t.Remote.Cwd, Idle: t.Remote.Idle, Passthrough: slices.Concat(t.Passthrough, t.Remote.Forwarded),
			CredentialFiles: t.CredentialFiles, WriteSafeRoots: t.WriteSafeRoots,
		}
	}}
	err := errors.New(t.Disabled)
	if t.Disabled == "" {
		opts.Installation, err = a.installationID()
	}
	if err == nil {
		opts.Run = fmt.Sprintf("%.8x", sha256.Sum256([]byte(opts.Installation+" "+daemon)))
		opts.Record = filepath.Join(a.backendRecords(), t.Backend.Name+"-"+opts.Run)
		opts.Engine, err = a.engine(t, opts.Run)
	}
	if err != nil {
		opts.Engine = noEngine{err}
	}
	return remote.New(opts)
}

// backendRecords holds each remote.Options.Record, named by its backend and run.
func (a *app) backendRecords() string { return filepath.Join(a.home, "sandboxes", "used") }

// sweepAbandoned stops the machines that a killed gateway or terminal chat left, on whichever backend it used.
func (a *app) sweepAbandoned(ctx context.Context) {
	entries, _ := os.ReadDir(a.backendRecords()) // it is missing until a backend is used
	for _, entry := range entries {
		record := filepath.Join(a.backendRecords(), entry.Name())
		if !remote.Abandoned(record) {
			continue
		}
		name, run, _ := strings.Cut(entry.Name(), "-")
		if err := a.sweepRun(ctx, name, run, record); err != nil && ctx.Err() == nil {
			a.log.Warn("machines of an earlier run may still be running; stop them by hand, and remove the record", "backend", name, "record", record, "error", err)
		}
	}
}

func (a *app) sweepRun(ctx context.Context, backend, run, record string) error {
	t := a.config.Current().TerminalOn(backend)
	if t.Disabled != "" {
		return errors.New(t.Disabled)
	}
	engine, err := a.engine(t, run)
	if err != nil {
		return err
	}
	old := remote.New(remote.Options{Engine: engine, Record: record})
	return errors.Join(old.Sweep(ctx), old.Close())
}

// installationID is a random name for this home, which outlasts a move to another path or machine.
func (a *app) installationID() (string, error) {
	path := filepath.Join(a.home, "sandboxes", "id")
	id, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return string(id), err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	draft, err := durable.Draft(filepath.Dir(path), "id", rand.Text(), 0o600)
	if err != nil {
		return "", err
	}
	defer os.Remove(draft)
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) { // of two that start at once, one wins
		return "", err
	}
	id, err = os.ReadFile(path)
	return string(id), err
}

// A noEngine says why the chosen backend cannot be had.
type noEngine struct{ why error }

func (n noEngine) Layout(remote.Spec) (remote.Layout, error) { return remote.Layout{}, n.why }

func (n noEngine) Start(context.Context, remote.Spec) (remote.Machine, error) { return nil, n.why }

func (n noEngine) Sweep(context.Context) error { return n.why }
