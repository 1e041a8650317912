package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/hermesgw/hermes/internal/pathguard"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/sandbox/trampoline"
)

const (
	// killAfter is how long a trampoline has to obey before it is killed itself.
	killAfter = trampoline.Patience + time.Second
	// killedCode is what a shell reports for SIGKILL.
	killedCode = 128 + int(syscall.SIGKILL)
)

// A launch is the daemon's side of one command.
type launch struct {
	*Backend
	job      sandbox.Job
	settings Settings
	paths    pathguard.Config
	tier     *tier // nil if the command is not confined
	network  network

	// A spare has these.
	forecast *pathguard.Forecast
	laid     laidRules
	mounts   mountWatch

	pid      int
	control  *net.UnixConn
	attr     syscall.ProcAttr
	spec     trampoline.Spec
	proxyURL string
	streams  streams
	// closers are closed when the command has ended.
	closers []io.Closer
}

func (l *launch) close() {
	for _, closer := range l.closers {
		closer.Close()
	}
}

func (l *launch) run(ctx context.Context) (sandbox.Result, error) {
	defer l.close()
	if l.pid == 0 {
		if err := l.start(); err != nil {
			return sandbox.Result{}, fmt.Errorf("starting the command: %w", err)
		}
	}
	pid, control := l.pid, l.control
	// Tearing namespaces down is slow, and nothing needs to wait for it.
	defer func() { go reap(pid) }()

	output := &witness{to: l.job.Output}
	drain := l.streams.carry(l.job, output)
	limited, cancel := ctx, context.CancelFunc(func() {})
	if l.job.Timeout > 0 {
		limited, cancel = context.WithTimeout(ctx, l.job.Timeout)
	}
	defer cancel()
	stop := context.AfterFunc(limited, func() {
		_ = control.CloseWrite()
		_ = control.SetDeadline(time.Now().Add(killAfter))
	})

	result, err := l.converse(control)
	interrupted := !stop()
	if err != nil {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	drain()
	switch {
	case interrupted && ctx.Err() != nil:
		return sandbox.Result{ExitCode: killedCode}, ctx.Err()
	case interrupted:
		return sandbox.Result{ExitCode: killedCode, TimedOut: true}, nil
	case errors.Is(err, errNoReport):
		return sandbox.Result{ExitCode: killedCode}, nil
	case err != nil:
		return sandbox.Result{}, fmt.Errorf("starting the command: %w", err)
	}
	result.Blocked = l.tier != nil && l.sawRefusal(string(output.tail))
	return result, nil
}

// start starts a trampoline, which waits for its spec.
func (l *launch) start() error {
	control, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	l.control, l.closers = control, append(l.closers, control, &l.streams)
	defer l.streams.closeTheirs()
	if err := l.streams.open(l.job); err != nil {
		return err
	}

	files := []uintptr{l.streams.theirs[0].Fd(), l.streams.theirs[1].Fd(), l.streams.theirs[2].Fd(), theirs.Fd()}
	l.spec.Input, l.spec.Terminal = l.streams.input != nil, l.job.Terminal
	l.attr = syscall.ProcAttr{Env: trampoline.Env, Files: files, Sys: &syscall.SysProcAttr{Setsid: true}}
	if l.tier != nil {
		if err := l.tier.prepare(l); err != nil {
			return err
		}
	}
	l.pid, err = syscall.ForkExec(l.self(), []string{"hermes-sandbox"}, &l.attr)
	return err
}

// errNoReport means that the trampoline was killed, and the shell with it.
var errNoReport = errors.New("the trampoline ended without a report")

// converse tells the trampoline what to do, and waits for the end.
func (l *launch) converse(control *net.UnixConn) (sandbox.Result, error) {
	if err := l.instruct(control); err != nil {
		return sandbox.Result{}, err
	}
	report, rights := make([]byte, 2), make([]byte, syscall.CmsgSpace(4))
	for {
		n, rightsSize, _, _, err := control.ReadMsgUnix(report, rights)
		if err != nil || n != len(report) {
			return sandbox.Result{}, errNoReport
		}
		switch report[0] {
		case trampoline.Listening:
			if err := l.serveProxy(rights[:rightsSize]); err != nil {
				return sandbox.Result{}, fmt.Errorf("starting the proxy: %w", err)
			}
		case trampoline.Failed:
			reason, _ := io.ReadAll(control)
			return sandbox.Result{}, errors.New(string(reason))
		default:
			return sandbox.Result{ExitCode: int(report[1]), Strays: report[0] == trampoline.ExitedWithStrays}, nil
		}
	}
}

// instruct works out the spec while the trampoline boots, and sends it.
func (l *launch) instruct(control *net.UnixConn) error {
	policy, err := l.policy(l.paths, l.confirm)
	if err != nil {
		return err
	}
	if l.job.Dir == "" {
		l.job.Dir = policy.Dir
	}
	command := l.job.Command
	if strings.HasPrefix(command, "-") || strings.HasPrefix(command, "+") {
		command = " " + command // or the shell would take it for an option
	}
	l.spec.Dir, l.spec.Args, l.spec.Env = l.job.Dir, []string{l.shell(), "-c", command}, l.environment(policy)
	if l.tier != nil {
		return l.tier.send(l, policy, control)
	}
	_, err = control.Write(l.spec.Encode())
	return err
}

// serveProxy serves the socket that listens in the command's network namespace.
func (l *launch) serveProxy(rights []byte) error {
	fd, err := trampoline.Descriptor(rights)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "proxy")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return err
	}
	l.closers = append(l.closers, listener)
	go l.opts.ServeProxy(listener)
	return nil
}

func socketPair() (*net.UnixConn, *os.File, error) {
	fds, err := privateSocketPair()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

func reap(pid int) {
	for {
		if _, err := syscall.Wait4(pid, nil, 0, nil); !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}
