package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/gateway"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/discord"
	"github.com/hermesgw/hermes/platforms/slack"
	"github.com/hermesgw/hermes/platforms/telegram"
	"github.com/hermesgw/hermes/platforms/terminal"
	"github.com/hermesgw/hermes/platforms/whatsapp"
)

func hasPlatform(s *config.Settings) bool {
	return s.Telegram.Enabled || s.Discord.Enabled || s.Slack.Enabled || s.WhatsApp.Enabled || s.Email.Enabled
}

func platformNames(s *config.Settings) []string { return slices.Sorted(maps.Keys(s.Access.Platforms)) }

// adapters connects the configured platforms, or the terminal if there is nothing else to serve.
func (a *app) adapters(db *store.DB) ([]platforms.Adapter, error) {
	s := a.config.Current()
	if !isDaemon(s) {
		return []platforms.Adapter{terminal.New(a.terminalOptions(db, terminal.Name))}, nil
	}
	var all []platforms.Adapter
	var errs []error
	add := func(adapter platforms.Adapter, err error) { all, errs = append(all, adapter), append(errs, err) }
	if t := s.Telegram; t.Enabled {
		add(telegram.New(telegram.Options{
			Token: t.Token, APIURL: t.APIURL, Proxy: t.Proxy, SendRate: t.SendRate, Commands: gateway.Menu(), Log: a.log,
			Webhook: telegram.Webhook{URL: t.Webhook.URL, Secret: t.Webhook.Secret, Host: t.Webhook.Host, Port: t.Webhook.Port},
		}))
	}
	if d := s.Discord; d.Enabled {
		add(discord.New(discord.Options{
			Token: d.Token, APIURL: d.APIURL, Proxy: d.Proxy, AutoThread: d.AutoThread, NoThreadChannels: d.NoThreadChannels,
			Commands: gateway.Menu(), Unpaced: s.Unpaced, Log: a.log,
		}))
	}
	if k := s.Slack; k.Enabled {
		add(slack.New(slack.Options{
			BotToken: k.BotToken, AppToken: k.AppToken, APIURL: k.APIURL, ReplyInThread: k.ReplyInThread,
			Commands: gateway.Menu(), Unpaced: s.Unpaced, Log: a.log,
		}))
	}
	if w := s.WhatsApp; w.Enabled {
		add(whatsapp.New(whatsapp.Options{Dir: a.whatsAppDir(), SelfChat: w.SelfChat, ReplyPrefix: w.ReplyPrefix, Unpaced: s.Unpaced, Log: a.log}), nil)
	}
	if s.Email.Enabled {
		add(a.emailAdapter(db), nil)
	}
	return all, errors.Join(errs...)
}

func homeVariable(platform string) string { return strings.ToUpper(platform) + "_HOME_CHANNEL" }

func (a admin) checkPlatform(name string) error {
	known := platformNames(a.config.Current())
	if !slices.Contains(known, name) {
		return fmt.Errorf("the first argument must be a platform: %s", strings.Join(known, ", "))
	}
	return nil
}
