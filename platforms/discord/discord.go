// Package discord connects the gateway to Discord: events come over its websocket, and
// all else goes through its REST API.
//
// A direct chat has the person's id. A chat on a server has the channel's id, and the
// thread's if it is in one.
package discord

import (
	"cmp"
	"encoding/base64"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/wire"
)

const (
	name          = "discord"
	defaultAPIURL = "https://discord.com"
	maxText       = 2000
	maxUpload     = 10 << 20
)

// Options are the settings of an Adapter.
type Options struct {
	Token  string
	APIURL string // without /api; empty means Discord's own server
	Proxy  string // an http or socks5 address; empty means the environment's
	// AutoThread answers a mention in a channel in a new thread, except in NoThreadChannels.
	AutoThread       bool
	NoThreadChannels []string
	Commands         []platforms.Command // offered as slash commands
	Unpaced          bool                // zeroes the intervals in Limits
	Log              *slog.Logger
}

// An Adapter is one bot.
type Adapter struct {
	options Options
	token   string
	botID   string // empty if the token is malformed
	apiURL  *url.URL
	client  *http.Client
	log     *slog.Logger
	timing  timing

	holds        holds
	channels     memo[channel]
	directs      memo[string]    // the channel of a direct chat, by the chat's id
	titles       memo[string]    // of threads that are yet to be made
	threadless   memo[time.Time] // when a channel last refused a thread
	fallen       memo[bool]      // threads whose messages go to their channel
	interactions memo[*pending]
	registered   atomic.Bool // the slash commands are up to date

	running  sync.Mutex // held by Run, and guards the budget
	identify budget
}

type timing struct {
	open    time.Duration // from dialling to READY
	guilds  time.Duration // from READY to the last of its servers
	watch   time.Duration // between looks at the heartbeat
	silence time.Duration // without a heartbeat's acknowledgement; Discord asks for one every 41 s
	retry   time.Duration // before a failed read is repeated
}

var (
	_ platforms.Adapter = (*Adapter)(nil)
	_ platforms.Editor  = (*Adapter)(nil)
	_ platforms.Typer   = (*Adapter)(nil)
	_ platforms.Reactor = (*Adapter)(nil)
	_ platforms.Buttons = (*Adapter)(nil)
	_ platforms.Files   = (*Adapter)(nil)
)

// New makes an adapter without using the network. A malformed token is left for Run to
// report, so that it stops no other platform.
func New(o Options) (*Adapter, error) {
	u, ok := wire.BaseURL(o.APIURL, defaultAPIURL)
	if !ok {
		return nil, errors.New("DISCORD_API_URL must be an address such as https://discord.com")
	}
	token := strings.TrimPrefix(strings.TrimSpace(o.Token), "Bot ")
	return &Adapter{
		options: o,
		token:   token,
		botID:   botID(token),
		apiURL:  u,
		client:  wire.Through(o.Proxy, wire.NewClient(token)),
		log:     cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		timing: timing{
			open: 30 * time.Second, guilds: 5 * time.Second, watch: time.Second,
			silence: 100 * time.Second, retry: time.Second,
		},
	}, nil
}

// botID is the id that a token's first part encodes, or "" if this cannot be a token.
func botID(token string) string {
	parts := strings.Split(token, ".")
	if len(parts) != 3 || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return ""
	}
	id, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[0], "="))
	if err != nil || !isID(string(id)) {
		return ""
	}
	return string(id)
}

// Name is "discord".
func (*Adapter) Name() string { return name }

// DirectChat has the user's id. Its channel is looked up when something is sent.
func (*Adapter) DirectChat(user string) platforms.Chat {
	return platforms.Chat{Platform: name, ID: user}
}

// Limits keep under Discord's 50 requests a second, and its usual five messages in five
// seconds to a channel.
func (a *Adapter) Limits() platforms.Limits {
	limits := platforms.Limits{
		Text: maxText, Size: renderedSize, Upload: maxUpload, Idempotent: true,
		Silence: a.timing.silence,
	}
	if !a.options.Unpaced {
		limits.ChatInterval, limits.GroupInterval, limits.Interval = time.Second, time.Second, time.Second/40
	}
	return limits
}
