package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/sandbox"
)

const (
	// killedCode is what a shell reports for SIGKILL.
	killedCode = 137
	// killWithin is how long each step of ending a command may take.
	killWithin = 20 * time.Second
	// watchdogGrace is how long after its timeout the machine itself ends a command.
	watchdogGrace = 5 * time.Second
)

// Run implements sandbox.Runner. A job without a timeout runs until ctx ends.
func (b *Backend) Run(ctx context.Context, job sandbox.Job) (result sandbox.Result, err error) {
	if strings.ContainsRune(job.Command+job.Dir, 0) {
		return result, errors.New("the command holds a NUL byte")
	}
	if err := ctx.Err(); err != nil {
		return result, err
	}
	if job.Dir == "" {
		place, err := b.Locate(job.Session, "")
		if err != nil {
			return result, err
		}
		job.Dir = place.Dir
	}
	v, err := b.view(job.Session)
	if err != nil {
		return result, err
	}
	err = v.use(ctx, func(m *machine) (err error) {
		if err := v.syncCredentials(ctx, m); err != nil {
			return err
		}
		l := &launched{view: v, machine: m, job: job, mark: b.opts.Run + "-" + v.spec.Name + "-" + rand.Text(), began: make(chan struct{})}
		result, err = l.run(ctx)
		return err
	})
	return result, err
}

// A launched is one command on a machine.
type launched struct {
	*view
	machine *machine
	job     sandbox.Job
	mark    string

	// began is closed when leader, the first line of the output, is whole.
	began  chan struct{}
	leader []byte
}

type outcome struct {
	report string
	err    error
}

func (l *launched) run(ctx context.Context) (sandbox.Result, error) {
	// The script outlives ctx, so that it can be seen to end.
	running, abandon := context.WithCancel(context.WithoutCancel(ctx))
	var end outcome
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		e := Exec{Script: l.script(), Stdin: l.job.Input, Stdout: l}
		if !l.job.Terminal {
			e.Stderr = l.job.Errors
		}
		if console := l.console(); console != nil {
			end.report, end.err = l.onConsole(running, console, e)
		} else {
			end.report, end.err = l.machine.exec(running, e)
		}
	}()
	defer func() { abandon(); <-ended }()

	if l.endsInTime(ctx, ended) {
		return l.result(end)
	}
	select {
	case <-l.began:
	case <-ended:
	case <-time.After(killWithin):
	}
	if err := l.kill(); err != nil {
		return sandbox.Result{}, fmt.Errorf("the command could not be ended on %s, and may still be running: %s", l.layout.Name, err.Error())
	}
	select {
	case <-ended:
	case <-time.After(drainFor):
	}
	return sandbox.Result{ExitCode: killedCode, TimedOut: ctx.Err() == nil}, ctx.Err()
}

// endsInTime reports whether ended is closed before ctx ends or the job's time is up. That counts from its beginning.
func (l *launched) endsInTime(ctx context.Context, ended <-chan struct{}) bool {
	began := l.began
	var timeout <-chan time.Time
	for {
		select {
		case <-began:
			began = nil
			if l.job.Timeout > 0 {
				timeout = time.After(l.job.Timeout)
			}
		case <-ended:
			return true
		case <-timeout:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// console is nil unless the job wants a terminal and the engine gives one.
func (l *launched) console() Console {
	if console, ok := l.machine.Machine.(Console); ok && l.job.Terminal {
		return console
	}
	return nil
}

func (l *launched) result(end outcome) (sandbox.Result, error) {
	switch {
	case errors.Is(end.err, ErrNotRun):
		return sandbox.Result{}, end.err
	case end.err != nil:
		rest := "Whatever was left of it has been ended"
		if l.kill() != nil {
			rest = "It may still be running"
		}
		return sandbox.Result{}, fmt.Errorf("contact with the command was lost on %s (%w), so its outcome is unknown: "+
			"it may have run in part or in full. %s. It was not run again", l.layout.Name, end.err, rest)
	}
	number, strays := strings.CutSuffix(end.report, " strays")
	code, err := strconv.Atoi(number)
	if err != nil {
		return sandbox.Result{}, fmt.Errorf("starting the command: %s", end.report)
	}
	return sandbox.Result{ExitCode: code, Strays: strays}, nil
}

// kill ends the command with all that it started. A machine that is too full of processes
// for that is stopped, if it is the conversation's own.
func (l *launched) kill() error {
	leader := ""
	select {
	case <-l.began:
		if pid, err := strconv.Atoi(string(bytes.TrimSpace(l.leader))); err == nil && pid > 1 {
			leader = strconv.Itoa(pid)
		}
	default:
	}
	if l.machine.doubted.Load() {
		leader = "" // the number may be another process's by now
	}
	ctx, cancel := context.WithTimeout(context.Background(), killWithin)
	defer cancel()
	err := l.use(ctx, func(m *machine) error {
		_, err := m.exec(ctx, Exec{Script: endAll + "end_all " + l.mark + " " + leader + "; finish ok"})
		return err
	})
	if l.life.Err() != nil {
		return nil // Close ends it
	}
	if err != nil && l.layout.Isolated {
		ctx, cancel := context.WithTimeout(context.Background(), stopWithin)
		defer cancel()
		l.machine.doubted.Store(true)
		return l.machine.Stop(ctx)
	}
	return err
}

// Write takes the script's output.
func (l *launched) Write(p []byte) (int, error) {
	rest := p
	select {
	case <-l.began:
	default:
		line, after, whole := bytes.Cut(p, []byte("\n"))
		l.leader, rest = append(l.leader, line[:min(len(line), 20-len(l.leader))]...), after
		if whole {
			close(l.began)
		}
	}
	if len(rest) > 0 {
		_, _ = cmp.Or(l.job.Output, io.Discard).Write(rest)
	}
	return len(p), nil
}
