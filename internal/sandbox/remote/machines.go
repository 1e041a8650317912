package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	defaultIdle = 5 * time.Minute
	// startWithin leaves time to fetch an image.
	startWithin = 15 * time.Minute
	stopWithin  = 2 * time.Minute
)

// A lease keeps a conversation's machine running while it is in use, and for a while after.
type lease struct {
	// users and idle are guarded by Backend.mu.
	users int
	idle  *time.Timer

	// turn is held to start or stop the machine, and guards it.
	turn    chan struct{}
	machine *machine
}

// A machine is a Machine that has been prepared.
type machine struct {
	Machine
	home, shell, credentials string

	// doubted is set when an Exec has failed, so that the engine is asked for the machine again.
	doubted atomic.Bool
	cwd     atomic.Pointer[knownFolder]

	syncing sync.Mutex
	// synced identifies the credential files that are there.
	synced string
}

func (m *machine) exec(ctx context.Context, e Exec) (string, error) {
	e.Stdout = cmp.Or(e.Stdout, io.Discard)
	report, err := m.Exec(ctx, e)
	return report, m.note(ctx, err)
}

// note takes the error of a script, and gives it back.
func (m *machine) note(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil {
		m.doubted.Store(true)
	}
	return err
}

// use calls do with the session's machine. If the machine turns out to have gone before
// anything ran, it is started anew and do is called once more.
func (v *view) use(ctx context.Context, do func(*machine) error) error {
	l, err := v.acquire()
	if err != nil {
		return err
	}
	defer v.release(l)
	for retried := false; ; retried = true {
		m, err := v.machineOf(ctx, l)
		if err != nil {
			return fmt.Errorf("%s: %w", v.layout.Name, err)
		}
		err = do(m)
		if !errors.Is(err, ErrNotRun) || ctx.Err() != nil {
			return err
		}
		if retried {
			return fmt.Errorf("%s: %w", v.layout.Name, err)
		}
	}
}

var errClosed = errors.New("the backend was shut down, or its settings were changed")

func (v *view) acquire() (*lease, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.life.Err() != nil {
		return nil, errClosed
	}
	l := v.leases[v.spec.Name]
	if l == nil {
		l = &lease{turn: make(chan struct{}, 1)}
		v.leases[v.spec.Name] = l
	}
	l.users++
	if l.idle != nil {
		l.idle.Stop()
	}
	return l, nil
}

func (v *view) release(l *lease) {
	v.mu.Lock()
	defer v.mu.Unlock()
	l.users--
	if l.users == 0 && v.life.Err() == nil {
		v.expireLater(l)
	}
}

// expireLater needs v.mu.
func (v *view) expireLater(l *lease) {
	l.idle = time.AfterFunc(cmp.Or(v.settings.Idle, defaultIdle), func() {
		l.turn <- struct{}{}
		defer func() { <-l.turn }()
		v.mu.Lock()
		unused := l.users == 0
		v.mu.Unlock()
		if !unused {
			return
		}
		err := v.stop(l)
		v.mu.Lock()
		defer v.mu.Unlock()
		switch {
		case l.users > 0 || v.life.Err() != nil:
		case err != nil:
			v.expireLater(l)
		case v.leases[v.spec.Name] == l:
			delete(v.leases, v.spec.Name)
		}
	})
}

// stop needs l.turn. A machine that could not be stopped is kept, for another try.
func (b *Backend) stop(l *lease) error {
	if l.machine == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopWithin)
	defer cancel()
	if err := l.machine.Stop(ctx); err != nil {
		b.opts.Log.Warn("cannot stop a conversation's machine", "error", err)
		l.machine.doubted.Store(true)
		return err
	}
	l.machine = nil
	return nil
}

func (v *view) machineOf(ctx context.Context, l *lease) (*machine, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.machine != nil && !l.machine.doubted.Load() {
		return l.machine, nil
	}
	if v.life.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := context.WithTimeout(ctx, startWithin)
	defer cancel()
	defer context.AfterFunc(v.life, cancel)()
	if err := v.Sweep(ctx); err != nil {
		return nil, err
	}
	started, err := v.opts.Engine.Start(ctx, v.spec)
	if err != nil {
		v.startFailed.Store(true)
		return nil, err
	}
	l.machine = &machine{Machine: started}
	if err := v.prepare(ctx, l.machine); err != nil {
		l.machine.doubted.Store(true)
		return nil, err
	}
	return l.machine, nil
}

// prepare makes the workspace, and learns the machine's home and shell.
func (v *view) prepare(ctx context.Context, m *machine) error {
	const script = `[ -r /proc/self/stat ] && command -v setsid >/dev/null || finish 'it must be Linux, with setsid and the other tools that busybox has'
h_error=$(mkdir -p "$HOME" %s 2>&1) && cd "$HOME" || finish "cannot make the workspace: $h_error"
printf '%%s\000' "$(pwd -P)" "$(command -v bash || command -v sh)"
finish ok`
	dir := Quote(v.layout.Dir)
	if rest, ok := strings.CutPrefix(v.layout.Dir, "~/"); ok {
		dir = `"$HOME"/` + Quote(rest)
	}
	home := ""
	if v.layout.Home != "" {
		home = "HOME=" + Quote(v.layout.Home) + "\n"
	}
	output := &bounded{limit: maxReport}
	report, err := m.Exec(ctx, Exec{Script: home + fmt.Sprintf(script, dir), Stdout: output})
	if err != nil {
		return err
	}
	fields := strings.Split(output.String(), "\x00")
	if report != "ok" || len(fields) != 3 {
		return fmt.Errorf("the machine is not fit for commands: %s", report)
	}
	m.home, m.shell, m.credentials = cmp.Or(v.layout.Home, fields[0]), fields[1], v.layout.Credentials
	if rest, ok := strings.CutPrefix(m.credentials, "~/"); ok {
		m.credentials = strings.TrimSuffix(m.home, "/") + "/" + rest
	}
	return nil
}

// Close stops every machine. Commands that still run are cut off.
func (b *Backend) Close() error {
	b.mu.Lock()
	b.end()
	leases := slices.Collect(maps.Values(b.leases))
	for _, l := range leases {
		if l.idle != nil {
			l.idle.Stop()
		}
	}
	b.mu.Unlock()

	failures := make([]error, len(leases))
	var stops sync.WaitGroup
	for i, l := range leases {
		stops.Go(func() {
			l.turn <- struct{}{}
			defer func() { <-l.turn }()
			failures[i] = b.stop(l)
		})
	}
	stops.Wait()
	return b.windUp(errors.Join(failures...))
}
