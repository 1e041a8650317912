package whatsapp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/store/sqlstore"
	"go.mau.fi/whatsmeow/types/events"
)

const (
	loginTimeout = time.Minute
	// closingTime is how long the events around the end of a socket may take to arrive.
	closingTime = 100 * time.Millisecond
)

// transport is nil, for the default, unless the build is tagged whatsapptest.
var transport http.RoundTripper

// A connection is one socket to WhatsApp and the key store behind it. It is never reopened.
type connection struct {
	client *whatsmeow.Client
	keys   *sqlstore.Container
	wire   *wiretap
	log    *slog.Logger

	// Once ctx has ended, whatsmeow acknowledges nothing more.
	ctx context.Context
	end context.CancelCauseFunc
	// Requests end later, once the socket has closed: whatsmeow panics if one is cancelled just as its answer comes.
	requests    context.Context
	endRequests context.CancelFunc

	loggedIn, cut signal
}

// A signal is a channel that may be closed more than once.
type signal struct {
	done  chan struct{}
	raise func()
}

func newSignal() signal {
	done := make(chan struct{})
	return signal{done, sync.OnceFunc(func() { close(done) })}
}

func newConnection(ctx context.Context, path string, via http.RoundTripper, log *slog.Logger) (*connection, error) {
	keys, device, err := openKeys(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w; if it is damaged, delete it and run `hermes whatsapp`", path, err)
	}
	c := &connection{keys: keys, wire: &wiretap{}, log: log, loggedIn: newSignal(), cut: newSignal()}
	c.ctx, c.end = context.WithCancelCause(ctx)
	c.requests, c.endRequests = context.WithCancel(context.Background())
	device.EventBuffer = watchedBuffer{device.EventBuffer, c.end}
	device.Sessions = syncedSessions{device.Sessions, path + "-wal"}

	client := whatsmeow.NewClient(device, libraryLog{log: log, wire: c.wire})
	client.BackgroundEventCtx = c.ctx
	client.EnableAutoReconnect = false
	client.DisableLoginAutoReconnect = true
	// Together these hold the receipt back until the handler agrees, and let a second delivery decrypt.
	client.SynchronousAck = true
	client.EnableDecryptedEventBuffer = true
	client.UseRetryMessageStore = true
	client.ManualHistorySyncDownload = true
	// Two refusals of a login call this, even if it is nil.
	client.RefreshCAT = func(context.Context) error { return errors.ErrUnsupported }

	web := webClient(via)
	client.SetWebsocketHTTPClient(web)
	client.SetPreLoginHTTPClient(web)
	client.SetMediaHTTPClient(web)
	c.client = client
	return c, nil
}

func (c *connection) account() account {
	return account{c.client.Store.GetJID(), c.client.Store.GetLID()}
}

func webClient(via http.RoundTripper) *http.Client {
	return &http.Client{Transport: via, CheckRedirect: stayOnWhatsApp}
}

// stayOnWhatsApp limits redirects, since the sender of an attachment chooses its path.
func stayOnWhatsApp(r *http.Request, via []*http.Request) error {
	if len(via) > 5 || r.URL.Scheme != "https" || !strings.HasSuffix(r.URL.Hostname(), ".whatsapp.net") {
		return http.ErrUseLastResponse
	}
	return nil
}

// dial opens the socket. If handle gives false for an event, WhatsApp gets no receipt for it.
func (c *connection) dial(handle func(event any) bool) {
	c.client.AddEventHandlerWithSuccessStatus(func(event any) (handled bool) {
		// whatsmeow would recover too, but then send the receipt.
		defer func() {
			if r := recover(); r != nil {
				c.log.Error("cannot handle a WhatsApp event", "panic", fmt.Sprint(r), "stack", string(debug.Stack()))
				c.end(errors.New("the WhatsApp adapter hit an internal error"))
			}
		}()
		c.observe(event)
		return handle(event)
	})
	if err := c.client.ConnectContext(c.ctx); err != nil {
		c.cut.raise()
		c.end(unreachable(err))
	}
}

// login dials, and waits until WhatsApp has accepted the device.
func (c *connection) login(handle func(event any) bool) error {
	defer c.endAfter(loginTimeout, errSilent).Stop()
	c.dial(handle)
	select {
	case <-c.loggedIn.done:
		return nil
	case <-c.ctx.Done():
		return c.wait()
	}
}

func (c *connection) observe(event any) {
	switch event := event.(type) {
	case *events.Connected:
		c.loggedIn.raise()
	case *events.Message:
		c.learnTokens(event)
	case *events.Disconnected:
		c.cut.raise()
		c.endAfter(closingTime, errCut) // the reason may be just behind
	case *events.KeepAliveTimeout:
		c.end(errSilent)
	case *events.ManualLoginReconnect:
		c.endAfter(closingTime, errRestart) // whatsmeow may still be finishing the request that this answers
	case *events.StreamError:
		c.end(fmt.Errorf("WhatsApp ended the connection with error %q", event.Code))
	case events.PermanentDisconnect:
		c.end(explain(event))
	}
}

func (c *connection) endAfter(d time.Duration, cause error) *time.Timer {
	return time.AfterFunc(d, func() { c.end(cause) })
}

// wait gives the reason why the connection ended.
func (c *connection) wait() error {
	<-c.ctx.Done()
	return context.Cause(c.ctx)
}

// during gives a context for one request, which also ends with the connection.
func (c *connection) during(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	stop := context.AfterFunc(c.requests, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (c *connection) close() {
	c.end(errCut)
	// Ending ctx closes the socket, and Disconnect is not safe while that goes on.
	select {
	case <-c.cut.done:
	case <-time.After(closingTime):
	}
	c.client.Disconnect()
	c.endRequests()
	if err := c.keys.Close(); err != nil {
		c.log.Warn("cannot close WhatsApp's key store", "error", err)
	}
}
