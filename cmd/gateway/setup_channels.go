package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/platforms/discord"
	"github.com/hermesgw/hermes/platforms/email"
	"github.com/hermesgw/hermes/platforms/slack"
	"github.com/hermesgw/hermes/platforms/telegram"
	"github.com/hermesgw/hermes/platforms/whatsapp"
)

// A channel is a platform as setup and doctor see it.
type channel struct {
	name, title string
	guide       string // where its credentials come from
	credentials []credential
	// carried are the other variables that belong with the credentials, if they are set.
	carried []string
	pairs   bool // strangers get a pairing code by default
	enabled func(*config.Settings) bool
	check   func(context.Context, *app, *config.Settings) (botAccount, error)
	// link, if set, takes the place of credentials, and needs a person at the terminal.
	link func(context.Context) error
}

type credential struct {
	variable, label string
	secret          bool
}

// A botAccount is what a live check found.
type botAccount struct {
	says, lacks, next string
	// claimAt, with a claim code after it, is a link that sends the code.
	claimAt string
}

func channels() []channel {
	return []channel{{
		name: "telegram", title: "Telegram", pairs: true,
		guide:       "Open https://t.me/BotFather, send /newbot, and copy the token that it gives you.",
		credentials: []credential{{"TELEGRAM_BOT_TOKEN", "Bot token", true}}, carried: []string{"TELEGRAM_API_URL"},
		enabled: func(s *config.Settings) bool { return s.Telegram.Enabled }, check: checkTelegram,
	}, {
		name: "discord", title: "Discord", pairs: true,
		guide:       "Make an application at https://discord.com/developers/applications.\nOn its Bot page, turn on Message Content Intent, choose Reset Token, and copy the token.",
		credentials: []credential{{"DISCORD_BOT_TOKEN", "Bot token", true}}, carried: []string{"DISCORD_API_URL"},
		enabled: func(s *config.Settings) bool { return s.Discord.Enabled }, check: checkDiscord,
	}, {
		name: "slack", title: "Slack", pairs: true,
		guide: "At https://api.slack.com/apps, create an app from the manifest that `hermes slack manifest` prints, and install it.\n" +
			"The bot token is on its OAuth & Permissions page. Make the app token under Basic Information, with the scope connections:write.",
		credentials: []credential{{"SLACK_BOT_TOKEN", "Bot token, xoxb-…", true}, {"SLACK_APP_TOKEN", "App token, xapp-…", true}}, carried: []string{"SLACK_API_URL"},
		enabled: func(s *config.Settings) bool { return s.Slack.Enabled }, check: checkSlack,
	}, {
		name: "whatsapp", title: "WhatsApp",
		guide:   "The gateway becomes a linked device, through an unofficial client. WhatsApp may ban the number, so use a spare one.",
		enabled: func(s *config.Settings) bool { return s.WhatsApp.Enabled }, check: checkWhatsApp,
		link: func(ctx context.Context) error { return linkWhatsApp(ctx, "") },
	}, {
		name: "email", title: "Email",
		guide: "Use a mailbox that only the bot reads. Most providers want an app password, and name their IMAP and SMTP servers in their help.",
		credentials: []credential{
			{"EMAIL_ADDRESS", "Address", false}, {"EMAIL_PASSWORD", "Password", true},
			{"EMAIL_IMAP_HOST", "IMAP server, such as imap.gmail.com", false}, {"EMAIL_SMTP_HOST", "SMTP server, such as smtp.gmail.com", false},
			{"EMAIL_AUTHSERV_ID", "The name after Authentication-Results: in its mail (none for Gmail or Fastmail)", false},
		},
		carried: strings.Fields("EMAIL_USERNAME EMAIL_IMAP_PORT EMAIL_SMTP_PORT EMAIL_IMAP_SECURITY EMAIL_SMTP_SECURITY EMAIL_CA_FILE"),
		enabled: func(s *config.Settings) bool { return s.Email.Enabled }, check: checkEmail,
	}}
}

func enabledChannels(s *config.Settings) []channel {
	return slices.DeleteFunc(channels(), func(c channel) bool { return !c.enabled(s) })
}

func channelNames(some []channel) (names []string) {
	for _, c := range some {
		names = append(names, c.name)
	}
	return names
}

func checkTelegram(ctx context.Context, _ *app, s *config.Settings) (botAccount, error) {
	adapter, err := telegram.New(telegram.Options{Token: s.Telegram.Token, APIURL: s.Telegram.APIURL, Proxy: s.Telegram.Proxy})
	if err != nil {
		return botAccount{}, err
	}
	name, err := adapter.Check(ctx)
	return botAccount{says: "Telegram knows the bot as @" + name + ".", claimAt: "https://t.me/" + name + "?start="}, err
}

func checkDiscord(ctx context.Context, _ *app, s *config.Settings) (botAccount, error) {
	adapter, err := discord.New(discord.Options{Token: s.Discord.Token, APIURL: s.Discord.APIURL, Proxy: s.Discord.Proxy})
	if err != nil {
		return botAccount{}, err
	}
	found, err := adapter.Check(ctx)
	return botAccount{
		says: "Discord knows the bot as " + found.Name + ", and lets it read messages.",
		next: "People can write to it only from a server that it is on. Add it to one: " + found.Invite(),
	}, err
}

func checkSlack(ctx context.Context, _ *app, s *config.Settings) (botAccount, error) {
	adapter, err := slack.New(slack.Options{BotToken: s.Slack.BotToken, AppToken: s.Slack.AppToken, APIURL: s.Slack.APIURL})
	if err != nil {
		return botAccount{}, err
	}
	team, missing, err := adapter.Check(ctx)
	bot := botAccount{says: "Slack takes both tokens, for workspace " + team + "."}
	if len(missing) > 0 {
		bot.lacks = "The app lacks the scopes " + strings.Join(missing, ", ") + ", so some messages or files will not get through."
		bot.next = "Paste the output of `hermes slack manifest` into the app's App Manifest page, and reinstall it."
	}
	return bot, err
}

func checkEmail(ctx context.Context, _ *app, s *config.Settings) (botAccount, error) {
	return botAccount{says: "The IMAP and SMTP servers let " + s.Email.Address + " sign in."}, email.Check(ctx, emailOptions(s))
}

// checkWhatsApp does not connect, which would displace a running gateway.
func checkWhatsApp(_ context.Context, a *app, _ *config.Settings) (botAccount, error) {
	if !whatsapp.Linked(a.whatsAppDir()) {
		return botAccount{}, errors.New("no phone is linked; run `hermes whatsapp` in a terminal")
	}
	return botAccount{says: "A phone is linked. Only a running gateway can tell whether WhatsApp still takes its keys."}, nil
}

// tryModel makes one small request. It offers a tool, since a model that cannot take any is of no use.
func tryModel(ctx context.Context, m config.Model) error {
	_, err := connectModel(m, llm.NewClient()).Complete(ctx, llm.Request{
		Messages: []llm.Message{{Role: llm.User, Text: "This is a test of the connection. Reply with the word OK."}},
		Tools:    []llm.Tool{{Name: "wait", Description: "Do nothing.", Parameters: []byte(`{"type":"object","properties":{"seconds":{"type":"integer"}}}`)}},
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
		return errors.New(m.Name + " gave no answer within " + checkTimeout.String() + "; check its address, and that the server is running")
	}
	return err
}
