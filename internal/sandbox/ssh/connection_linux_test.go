package ssh

import (
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"golang.org/x/crypto/ssh"

	"github.com/hermesgw/hermes/internal/assert"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/sandbox/remote"
	"github.com/hermesgw/hermes/internal/sandbox/sandboxtest"
)

// A dying connection is the library's between the closing of its channels and the failing of its
// writes. A request for a channel is taken then, and nothing is left to answer it.
type dying struct {
	ssh.Conn
	asked, never chan struct{}
}

func (d dying) OpenChannel(string, []byte) (ssh.Channel, <-chan *ssh.Request, error) {
	close(d.asked)
	<-d.never
	return nil, nil, io.EOF
}

func (d dying) Wait() error {
	<-d.asked
	return io.EOF
}

func TestOpeningASessionEndsWithItsConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := dying{asked: make(chan struct{}), never: make(chan struct{})}
		defer close(conn.never)
		if _, err := watch(&ssh.Client{Conn: conn}).open(); !errors.Is(err, errDropped) {
			t.Errorf("got %v", err)
		}
	})
}

// A relay stands between an engine and its server.
type relay struct {
	net.Listener
	mu    sync.Mutex
	links []*link
}

// A link is the engine's end of one connection.
type link struct {
	net.Conn
	// doomed cuts the link at the next request for a shell, which is longer than any that only opens or closes.
	doomed atomic.Bool
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if l.doomed.Load() && n > len(remote.Bootstrap)+40 {
		return 0, io.EOF
	}
	return n, err
}

func openRelayed(t *testing.T) (sandboxtest.Shell, *relay) {
	server := sandboxtest.SSH(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	r := &relay{Listener: listener}
	go func() {
		for conn, err := r.Accept(); err == nil; conn, err = r.Accept() {
			near := &link{Conn: conn}
			r.mu.Lock()
			r.links = append(r.links, near)
			r.mu.Unlock()
			if far, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(server.Port)); err == nil {
				go func() { _, _ = io.Copy(far, near); near.Close(); far.Close() }()
				go func() { _, _ = io.Copy(near, far); near.Close() }()
			}
		}
	}()
	s, _ := open(t, server, func(o *Options) { o.Port = listener.Addr().(*net.TCPAddr).Port })
	return s, r
}

func (r *relay) all() []*link {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.links
}

func TestALostCommandIsEndedThoughTheOtherConnectionsFallOneByOne(t *testing.T) {
	t.Parallel()
	s, relay := openRelayed(t)
	ended, wait := s.Linger(0)
	first := len(relay.all()) - 1
	crowd(s, 8) // two more connections, the last with room
	for _, l := range relay.all()[first+1:] {
		l.doomed.Store(true)
	}
	relay.all()[first].Close()
	if err := wait(); err == nil || !strings.Contains(err.Error(), "has been ended") {
		t.Fatalf("got %v", err)
	}
	sandboxtest.Eventually(t, "the command's end", ended)
}

func TestATimeoutHoldsWithoutTheGateway(t *testing.T) {
	t.Parallel()
	s, relay := openRelayed(t)
	s.ExpectTimeoutAfter(func() {
		relay.Close()
		for _, l := range relay.all() {
			l.Close()
		}
	})
}

// crowd runs so many commands at once. The server allows four sessions to a connection.
func crowd(s sandboxtest.Shell, n int) {
	var all sync.WaitGroup
	for range n {
		all.Go(func() {
			command := "echo >>here; until [ $(wc -l <here) = " + strconv.Itoa(n) + " ]; do sleep 0.05; done"
			if _, result, err := s.Try(s.Context(), sandbox.Job{Command: command}); err != nil || result.ExitCode != 0 {
				s.Errorf("got %+v and %v", result, err)
			}
		})
	}
	all.Wait()
}
