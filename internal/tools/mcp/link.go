package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// handshakeVersion is the last version of the protocol that starts with "initialize".
	// It is tried first, since older servers may hang or crash on the newer opening.
	handshakeVersion = "2025-11-25"

	maxMessage   = 16 << 20
	maxListed    = 1000
	closeGrace   = time.Second
	probeTimeout = 5 * time.Second
)

var (
	errLost   = errors.New("it exited or closed the connection")
	errSilent = errors.New("it did not answer")
)

// A link is one session with a server, and the program or the HTTP connections under it.
type link struct {
	session *sdk.ClientSession
	tools   []*sdk.Tool
	calls   atomic.Int32 // under way

	ctx     context.Context
	sever   context.CancelFunc // ends the transport, and so whatever waits on it
	program *program           // nil over HTTP
}

// A way is one manner of opening a session.
type way struct {
	version string // empty for the newest
	sse     bool
}

// connect opens a session and lists its tools, within the server's ConnectTimeout.
func (s *server) connect(ctx context.Context, stderr io.Writer) (*link, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.ConnectTimeout, fmt.Errorf("%w within its connect_timeout of %v", errSilent, s.ConnectTimeout))
	defer cancel()
	l, err := s.open(ctx, way{version: handshakeVersion}, stderr)
	if refusal := refusalIn(err); refusal != nil && (refusal.Code == sdk.CodeUnsupportedProtocolVersion || refusal.Code == jsonrpc.CodeMethodNotFound) {
		return s.open(ctx, way{}, stderr)
	}
	if errors.Is(err, errNotStreamable) {
		if l, err := s.open(ctx, way{version: handshakeVersion, sse: true}, stderr); err == nil {
			return l, nil
		}
	}
	return l, err
}

func (s *server) open(ctx context.Context, w way, stderr io.Writer) (*link, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	l := &link{}
	l.ctx, l.sever = context.WithCancel(context.Background())
	keepOpen := context.AfterFunc(ctx, l.sever)
	var err error
	if s.URL != "" {
		err = l.openHTTP(&s.Server, w)
	} else {
		err = l.openProgram(s, w, stderr)
	}
	if !keepOpen() {
		err = context.Cause(ctx)
	}
	if err != nil {
		l.sever()
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *link) handshake(t sdk.Transport, w way) (err error) {
	// A server gets no roots, no model and no way to question people, and no call is sent again.
	client := sdk.NewClient(&sdk.Implementation{Name: "hermes-gateway", Version: "1"}, &sdk.ClientOptions{
		Capabilities:   &sdk.ClientCapabilities{},
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
	})
	if l.session, err = client.Connect(l.ctx, t, &sdk.ClientSessionOptions{ProtocolVersion: w.version}); err != nil {
		return err
	}
	for tool, err := range l.session.Tools(l.ctx, nil) {
		if refusal := refusalIn(err); refusal != nil && refusal.Code == jsonrpc.CodeMethodNotFound {
			break // it offers other things than tools
		}
		if err != nil {
			return err
		}
		if l.tools = append(l.tools, tool); len(l.tools) > maxListed {
			return fmt.Errorf("it lists more than %d tools", maxListed)
		}
	}
	return nil
}

// close gives calls under way, and then the program, a moment to end by themselves.
func (l *link) close() {
	defer time.AfterFunc(closeGrace, l.sever).Stop()
	defer l.sever()
	if l.session != nil {
		_ = l.session.Close()
	}
	if l.program != nil {
		<-l.program.gone
	}
}

// probe returns nil if the server still answers in this session.
func (l *link) probe(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, min(timeout, probeTimeout))
	defer cancel()
	_, err := await(ctx, func() (struct{}, error) { return struct{}{}, l.session.Ping(ctx, nil) })
	switch refusal := refusalIn(err); {
	case err == nil, isAnswer(err):
		return nil
	case refusal != nil && l.session.ID() == "": // the newest protocol has neither ping nor a session to lose
		return nil
	case ctx.Err() != nil:
		return errSilent
	}
	return errLost
}

// await returns when ctx ends even if f does not, as a write to a full pipe will not.
func await[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = f()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// The SDK marks its own failures with these codes, and does not export them.
const codeClientClosing, codeServerClosing, codeUndelivered = -32003, -32004, -32005

// refusalIn returns the JSON-RPC error that the server sent, or nil.
func refusalIn(err error) *jsonrpc.Error {
	e, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || e.Code == codeClientClosing || e.Code == codeServerClosing || e.Code == codeUndelivered {
		return nil
	}
	return e
}

// isAnswer reports whether err is the server's reply in a live session. A refusal under an
// HTTP error status may mean that the session is gone.
func isAnswer(err error) bool {
	return refusalIn(err) != nil && !errors.Is(err, &jsonrpc.Error{Code: codeUndelivered})
}
