// Package ssh runs owners' commands under one account of another machine.
package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hermesgw/hermes/internal/sandbox/remote"
)

// Options configure an Engine.
type Options struct {
	Host, User string
	Port       int
	// Keys are the files of private keys to try, and Agent is the socket of an agent. Those
	// that are missing are passed over.
	Keys  []string
	Agent string
	// HostKey is the SHA256 fingerprint that the host must show. Without it, KnownHosts must list the host.
	HostKey    string
	KnownHosts []string
	// Run is remote.Options.Run.
	Run string
}

const (
	connectWithin = 20 * time.Second
	// A connection is probed this often, and dropped when an answer takes as long.
	keepAliveEvery = 20 * time.Second
)

// An Engine implements remote.Engine.
type Engine struct {
	opts Options

	mu sync.Mutex
	// clients holds one connection, and more while the server's MaxSessions is used up.
	clients []*connection
	// shaken says that one of them was lost since the last was made. What broke it may be about to break the rest.
	shaken bool
	// active holds the names of the machines that have not been stopped.
	active map[string]bool
}

// New returns an Engine. It connects to nothing yet.
func New(opts Options) *Engine { return &Engine{opts: opts, active: map[string]bool{}} }

func (e *Engine) address() string { return net.JoinHostPort(e.opts.Host, strconv.Itoa(e.opts.Port)) }

// Layout implements remote.Engine.
func (e *Engine) Layout(spec remote.Spec) (remote.Layout, error) {
	if !spec.Owner {
		return remote.Layout{}, errors.New("commands and files are for owners only: the ssh backend is one account, in which nothing keeps people apart")
	}
	name := "ssh " + e.opts.User + "@" + e.address()
	return remote.Layout{
		Name: name, Summary: "not confined there", Dir: "~/hermes-workspaces/" + spec.Folder, Credentials: "~/" + e.credentials() + spec.Name,
		Reach: "Commands and file tools work on another machine, " + name + ", with all the rights of that account and no sandbox.",
	}, nil
}

// credentials is the folder, in the home, that holds a folder of credential files for each conversation.
func (e *Engine) credentials() string { return ".hermes-granted/" + e.opts.Run + "/" }

// Start implements remote.Engine. The first Exec connects.
func (e *Engine) Start(_ context.Context, spec remote.Spec) (remote.Machine, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.active[spec.Name] = true
	return share{e, spec}, nil
}

// Sweep implements remote.Engine.
func (e *Engine) Sweep(ctx context.Context) error {
	defer e.release("")
	return e.run(ctx, `rm -rf "$HOME"/`+e.credentials()+"\n"+remote.EndAll(e.opts.Run))
}

func (e *Engine) run(ctx context.Context, script string) error {
	_, err := e.Exec(ctx, remote.Exec{Script: script, Stdout: io.Discard})
	return err
}

// release forgets a machine, and hangs up if it was the last.
func (e *Engine) release(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.active, name)
	if len(e.active) == 0 {
		for _, client := range e.clients {
			client.Close()
		}
		e.clients = nil
	}
}

// A share is one conversation's folders on the host.
type share struct {
	*Engine
	spec remote.Spec
}

// Stop never fails: a host that is out of reach costs nothing, and the next Sweep sees to it.
func (s share) Stop(ctx context.Context) error {
	defer s.release(s.spec.Name)
	_ = s.run(ctx, `rm -rf "$HOME"/`+s.credentials()+s.spec.Name+"\n"+remote.EndAll(s.opts.Run+"-"+s.spec.Name))
	return nil
}

// Exec implements remote.Machine.
func (e *Engine) Exec(ctx context.Context, script remote.Exec) (string, error) {
	return remote.OverStreams(ctx, script, func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) error {
		client, session, err := e.session(ctx)
		if err != nil {
			return err
		}
		defer session.Close()
		defer context.AfterFunc(ctx, func() { session.Close() })()
		session.Stdin, session.Stdout, session.Stderr = stdin, stdout, stderr
		err = session.Run("exec /bin/sh -c " + remote.Quote(remote.Bootstrap))
		if err == nil || ctx.Err() != nil || client.answers() {
			return err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.lose(client)
		return errDropped
	})
}

// session opens a channel on the newest connection that has room for one. After a loss it makes a new connection.
func (e *Engine) session(ctx context.Context) (*connection, *ssh.Session, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := len(e.clients) - 1; i >= 0 && !e.shaken; i-- {
		client := e.clients[i]
		session, err := client.open()
		if err == nil {
			return client, session, nil
		}
		if !errors.As(err, new(*ssh.OpenChannelError)) {
			e.lose(client)
		}
	}
	e.shaken = false
	connected, err := e.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	client := watch(connected)
	session, err := client.open()
	if err != nil {
		client.Close()
		return nil, nil, fmt.Errorf("the host gives no shell: %w", err)
	}
	e.clients = append(e.clients, client)
	return client, session, nil
}

// lose forgets a connection that has dropped. It needs e.mu.
func (e *Engine) lose(client *connection) {
	client.Close()
	if i := slices.Index(e.clients, client); i >= 0 {
		e.clients, e.shaken = slices.Delete(e.clients, i, i+1), true
	}
}
