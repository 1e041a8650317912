package whatsapp

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/skip2/go-qrcode"
	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"
)

// The lives of the QR codes are those that WhatsApp Web gives them.
const (
	firstCodeLife = time.Minute
	laterCodeLife = 20 * time.Second
	restartWait   = 5 * time.Second  // for the server to end the pairing connection
	firstSyncWait = 15 * time.Second // for the phone to finish its side
)

var (
	errNotConfirmed = errors.New("the phone did not confirm the link in time; run `hermes whatsapp` again")
	errPasskey      = errors.New("this WhatsApp account asks for a passkey to link a device, which a terminal cannot give; " +
		"use another account, or remove the passkey under Settings > Account on the phone")
)

// LinkOptions are the settings of Link.
type LinkOptions struct {
	Dir   string // as in Options
	Phone string // the account's number, to link by a typed code; empty means a QR code
	Out   io.Writer
}

// Link makes Dir a linked device of a WhatsApp account, and tells Out what to do on the phone.
// If it is one already, Link says so and changes nothing.
func Link(ctx context.Context, o LinkOptions) error {
	return linker{o, transport, drawQR}.link(ctx)
}

type linker struct {
	LinkOptions
	transport http.RoundTripper
	draw      func(content string) (string, error)
}

func (l linker) link(ctx context.Context) error {
	if l.Phone != "" {
		jid, ok := address(l.Phone)
		if !ok || jid.Server != types.DefaultUserServer || len(jid.User) < 7 || jid.User[0] == '0' {
			return errors.New("give the phone number with its country code, such as +1 555 010 0000")
		}
	}
	lock, err := lockFolder(l.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if Linked(l.Dir) {
		fmt.Fprintf(l.Out, "WhatsApp is already linked. To link it afresh, remove this device under Linked devices on the phone,\n"+
			"delete %s and run `hermes whatsapp` again.\n", l.Dir)
		return nil
	}

	// The keys get their name last, so that an attempt cut short never looks like a link.
	draft := filepath.Join(l.Dir, "linking.db")
	if err := removeKeys(draft); err != nil {
		return err
	}
	var number string
	if err = withAcceptedVersion(ctx, l.transport, func() error { return l.pair(ctx, draft) }); err == nil {
		number, err = l.firstLogin(ctx, draft)
	}
	if err == nil {
		err = renameKeys(draft, keysPath(l.Dir))
	}
	if err != nil {
		return errors.Join(err, removeKeys(draft))
	}
	fmt.Fprintf(l.Out, "Linked to +%s.\n", number)
	return nil
}

// renameKeys takes along the journal, which is still there if a query outlived the store's closing.
func renameKeys(from, to string) error {
	if err := removeKeys(to); err != nil {
		return err
	}
	if err := os.Rename(from+"-wal", to+"-wal"); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.Rename(from, to)
}

func (l linker) connect(ctx context.Context, path string) (*connection, error) {
	return newConnection(ctx, path, l.transport, slog.New(slog.DiscardHandler))
}

// pair shows codes until the phone has accepted one.
func (l linker) pair(ctx context.Context, path string) error {
	c, err := l.connect(ctx, path)
	if err != nil {
		return err
	}
	defer c.close()

	offers, retired := make(chan []string, 1), make(chan struct{}, 1)
	if l.Phone == "" { // a typed code leads to a secret of its own
		c.wire.onRefresh = func() {
			select {
			case retired <- struct{}{}:
			default:
			}
		}
	}
	silent := c.endAfter(loginTimeout, errSilent)
	defer silent.Stop()
	c.dial(func(event any) bool {
		switch event := event.(type) {
		case *events.QR:
			if silent.Stop() {
				offers <- event.Codes
			}
		case *events.PairSuccess:
			c.endAfter(restartWait, errRestart)
		case *events.PairError:
			c.end(fmt.Errorf("the link was not accepted (%w); run `hermes whatsapp` again", event.Error))
		case *events.PairPasskeyRequest:
			c.end(errPasskey)
		}
		return true
	})
	select {
	case codes := <-offers:
		c.end(l.offer(c, codes, retired))
	case <-c.ctx.Done():
	}
	switch err := c.wait(); {
	case errors.Is(err, errRestart):
		return nil
	case errors.Is(err, errCut):
		return errNotConfirmed
	default:
		return err
	}
}

// offer returns when the codes have run out or the connection has ended.
func (l linker) offer(c *connection, codes []string, retired <-chan struct{}) error {
	if l.Phone != "" {
		// WhatsApp takes only the names of common browsers.
		code, err := c.client.PairPhone(c.ctx, l.Phone, true, whatsmeow.PairClientChrome, "Chrome (Linux)")
		if err != nil {
			return fmt.Errorf("WhatsApp gave no code (%w); check the number, or link by QR code", err)
		}
		fmt.Fprintf(l.Out, "On the phone, open WhatsApp > Linked devices > Link a device > Link with phone number instead,\n"+
			"and enter this code: %s\n", code)
	}
	for expired := time.After(firstCodeLife); len(codes) > 0; {
		if l.Phone == "" {
			picture, err := l.draw(codes[0])
			if err != nil {
				return fmt.Errorf("cannot draw the QR code (%w); link by phone number instead", err)
			}
			fmt.Fprintf(l.Out, "%sOn the phone, open WhatsApp > Linked devices > Link a device, and scan the code above.\n", picture)
		}
		select {
		case <-expired:
			codes, expired = codes[1:], time.After(laterCodeLife)
		case <-retired:
			renewSecret(c.client.Store, codes)
			fmt.Fprintln(l.Out, "WhatsApp asks for a new code. Use the one below, even if the phone reports a failure.")
		case <-c.ctx.Done():
			return c.wait()
		}
	}
	return errNotConfirmed
}

// renewSecret replaces the secret with which the phone proves that it saw a code, in the device and in the codes.
func renewSecret(device *store.Device, codes []string) {
	old, fresh := base64.StdEncoding.EncodeToString(device.AdvSecretKey), make([]byte, len(device.AdvSecretKey))
	rand.Read(fresh)
	device.AdvSecretKey = fresh
	for i, code := range codes {
		codes[i] = strings.Replace(code, old, base64.StdEncoding.EncodeToString(fresh), 1)
	}
}

// drawQR sets its own colours, since a camera needs dark on light whatever the terminal's theme.
func drawQR(content string) (string, error) {
	code, err := qrcode.New(content, qrcode.Low)
	if err != nil {
		return "", err
	}
	var picture strings.Builder
	for line := range strings.Lines(code.ToSmallString(false)) {
		picture.WriteString("\x1b[97;40m" + strings.TrimSuffix(line, "\n") + "\x1b[0m\n")
	}
	return picture.String(), nil
}

// firstLogin publishes the device's keys and lets the phone finish. It gives the account's number.
func (l linker) firstLogin(ctx context.Context, path string) (string, error) {
	// The phone has accepted by now, so an interrupt must not lose the keys.
	c, err := l.connect(context.WithoutCancel(ctx), path)
	if err != nil {
		return "", err
	}
	defer c.close()
	defer context.AfterFunc(ctx, func() { c.end(ctx.Err()) })()
	number := c.client.Store.GetJID().User
	if number == "" {
		return "", errNotConfirmed
	}

	synced := newSignal()
	err = c.login(func(event any) bool {
		m, ok := event.(*events.Message)
		if ok && m.Message.GetProtocolMessage().GetHistorySyncNotification() != nil {
			synced.raise()
		}
		return !ok || m.Message.GetProtocolMessage() != nil // what people write is left for the gateway
	})
	if err == nil {
		select {
		case <-synced.done:
		case <-time.After(firstSyncWait):
		case <-c.ctx.Done():
			err = c.wait()
		}
	}
	if errors.Is(err, errLoggedOut) {
		return "", err
	}
	if err != nil {
		fmt.Fprintf(l.Out, "The first login did not finish (%v). The gateway will try again when it starts.\n", err)
	}
	return number, nil
}
