// Package slack connects the gateway to a Slack workspace in Socket Mode.
//
// A direct message's Chat.ID is the person's user id, so that DirectChat and incoming
// messages agree on it. Every other chat has its channel id.
package slack

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	slackapi "github.com/slack-go/slack"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/wire"
)

const (
	name    = "slack"
	maxText = 4000
	maxFile = 1 << 30
)

// Options are the settings of an Adapter.
type Options struct {
	BotToken string // xoxb-…
	AppToken string // xapp-…
	APIURL   string // empty means Slack's own
	// ReplyInThread answers a mention in a channel in a thread under it.
	ReplyInThread bool
	// Commands are those that "/hermes NAME" and "!NAME" stand for.
	Commands []platforms.Command
	Unpaced  bool
	Log      *slog.Logger
}

// An Adapter is one app in one workspace.
type Adapter struct {
	options Options
	client  *http.Client
	log     *slog.Logger
	pause   time.Duration // before another try at reading history
	silence time.Duration // after which a socket counts as dead
	settle  time.Duration // for which Slack may still be at work on a request that got no answer

	directChannels sync.Map     // channel id by user id
	slashUsers     sync.Map     // by channel id: who last used the slash command there
	latestPost     atomic.Int64 // the Seq of our newest message
}

var (
	_ platforms.Adapter = (*Adapter)(nil)
	_ platforms.Editor  = (*Adapter)(nil)
	_ platforms.Buttons = (*Adapter)(nil)
	_ platforms.Files   = (*Adapter)(nil)
)

// New makes an adapter without using the network. A malformed token is left for Run to
// report, so that it stops no other platform.
func New(o Options) (*Adapter, error) {
	o.BotToken, o.AppToken = strings.TrimSpace(o.BotToken), strings.TrimSpace(o.AppToken)
	u, ok := wire.BaseURL(o.APIURL, slackapi.APIURL)
	if !ok {
		return nil, errors.New("SLACK_API_URL must be an address such as https://slack.com/api/")
	}
	o.APIURL = u.String() + "/"
	return &Adapter{
		options: o,
		client:  wire.NewClient(o.BotToken, o.AppToken),
		log:     cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		pause:   time.Second,
		silence: 45 * time.Second,
		settle:  2 * time.Second,
	}, nil
}

// Name is "slack".
func (*Adapter) Name() string { return name }

// DirectChat has the user's id. Its channel is looked up when something is sent.
func (*Adapter) DirectChat(user string) platforms.Chat {
	return platforms.Chat{Platform: name, ID: user}
}

// Limits keep one chat under both a post a second and 50 edits a minute.
func (a *Adapter) Limits() platforms.Limits {
	limits := platforms.Limits{
		Text: maxText, Size: size,
		Upload: maxFile, Download: maxFile,
		Idempotent: true,
		Silence:    a.silence,
	}
	if !a.options.Unpaced {
		limits.ChatInterval = 1200 * time.Millisecond
		limits.GroupInterval = 1200 * time.Millisecond
		limits.Interval = 200 * time.Millisecond
	}
	return limits
}

// isUser tells a user's id from a channel's.
func isUser(id string) bool { return strings.HasPrefix(id, "U") || strings.HasPrefix(id, "W") }

func isDirect(channel string) bool { return strings.HasPrefix(channel, "D") }

// chatOf is the chat in which a user wrote.
func chatOf(channel, thread, user string) platforms.Chat {
	if isDirect(channel) {
		return platforms.Chat{Platform: name, ID: user, Thread: thread}
	}
	return platforms.Chat{Platform: name, ID: channel, Thread: thread, Group: true}
}
