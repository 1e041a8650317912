// Package email connects the gateway to a mailbox: IMAP in, SMTP out.
//
// A User.ID and a Chat.ID are both the sender's address in lower case, and a Chat.Thread is
// a digest of the thread's first message id. The mailbox is only ever read: what has been
// handled is kept in a Store, so people can go on using the same inbox.
package email

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hermesgw/hermes/platforms"
)

const (
	name = "email"
	// maxUpload is what fits the usual 25 MB of a mail once it is in base64.
	maxUpload   = 18e6
	maxDownload = 50e6
	// patience is how long a server may take over one step, and transferTime over a file.
	patience     = 30 * time.Second
	transferTime = 5 * time.Minute
)

// Options are the settings of an Adapter.
type Options struct {
	Address  string
	Aliases  []string // other addresses that lead to the mailbox
	Username string   // empty means Address
	Password string

	IMAP, SMTP Server
	// CAFile holds the certificates to trust in place of the system's.
	CAFile string
	// AuthservID names the receiving server in its Authentication-Results. It may be empty
	// for Gmail, Outlook and Fastmail.
	AuthservID string
	// PollInterval is the longest time between looks at the inbox. IDLE cuts it short.
	PollInterval    time.Duration
	SkipAttachments bool
	Unpaced         bool

	Store Store
	Log   *slog.Logger
}

// A Store keeps what the adapter must know after a restart. What was never saved reads as
// the zero value, and a save returns once it is on disk.
type Store interface {
	Cursor() (Cursor, error)
	SaveCursor(Cursor) error
	Thread(key string) (Thread, error)
	SaveThreads(map[string]Thread) error
}

// An Adapter is one mailbox.
type Adapter struct {
	options  Options
	log      *slog.Logger
	receiver receiver
	stamp    atomic.Int64 // of our latest mail
	stumble  stumble      // Run's alone
}

var (
	_ platforms.Adapter = (*Adapter)(nil)
	_ platforms.Files   = (*Adapter)(nil)
)

// New makes an adapter without using the network. Faulty options are left for Run to
// report, so that they stop no other platform.
func New(o Options) *Adapter {
	o.Username = cmp.Or(o.Username, o.Address)
	o.Address = normalAddress(o.Address)
	if receiverOf(o.IMAP.Host, "").id == google {
		// Google shows an app password in groups, and a copy may hold spaces that it does not take.
		o.Password = strings.Join(strings.Fields(o.Password), "")
	}
	o.PollInterval = cmp.Or(o.PollInterval, 15*time.Second)
	o.IMAP.Port, o.SMTP.Port = cmp.Or(o.IMAP.Port, 993), cmp.Or(o.SMTP.Port, 587)
	if o.IMAP.Port == 143 {
		o.IMAP.Security = cmp.Or(o.IMAP.Security, StartTLS)
	}
	if o.SMTP.Port != 465 {
		o.SMTP.Security = cmp.Or(o.SMTP.Security, StartTLS)
	}
	return &Adapter{options: o, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), receiver: receiverOf(o.IMAP.Host, o.AuthservID)}
}

// Check signs in to both servers, and reads and sends no mail. It needs no Store. Its error
// names the setting to mend.
func Check(ctx context.Context, o Options) error {
	a := New(o)
	if err := a.validate(); err != nil {
		return err
	}
	box, imapErr := a.openInbox(ctx)
	if imapErr == nil {
		box.close()
	}
	client, smtpErr := a.openSMTP(ctx)
	if smtpErr == nil {
		client.quit()
	}
	return errors.Join(imapErr, smtpErr)
}

func (a *Adapter) validate() error {
	o := a.options
	switch {
	case o.Address == "":
		return errors.New("set EMAIL_ADDRESS to the mailbox's address, such as hermes@example.com")
	case o.Password == "":
		return errors.New("set EMAIL_PASSWORD; most providers want an app password there")
	}
	if err := errors.Join(o.IMAP.validate("IMAP"), o.SMTP.validate("SMTP")); err != nil {
		return err
	}
	if a.receiver.id == "" {
		return fmt.Errorf("set EMAIL_AUTHSERV_ID, or no sender can be told from a forger: it is the first word of the "+
			"Authentication-Results header that %s puts on mail from outside", o.IMAP.Host)
	}
	return nil
}

// Name is "email".
func (*Adapter) Name() string { return name }

// DirectChat has no thread, so each message to it starts one.
func (*Adapter) DirectChat(user string) platforms.Chat {
	return platforms.Chat{Platform: name, ID: user}
}

// Limits put no bound on a text, so that an answer is one mail.
func (a *Adapter) Limits() platforms.Limits {
	limits := platforms.Limits{Upload: maxUpload, Download: maxDownload, Silence: a.options.PollInterval + 2*patience}
	if !a.options.Unpaced {
		limits.Interval = 2 * time.Second // Microsoft takes 30 mails a minute
	}
	return limits
}
