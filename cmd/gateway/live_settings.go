package main

import (
	"errors"
	"time"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/gateway"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/terminal"
)

// liveSettings implements gateway.Settings.
type liveSettings struct{ config *config.Live }

func (l liveSettings) Manners(platform string) gateway.Manners {
	s := l.config.Current()
	p := s.Listening[platform]
	m := gateway.Manners{
		NoDMs: p.NoDMs, NoGroups: p.NoGroups,
		AllowedChannels: p.AllowedChannels, IgnoredChannels: p.IgnoredChannels, IgnoredThreads: p.IgnoredThreads,
		RequireMention: p.RequireMention, MentionPatterns: p.MentionPatterns, FreeChannels: p.FreeChannels,
		FollowThreads: p.FollowThreads, Bots: gateway.Bots(p.Bots), Commands: p.Commands, GroupCommands: p.GroupCommands,
		Typing: p.Typing, Streaming: p.Streaming, ToolProgress: gateway.ToolProgress(p.ToolProgress),
		EditInterval: s.EditInterval, Cursor: s.Cursor, Replies: gateway.Replies(p.Replies), Reactions: p.Reactions,
	}
	if platform == terminal.Name { // it has no rate limit, and a cursor of its own
		m.Typing, m.Streaming, m.EagerProgress, m.EditInterval, m.Cursor = true, true, true, 50*time.Millisecond, ""
	}
	return m
}

func (l liveSettings) Home(platform string) string {
	return l.config.Current().Listening[platform].Home
}

func (l liveSettings) SetHome(chat platforms.Chat) error {
	if chat.Platform == terminal.Name {
		return errors.New("the terminal cannot be a home; send /sethome in a chat on a platform")
	}
	return l.config.Write(config.Changes{homeVariable(chat.Platform): gateway.Address(chat)})
}

// confirmation gives the setting that makes a chat command ask first, and its value.
func (l liveSettings) confirmation(command string) (key string, on bool) {
	approvals := l.config.Current().Approvals
	if command == "reload-mcp" {
		return config.ConfirmMCPReloadKey, approvals.ConfirmMCPReload
	}
	return config.ConfirmSlashKey, approvals.ConfirmSlash
}

func (l liveSettings) Confirms(command string) bool {
	_, on := l.confirmation(command)
	return on
}

func (l liveSettings) StopConfirming(command string) error {
	key, _ := l.confirmation(command)
	return l.config.Write(config.Changes{key: "false"})
}

func (l liveSettings) ConfirmTimeout() time.Duration { return l.config.Current().Approvals.Timeout }

func (l liveSettings) Always() approval.Session {
	s := l.config.Current()
	return approval.Session{Allowlist: s.Approvals.Allowlist, Outside: s.Terminal.Sandbox.Outside}
}

// Withdraw takes back an answer "always".
func (l liveSettings) Withdraw(grant approval.Grant) error {
	if grant.Outside {
		return l.config.Remove(config.OutsideKey, grant.Entry)
	}
	return l.config.Remove(config.AllowlistKey, grant.Entry)
}

func (l liveSettings) Retention() int { return l.config.Current().Sessions.KeepDays() }
