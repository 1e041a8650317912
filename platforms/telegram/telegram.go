// Package telegram connects the gateway to the Telegram Bot API by long polling or by a webhook.
package telegram

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/wire"
)

const (
	name               = "telegram"
	defaultAPIURL      = "https://api.telegram.org"
	defaultPollTimeout = 25 * time.Second
	maxPollTimeout     = 50 * time.Second // the server waits no longer
	maxText            = 4096
)

// Options are the settings of an Adapter.
type Options struct {
	Token       string
	APIURL      string              // empty means Telegram's own server
	Proxy       string              // an http or socks5 address; empty means the environment's
	SendRate    float64             // sends a second; 0 turns all pacing intervals off
	PollTimeout time.Duration       // also the time between checks of a webhook; rounded up to whole seconds; 0 means 25 s
	Commands    []platforms.Command // the command menu; with none, it is left as it is
	Webhook     Webhook             // with no URL, the adapter polls
	Log         *slog.Logger
}

// An Adapter is one bot.
type Adapter struct {
	token       string
	botID       string // the public half of the token; empty if the token is malformed
	apiURL      string
	sendRate    float64
	pollTimeout time.Duration
	pollGrace   time.Duration // how late a poll's answer may be
	callTimeout time.Duration // for every other request
	client      *http.Client
	log         *slog.Logger

	commands []platforms.Command
	webhook  Webhook

	username atomic.Pointer[string] // the bot's, once it has been needed
	warned   atomic.Int64           // when, in Unix seconds, a malformed update was last logged

	// running is held by Run, and guards the fields below it.
	running    chan struct{}
	lastUpdate int64 // the newest that a poll delivered
	menuDone   bool  // Telegram has taken or refused the menu
}

var (
	_ platforms.Adapter = (*Adapter)(nil)
	_ platforms.Editor  = (*Adapter)(nil)
	_ platforms.Files   = (*Adapter)(nil)
	_ platforms.Typer   = (*Adapter)(nil)
	_ platforms.Reactor = (*Adapter)(nil)
	_ platforms.Buttons = (*Adapter)(nil)
)

// New makes an adapter without using the network. A malformed token or webhook is left for Run to
// report, so that it stops no other platform.
func New(o Options) (*Adapter, error) {
	u, ok := wire.BaseURL(o.APIURL, defaultAPIURL)
	if !ok {
		return nil, errors.New("TELEGRAM_API_URL must be an address such as http://localhost:8081")
	}
	if o.SendRate < 0 || math.IsNaN(o.SendRate) {
		return nil, errors.New("TELEGRAM_SEND_RATE must be a number of sends a second, or 0 for no pacing")
	}
	pollTimeout := defaultPollTimeout
	if o.PollTimeout > 0 {
		pollTimeout = (min(o.PollTimeout, maxPollTimeout) + time.Second - 1).Truncate(time.Second)
	}
	token := strings.TrimSpace(o.Token)
	return &Adapter{
		token:       token,
		botID:       botID(token),
		apiURL:      u.String(),
		sendRate:    o.SendRate,
		pollTimeout: pollTimeout,
		pollGrace:   9 * time.Second,
		callTimeout: 30 * time.Second,
		client:      wire.Through(o.Proxy, wire.NewClient(token)),
		commands:    o.Commands,
		webhook:     o.Webhook,
		log:         cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		running:     make(chan struct{}, 1),
	}, nil
}

// botID is the number that begins a token, or "" if this cannot be a token.
func botID(token string) string {
	id, secret, _ := strings.Cut(token, ":")
	if strings.Trim(id, "0123456789") != "" || !isSecret(secret) {
		return ""
	}
	return id
}

// isSecret reports whether s is made of the characters that Telegram's secrets may hold.
func isSecret(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r != '-' && !isNameChar(r) })
}

// Name is "telegram".
func (*Adapter) Name() string { return name }

// DirectChat is the private chat with a user, which has the user's id.
func (*Adapter) DirectChat(user string) platforms.Chat {
	return platforms.Chat{Platform: name, ID: user}
}

// Limits are Telegram's published ones: a message a second in a chat, 20 a minute in a group.
func (a *Adapter) Limits() platforms.Limits {
	limits := platforms.Limits{
		Text: maxText, Size: size, Upload: maxUpload, Download: maxDownload,
		Silence: a.pollTimeout + a.pollGrace + time.Second,
	}
	if a.sendRate > 0 {
		limits.ChatInterval = time.Second
		limits.GroupInterval = 3 * time.Second
		limits.Interval = time.Duration(min(float64(time.Second)/a.sendRate, float64(time.Hour)))
	}
	return limits
}
