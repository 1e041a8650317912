// Package whatsapp connects the gateway to a WhatsApp account as one of its linked devices.
package whatsapp

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	name = "whatsapp"
	// maxText is far below what WhatsApp takes, which leaves room for the reply prefix.
	maxText = 4096
	maxFile = 100 << 20
)

// Options are the settings of an Adapter.
type Options struct {
	Dir string // holds the key store
	// SelfChat takes only what the account writes to itself. Otherwise only what others write is taken.
	SelfChat    bool
	ReplyPrefix string // goes before each text as it is, so it may use WhatsApp's formats
	Unpaced     bool
	Log         *slog.Logger
}

// An Adapter is one linked device. Its key store is open only while Run runs.
type Adapter struct {
	options    Options
	transport  http.RoundTripper
	linkWait   time.Duration // how long a request waits for the link
	resendWait time.Duration // how long an undecryptable message has to come again

	mu      sync.Mutex
	current *connection   // nil unless logged in
	changed chan struct{} // closed when current is set
}

var (
	_ platforms.Adapter = (*Adapter)(nil)
	_ platforms.Typer   = (*Adapter)(nil)
	_ platforms.Files   = (*Adapter)(nil)

	errOffline = errors.New("WhatsApp is not connected; `hermes status` says why")
)

// New makes an adapter without using the network or the disk.
func New(o Options) *Adapter {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	return &Adapter{
		options:    o,
		transport:  transport,
		linkWait:   5 * time.Second,
		resendWait: 20 * time.Second,
		changed:    make(chan struct{}),
	}
}

// Name is "whatsapp".
func (*Adapter) Name() string { return name }

// DirectChat is the private chat with a user, which has the user's id.
func (*Adapter) DirectChat(user string) platforms.Chat {
	if jid, ok := address(user); ok {
		user = idOf(jid)
	}
	return platforms.Chat{Platform: name, ID: user}
}

// Limits are our own cautious choice: WhatsApp publishes none, and bans accounts that send too fast.
func (a *Adapter) Limits() platforms.Limits {
	limits := platforms.Limits{
		Text:       maxText,
		Size:       func(t markup.Text) int { return markup.Plain(render(t)).Len() },
		Upload:     maxFile,
		Download:   maxFile,
		Idempotent: true,
		Silence:    45 * time.Second, // a ping leaves every 20 to 30 s, and has 10 s to come back
	}
	if !a.options.Unpaced {
		limits.ChatInterval = time.Second
		limits.GroupInterval = 2 * time.Second
		limits.Interval = 200 * time.Millisecond
	}
	return limits
}

// Run receives messages over one connection.
func (a *Adapter) Run(ctx context.Context, sink platforms.Sink) error {
	if !Linked(a.options.Dir) {
		return &platforms.FatalError{Err: errNotLinked}
	}
	lock, err := lockFolder(a.options.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()

	err = withAcceptedVersion(ctx, a.transport, func() error { return a.listen(ctx, sink) })
	if errors.Is(err, errLoggedOut) {
		return errors.Join(err, removeKeys(keysPath(a.options.Dir)))
	}
	return err
}

func (a *Adapter) listen(ctx context.Context, sink platforms.Sink) error {
	c, err := newConnection(ctx, keysPath(a.options.Dir), a.transport, a.options.Log)
	if err != nil {
		return err
	}
	defer c.close()
	if c.client.Store.ID == nil {
		return loggedOut()
	}
	r := newReceiver(c, sink, a.options.SelfChat, a.resendWait)
	defer r.stop(ctx)
	defer a.publish(nil)

	c.wire.onAnswer = func() {
		if current, _ := a.link(); current == c {
			sink.Alive()
		}
	}
	if err := c.login(r.handle); err != nil {
		return err
	}
	a.publish(c)
	sink.Alive()
	return c.wait()
}

func (a *Adapter) publish(c *connection) {
	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.changed)
	a.current, a.changed = c, make(chan struct{})
}

// link gives the working connection, if there is one, and a channel that is closed when that changes.
func (a *Adapter) link() (*connection, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current != nil && a.current.ctx.Err() != nil {
		return nil, a.changed
	}
	return a.current, a.changed
}

// awaitLink waits briefly for a working connection.
func (a *Adapter) awaitLink(ctx context.Context) (*connection, error) {
	timeout := time.NewTimer(a.linkWait)
	defer timeout.Stop()
	for {
		c, changed := a.link()
		if c != nil {
			return c, nil
		}
		select {
		case <-changed:
		case <-timeout.C:
			return nil, errOffline
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
