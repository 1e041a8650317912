package whatsapp

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
	"github.com/hermesgw/hermes/platforms/platformtest"
	fake "github.com/hermesgw/hermes/platforms/whatsapp/whatsapptest"
)

const (
	alice = iota
	bob
	carol
)

// A fixture is an adapter, its server, and the gateway's side of it.
type fixture struct {
	platforms.Sink // the methods that the adapter never calls
	*Adapter
	t      testing.TB
	server *fake.Server
	inbox  chan platforms.Message
	// onDeliver, if set before start, runs before a delivery is accepted.
	onDeliver func(platforms.Message) error
	proofs    atomic.Int32
	ended     chan struct{}
	err       error
	cancel    context.CancelFunc
}

func unlinked(t testing.TB, o Options) *fixture {
	o.Dir = filepath.Join(t.TempDir(), "odd name?#%", "whatsapp")
	f := &fixture{t: t, server: fake.New(t), Adapter: New(o), inbox: make(chan platforms.Message, 1000)}
	f.transport = f.server
	return f
}

func linked(t testing.TB, o Options) *fixture {
	f := unlinked(t, o)
	f.server.Link(f.options.Dir)
	return f
}

func running(t testing.TB, o Options) *fixture {
	f := linked(t, o)
	f.connect()
	return f
}

func (f *fixture) Deliver(_ context.Context, messages []platforms.Message) error {
	for _, m := range messages {
		if f.onDeliver != nil {
			if err := f.onDeliver(m); err != nil {
				return err
			}
		}
		f.inbox <- m
	}
	return nil
}

func (f *fixture) Alive() { f.proofs.Add(1) }

// start runs a new adapter on the same folder, as a new process would.
func (f *fixture) start() {
	old := f.Adapter
	f.Adapter = New(old.options)
	f.transport, f.linkWait, f.resendWait = old.transport, old.linkWait, old.resendWait
	ctx, cancel := context.WithCancel(f.t.Context())
	ended := make(chan struct{})
	f.cancel, f.ended = cancel, ended
	f.proofs.Store(0)
	go func() {
		defer close(ended)
		f.err = f.Run(ctx, f)
	}()
	f.t.Cleanup(func() { <-ended })
}

func (f *fixture) connect() {
	f.t.Helper()
	f.start()
	platformtest.Until(f.t, "a connection", func() bool { return f.proofs.Load() > 0 })
}

func (f *fixture) stop() {
	f.t.Helper()
	f.awaitReceipts()
	f.cancel()
	_ = f.end()
	platformtest.Until(f.t, "the server to notice", func() bool { return !f.server.Connected() })
}

// end waits for Run to return.
func (f *fixture) end() error {
	f.t.Helper()
	platformtest.Receive(f.t, f.ended)
	return f.err
}

func (f *fixture) awaitReceipts() {
	f.t.Helper()
	platformtest.Until(f.t, "receipts", func() bool { return f.server.Unacknowledged() == 0 })
}

func (f *fixture) next() platforms.Message {
	f.t.Helper()
	return platformtest.Receive(f.t, f.inbox)
}

func (f *fixture) expect(text string) platforms.Message {
	f.t.Helper()
	m := f.next()
	if m.Text != text {
		f.t.Fatalf("got %+v, want the text %q", m, text)
	}
	return m
}

func (f *fixture) chat(person int) platforms.Chat { return f.DirectChat(fake.Phone(person).User) }

func say(text string) platforms.Outgoing {
	return platforms.Outgoing{Text: markup.Plain(text), Key: rand.Text()[:20]}
}

func (f *fixture) post(to platforms.Chat, out platforms.Outgoing) platforms.Receipt {
	f.t.Helper()
	receipt, err := f.Send(f.t.Context(), to, out)
	if err != nil {
		f.t.Fatal(err)
	}
	return receipt
}

func (f *fixture) shown(chat int) (texts []string) {
	for _, post := range f.server.Posts(chat) {
		texts = append(texts, post.Text)
	}
	return texts
}
