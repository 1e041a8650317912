// Package trampoline is the process between the daemon and a command: the gateway's own binary,
// run again. It confines one of its threads, starts the shell from that thread, and stays
// to kill whatever is left when the shell ends, the daemon says so, or the daemon dies.
//
// It takes over in init, so that a command does not pay for the initialisers of the rest of
// the binary. Go initialises a package as soon as its imports allow, in order of path, so this one
// runs ahead of os, unicode and all that needs them. On Linux it must therefore do without
// os, fmt, strings, bytes and golang.org/x/sys. A test in package local keeps it so.
package trampoline

import (
	"errors"
	"io"
	"runtime"
	"syscall"
	"time"
)

const (
	// grace lets a process substitution or the like finish after the shell has.
	grace = 250 * time.Millisecond
	// Patience is how long a trampoline tries to kill what it may not, such as a child of sudo.
	Patience = 2 * time.Second
)

func init() { Main() }

// Main returns at once unless this process is a trampoline, and then never.
func Main() {
	if _, ok := syscall.Getenv(marker); !ok {
		return
	}
	// From now on the runtime starts no thread from this one, so none inherits its confinement.
	runtime.LockOSThread()
	spec, err := receive()
	if err != nil {
		syscall.Exit(1)
	}
	shell, err := start(spec)
	if err != nil {
		_, _ = syscall.Write(ControlFD, append([]byte{Failed, 0}, err.Error()...))
		syscall.Exit(1)
	}
	go watchDaemon(shell)
	go supervise(shell)
	select {}
}

// control reads from the daemon.
type control struct{}

func (control) Read(p []byte) (int, error) {
	for {
		switch n, err := syscall.Read(ControlFD, p); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

func receive() (*Spec, error) {
	head := codec{data: make([]byte, 4), reading: true}
	ruleset, err := receiveFirst(head.data[:1])
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(control{}, head.data[1:]); err != nil {
		return nil, err
	}
	var size int
	head.number(&size)
	data := make([]byte, size)
	if _, err := io.ReadFull(control{}, data); err != nil {
		return nil, err
	}
	spec := &Spec{ruleset: ruleset}
	spec.fields(&codec{data: data, reading: true})
	return spec, nil
}

// receiveFirst reads one byte, and gives the descriptor that came with it, or -1.
func receiveFirst(first []byte) (int, error) {
	rights := make([]byte, syscall.CmsgSpace(4))
	for {
		switch _, size, _, _, err := syscall.Recvmsg(ControlFD, first, rights, 0); {
		case errors.Is(err, syscall.EINTR):
		case err != nil || size == 0:
			return -1, err
		default:
			return Descriptor(rights[:size])
		}
	}
}

// Descriptor gives the one descriptor that came with a message.
func Descriptor(rights []byte) (int, error) {
	if messages, err := syscall.ParseSocketControlMessage(rights); err == nil && len(messages) == 1 {
		if fds, err := syscall.ParseUnixRights(&messages[0]); err == nil && len(fds) == 1 {
			return fds[0], nil
		}
	}
	return -1, errors.New("no descriptor came")
}

// start returns the shell's process id, which is also that of its session and group.
func start(spec *Spec) (int, error) {
	syscall.CloseOnExec(ControlFD)
	attr := &syscall.SysProcAttr{Setsid: true, Setctty: spec.Terminal}
	if err := confine(spec, attr); err != nil {
		return 0, err
	}
	if err := syscall.Chdir(spec.Dir); err != nil {
		return 0, failed("enter "+spec.Dir, err)
	}
	// The folder may have been replaced by a link since a person approved it.
	if !isCurrent(spec.Dir) {
		return 0, errors.New(spec.Dir + " now leads to another folder")
	}
	input := 0
	if !spec.Input {
		// Opened only now, through the read-only mounts: root could chmod the daemon's /dev/null.
		var err error
		if input, err = syscall.Open("/dev/null", syscall.O_RDONLY|syscall.O_CLOEXEC, 0); err != nil {
			return 0, failed("open /dev/null", err)
		}
	}
	shell, err := syscall.ForkExec(spec.Args[0], spec.Args,
		&syscall.ProcAttr{Env: spec.Env, Files: []uintptr{uintptr(input), 1, 2}, Sys: attr})
	// The daemon reads until the last writer has gone.
	syscall.Close(0)
	syscall.Close(1)
	syscall.Close(2)
	return shell, failed("start "+spec.Args[0], err)
}

// watchDaemon kills the shell when the daemon hangs up. supervise then kills the rest.
func watchDaemon(shell int) {
	_, _ = control{}.Read(make([]byte, 1))
	_ = syscall.Kill(-shell, syscall.SIGKILL)
	time.Sleep(Patience)
	syscall.Exit(1)
}

// supervise reaps processes until the shell has ended, kills what remains, and reports.
func supervise(shell int) {
	var status syscall.WaitStatus
	for {
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == shell && !status.Stopped() {
			break
		} else if errors.Is(err, syscall.ECHILD) {
			syscall.Exit(1)
		}
	}
	report := []byte{Exited, byte(status.ExitStatus())}
	if status.Signaled() {
		report[1] = 128 + byte(status.Signal())
	}
	for ended := time.Now(); remain(shell) && time.Since(ended) < Patience; time.Sleep(time.Millisecond) {
		if status.Signaled() || time.Since(ended) > grace {
			report[0] = ExitedWithStrays
			killStrays(shell)
		}
	}
	_, _ = syscall.Write(ControlFD, report)
	syscall.Exit(0)
}

// failed says which step an error came from. It keeps nil.
func failed(step string, err error) error {
	if err == nil {
		return nil
	}
	return errors.New(step + ": " + err.Error())
}
