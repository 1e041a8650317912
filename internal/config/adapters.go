package config

import (
	"errors"
	"net/url"
	"reflect"
	"strings"
)

// Telegram configures the Telegram adapter.
type Telegram struct {
	Enabled       bool // has a token and is not switched off
	Token, APIURL string
	Proxy         string
	SendRate      float64 // sends a second; 0 turns pacing off
	Webhook       Webhook
}

// Webhook is how Telegram delivers updates. Without a URL they are polled for.
type Webhook struct {
	URL, Secret string
	Host        string // to listen on; empty for every interface
	Port        int
}

// Discord configures the Discord adapter.
type Discord struct {
	Enabled          bool   // has a token and is not switched off
	Token, APIURL    string // APIURL is empty for Discord's own
	Proxy            string
	AutoThread       bool
	NoThreadChannels []string
}

// Slack configures the Slack adapter.
type Slack struct {
	Enabled                    bool   // has either token and is not switched off
	BotToken, AppToken, APIURL string // APIURL is empty for Slack's own
	ReplyInThread              bool
}

// WhatsApp configures the WhatsApp adapter.
type WhatsApp struct {
	Enabled, SelfChat bool
	ReplyPrefix       string
}

func (l *loader) resolveAdapters() {
	tg, dc, sl := &l.Telegram, &l.Discord, &l.Slack
	tg.APIURL = strings.TrimSuffix(tg.APIURL, "/bot") // as Hermes writes it
	tg.Enabled = l.canStart("Telegram", "TELEGRAM_API_URL", "TELEGRAM_PROXY", "TELEGRAM_WEBHOOK_URL") && l.resolveWebhook() && tg.Enabled && tg.Token != ""
	if l.Unpaced {
		tg.SendRate = 0
	}

	dc.Enabled = l.canStart("Discord", "DISCORD_API_URL", "DISCORD_PROXY") && dc.Enabled && dc.Token != ""
	var noThreads bool
	dc.NoThreadChannels = takeStar(l.readIDs(&l.discord, "no_thread_channels", dc.NoThreadChannels, discordChat, "is ignored"), &noThreads)
	dc.AutoThread = dc.AutoThread && !noThreads

	sl.Enabled = l.canStart("Slack", "SLACK_API_URL") && sl.Enabled && sl.BotToken+sl.AppToken != ""
	l.resolveEmail()
	l.WhatsApp.SelfChat = l.whatsAppMode == "self-chat"
	if l.WhatsApp.SelfChat && l.byName["WHATSAPP_REPLY_PREFIX"].source == "" {
		l.WhatsApp.ReplyPrefix = "*Hermes*\n" // there, both sides' messages look alike
	}
}

func proxy(dst *string) field {
	return scalar(dst, func(s string) (string, error) {
		if u, err := url.Parse(s); err != nil || u.Hostname() == "" || !hasWord("http socks5 socks5h", u.Scheme) {
			return "", errors.New("must be an address that starts with http:// or socks5://")
		}
		return strings.Replace(s, "socks5h:", "socks5:", 1), nil // names are resolved by the proxy either way
	}, showURL)
}

// canStart keeps a token from going to the default address in place of a malformed one.
func (l *loader) canStart(platform string, addresses ...string) bool {
	k := l.firstMalformed(addresses...)
	if k != nil {
		l.warnAbout(k, "must be corrected before "+platform+" can start")
	}
	return k == nil
}

// resolveWebhook reports whether Telegram may start: without a secret, anyone
// who finds the address could post messages in an owner's name.
func (l *loader) resolveWebhook() bool {
	w := &l.Telegram.Webhook
	if w.URL == "" {
		*w = Webhook{}
		return true
	}
	const maxSecret = 256
	if w.Secret == "" || len(w.Secret) > maxSecret || strings.Trim(strings.ToUpper(w.Secret), capitals+digits+"_-") != "" {
		l.warnAbout(l.byName["TELEGRAM_WEBHOOK_URL"],
			"needs TELEGRAM_WEBHOOK_SECRET, of letters, digits, _ and -, before Telegram can start; make one with: openssl rand -hex 32")
		return false
	}
	return true
}

// restartNotices names the adapters whose settings are not those that they started with.
func (s *Settings) restartNotices(start *Settings) []string {
	var notices []string
	check := func(platform string, runs, same bool) {
		if runs && (!same || s.Unpaced != start.Unpaced) {
			notices = append(notices, "the settings of the connection to "+platform+" have changed; restart the gateway to apply them")
		}
	}
	check("Telegram", s.Telegram.Enabled || start.Telegram.Enabled, s.Telegram == start.Telegram)
	check("Discord", s.Discord.Enabled || start.Discord.Enabled, reflect.DeepEqual(s.Discord, start.Discord))
	check("Slack", s.Slack.Enabled || start.Slack.Enabled, s.Slack == start.Slack)
	check("WhatsApp", s.WhatsApp.Enabled || start.WhatsApp.Enabled, s.WhatsApp == start.WhatsApp)
	check("email", s.Email.Enabled || start.Email.Enabled, reflect.DeepEqual(s.Email, start.Email))
	if s.listeners() != start.listeners() {
		notices = append(notices, "the webhooks, the API server or the monitor have been switched or moved; restart the gateway to open and close their ports")
	}
	if s.Browser != start.Browser {
		notices = append(notices, "the browser's path has changed; restart the gateway to apply it")
	}
	return notices
}
