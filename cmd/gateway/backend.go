package main

import (
	"cmp"
	"context"
	"net"
	"reflect"
	"sync"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/netguard"
	"github.com/hermesgw/hermes/internal/pathguard"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/sandbox/local"
	"github.com/hermesgw/hermes/internal/sandbox/remote"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/internal/undo"
)

// A backend is a place where commands run.
type backend interface {
	sandbox.Runner
	sandbox.FileSystem
}

// backends is the backend that the settings choose at each moment. One that cannot be had
// refuses everything, and this machine never stands in for it.
type backends struct {
	app   *app
	local *local.Backend
	// daemon tells this daemon's machines from those of a terminal chat in the same home.
	daemon string

	mu     sync.Mutex
	from   *config.Settings
	remote *remote.Backend // nil for the local one
	// retired is closed when the machines of earlier settings have stopped.
	retired chan struct{}
	closed  bool
}

func (a *app) backends(local *local.Backend, daemon string) *backends {
	b := &backends{app: a, local: local, daemon: daemon, retired: make(chan struct{})}
	close(b.retired)
	return b
}

func (b *backends) current() backend {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now := b.app.config.Current(); now != b.from && !b.closed {
		if b.from == nil || now.Terminal.Disabled != b.from.Terminal.Disabled || !reflect.DeepEqual(now.Terminal.Backend, b.from.Terminal.Backend) {
			b.switchTo(now.Terminal)
		}
		b.from = now
	}
	if b.remote == nil {
		return b.local
	}
	return b.remote
}

// switchTo needs b.mu.
func (b *backends) switchTo(t config.Terminal) {
	b.retire()
	b.remote = nil
	if t.Backend.Name != "local" {
		b.remote = b.app.remoteBackend(t, b.daemon, b.retired)
	}
}

// retire needs b.mu.
func (b *backends) retire() {
	if b.remote == nil {
		return
	}
	old, earlier, done := b.remote, b.retired, make(chan struct{})
	b.retired = done
	go func() {
		defer close(done)
		_ = old.Close() // it logs what it cannot stop
		<-earlier
	}()
}

// sweep stops, in the background, the machines that a crash left running.
func (b *backends) sweep(ctx context.Context) {
	elsewhere, ok := b.current().(*remote.Backend)
	go func() {
		if ok && b.app.config.Current().Terminal.Disabled == "" {
			if err := elsewhere.Sweep(ctx); err != nil && ctx.Err() == nil {
				b.app.log.Warn("the terminal backend cannot be reached, and commands will fail until it can", "error", err)
			}
		}
		b.app.sweepAbandoned(ctx)
	}()
}

// close stops every machine.
func (b *backends) close() {
	b.mu.Lock()
	b.closed = true
	b.retire()
	retired := b.retired
	b.mu.Unlock()
	<-retired
}

func (b *backends) isLocal() bool { return b.current() == backend(b.local) }

func (b *backends) Folder(s sandbox.Session) string { return b.current().Folder(s) }

// localFolder is empty unless the session's folder is on this machine.
func (b *backends) localFolder(s sandbox.Session) string {
	if !b.isLocal() {
		return ""
	}
	return b.local.Folder(s)
}

func (b *backends) Locate(s sandbox.Session, workdir string) (sandbox.Place, error) {
	return b.current().Locate(s, workdir)
}

func (b *backends) Confinement(s sandbox.Session) sandbox.Confinement {
	return b.current().Confinement(s)
}

func (b *backends) Files(s sandbox.Session) (sandbox.Files, error) { return b.current().Files(s) }

// Policy implements undo.Backend, for as long as commands run on this machine.
func (b *backends) Policy(s sandbox.Session) (*pathguard.Policy, error) {
	if !b.isLocal() {
		return nil, undo.ErrElsewhere
	}
	return b.local.Policy(s)
}

// Run runs a job only on the backend for which it was judged.
func (b *backends) Run(ctx context.Context, job sandbox.Job) (sandbox.Result, error) {
	now := b.current()
	name := ""
	if now != backend(b.local) {
		name = now.Confinement(job.Session).Backend
	}
	if job.Backend != name {
		return sandbox.Result{}, sandbox.ErrBackendChanged
	}
	return now.Run(ctx, job)
}

// Brief tells the model where its commands run, unless that is this machine.
func (b *backends) Brief(c tools.Caller) string {
	if !c.Role.May(authz.UseTools) || b.isLocal() {
		return ""
	}
	return b.Confinement(c.Session).Reach
}

func (a *app) localBackend(guard *netguard.Guard, dir string) *local.Backend {
	return local.New(local.Options{
		HermesHome: a.home, Home: userHome(a.home), Environ: a.config.Current().Terminal.Environ, Log: a.log,
		ServeProxy: func(l net.Listener) {
			if err := guard.ServeProxy(l); err != nil {
				a.log.Warn("a command's proxy failed", "error", err)
			}
		},
		Settings: func() local.Settings {
			t := a.config.Current().Terminal
			return local.Settings{
				Enabled: t.Sandbox.Enabled, Cwd: cmp.Or(dir, t.Cwd), Network: t.Sandbox.Network,
				Read: t.Sandbox.Read, Write: t.Sandbox.Write, Sockets: t.Sandbox.Sockets,
				CredentialFiles: t.CredentialFiles, WriteSafeRoots: t.WriteSafeRoots, Passthrough: t.Passthrough,
			}
		},
	})
}
