package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hermesgw/hermes/internal/assert"
)

func TestListeningDefaults(t *testing.T) {
	s := setup{}.load(t)
	want := Listening{Bots: "none", Typing: true, ToolProgress: "all"}
	equal(t, s.Listening["telegram"], want)
	want.RequireMention, want.FollowThreads = true, true
	equal(t, s.Listening["slack"], want)
	want.Reactions = true
	equal(t, s.Listening["discord"], want)
	want.FollowThreads, want.NoGroups, want.Reactions = false, true, false
	equal(t, s.Listening["whatsapp"], want)
	equal(t, s.EditInterval, 800*time.Millisecond)
	equal(t, s.Cursor, " ▉")
}

func TestHermesPlatformSettings(t *testing.T) {
	s := setup{yaml: `
streaming: {enabled: true, edit_interval: 2, cursor: "", buffer_threshold: 24}
display:
  tool_progress: off
  platforms: {slack: {streaming: false, tool_progress: new, show_reasoning: true}, signal: {tool_progress: off}}
discord: {free_response_channels: '1,<#2>', ignored_channels: [3], allowed_channels: '', no_thread_channels: 4, reactions: false, reply_to_mode: false}
platforms:
  slack:
    home_channel: {platform: slack, chat_id: c01, name: ops, thread_id: '17.5'}
    extra: {reply_in_thread: false, allow_bots: mentions, strict_mention: true, free_response_channels: '*'}
  discord: {home_channel: {chat_id: 5, thread_id: 6}}
telegram: {home_channel: -7, reactions: true, reply_to_mode: All, mention_patterns: ['^hey{1,2}, bot', '(?<!a)b']}
whatsapp: {reply_prefix: "Bot:\n"}
`, dotenv: "DISCORD_BOT_TOKEN=d-token\nDISCORD_HOME_CHANNEL=8\nDISCORD_HOME_CHANNEL_NAME=x\nSLACK_APP_TOKEN=xapp-1\nWHATSAPP_ENABLED=1\n" +
		"WHATSAPP_MODE=self-chat\nWHATSAPP_HOME_CHANNEL=+1 555\nGATEWAY_PACING=off\nSLACK_MENTION_PATTERNS=a{1,2}\nDISCORD_MENTION_PATTERNS=a,b"}.load(t)
	equal(t, s.Discord, Discord{Enabled: true, Token: "d-token", AutoThread: true, NoThreadChannels: []string{"4"}})
	equal(t, s.Slack, Slack{Enabled: true, AppToken: "xapp-1"})
	equal(t, s.WhatsApp, WhatsApp{Enabled: true, SelfChat: true, ReplyPrefix: "Bot:\n"})
	equal(t, fmt.Sprintf("%v %v %v %q", s.Unpaced, s.Telegram.SendRate, s.EditInterval, s.Cursor), `true 0 2s ""`)
	for name, want := range map[string]string{
		"telegram": "{false false false false [(?i)^hey{1,2}, bot] [] [] [] [] [] [] none true -7 true off all true}",
		"discord":  "{false false true true [(?i)a (?i)b] [] [3] [1 2] [] [] [] none true 8 true off off false}",
		"slack":    "{false false false false [(?i)a{1,2}] [] [] [] [] [] [] mentions true C01:17.5 false new  false}",
		"whatsapp": "{false true true false [] [] [] [] [] [] [] none true 1555 true off  false}",
	} {
		equal(t, fmt.Sprint(s.Listening[name]), want)
	}
	equal(t, len(s.Warnings), 2)
	assert.Contains(t, warnings(s), "mention_patterns entry 2", "chat_id has no effect")
	equal(t, strings.Join(s.Unsupported, ", "), "streaming.buffer_threshold, display.platforms.slack.show_reasoning, display.platforms.signal")
}

func TestSelfChatPrefix(t *testing.T) {
	equal(t, setup{yaml: "whatsapp: {mode: self-chat}"}.load(t).WhatsApp.ReplyPrefix, "*Hermes*\n")
	equal(t, setup{yaml: "whatsapp: {mode: self-chat, reply_prefix: ''}"}.load(t).WhatsApp.ReplyPrefix, "")
}

func TestLimitsOnGroups(t *testing.T) {
	const closed = "closed"
	for env, want := range map[string]string{
		"TELEGRAM_ALLOWED_CHATS=-1":        "[-1]",
		"TELEGRAM_IGNORED_THREADS=4":       "[]",
		"TELEGRAM_IGNORED_THREADS=news":    closed,
		"TELEGRAM_ALLOWED_TOPICS=4":        closed,
		"DISCORD_ALLOWED_CHANNELS=1,#a":    "[1]",
		"DISCORD_ALLOWED_CHANNELS=general": closed,
		"DISCORD_ALLOWED_CHANNELS=1,*":     "[]",
		"DISCORD_IGNORED_CHANNELS=1,#a":    closed,
		"SLACK_IGNORED_CHANNELS=*":         closed,
		"WHATSAPP_GROUP_ALLOWED_USERS=1":   closed,
		"WHATSAPP_GROUP_POLICY=opne":       closed,
		"WHATSAPP_GROUP_POLICY=open":       "[]",
		"WHATSAPP_GROUP_POLICY=allowlist":  closed,

		"WHATSAPP_GROUP_POLICY=allowlist WHATSAPP_GROUP_ALLOWED_USERS=Family":                           closed,
		"WHATSAPP_GROUP_POLICY=allowlist WHATSAPP_GROUP_ALLOWED_USERS=1 WHATSAPP_GROUP_ALLOWED_CHATS=2": "[1@g.us 2@g.us]",
	} {
		t.Run(env, func(t *testing.T) {
			platform, _, _ := strings.Cut(strings.ToLower(env), "_")
			l := setup{env: env}.load(t).Listening[platform]
			got := fmt.Sprint(l.AllowedChannels)
			if l.NoGroups {
				got = closed
			}
			equal(t, got, want)
		})
	}
	s := setup{yaml: "slack: {allowed_channels: {a: b}}\ngroup_sessions_per_user: false"}.load(t)
	equal(t, s.Listening["slack"].NoGroups, true)
	assert.Contains(t, warnings(s), "groups are switched off on slack", "group_sessions_per_user cannot be false")
}

func TestPlatformsThatCannotStart(t *testing.T) {
	const hook = "TELEGRAM_BOT_TOKEN=1:a TELEGRAM_WEBHOOK_URL=https://h/t"
	for _, env := range []string{
		hook, hook + " TELEGRAM_WEBHOOK_SECRET=a/b", "TELEGRAM_BOT_TOKEN=1:a TELEGRAM_WEBHOOK_URL=h",
		"DISCORD_BOT_TOKEN=a DISCORD_API_URL=h", "SLACK_BOT_TOKEN=a SLACK_API_URL=h",
	} {
		s := setup{env: env}.load(t)
		equal(t, s.Telegram.Enabled || s.Discord.Enabled || s.Slack.Enabled, false)
		assert.Contains(t, warnings(s), "can start")
	}
	s := setup{env: hook + " TELEGRAM_WEBHOOK_SECRET=made-up"}.load(t)
	equal(t, s.Telegram.Enabled, true)
	equal(t, s.Telegram.Webhook, Webhook{URL: "https://h/t", Secret: "made-up", Port: 8443})
	assert.Contains(t, strings.Join(s.Secrets, " "), "made-up")
}

func TestEditsThatNeedARestart(t *testing.T) {
	l := setup{dotenv: "DISCORD_BOT_TOKEN=first\n"}.open(t)
	assert.NoError(t, l.Write(Changes{"DISCORD_HOME_CHANNEL": "1"}))
	equal(t, warnings(l.Current()), "")
	assert.NoError(t, l.Write(Changes{"DISCORD_BOT_TOKEN": "second"}))
	assert.NoError(t, l.Write(Changes{"WHATSAPP_ENABLED": "true"}))
	assert.Contains(t, warnings(l.Current()), "Discord have changed; restart", "WhatsApp have changed; restart")
	assert.NoError(t, l.Write(Changes{"DISCORD_BOT_TOKEN": "first"}))
	equal(t, len(l.Current().Warnings), 1)
}

func TestTranscription(t *testing.T) {
	const openAI = "https://api.openai.com/v1"
	for s, want := range map[setup]Transcription{
		{}:                        {},
		{env: "OPENAI_API_KEY=o"}: {openAI, "o", openAIModel},
		{env: "OPENAI_API_KEY=o OPENAI_BASE_URL=http://h/v1"}:                        {"http://h/v1", "o", openAIModel},
		{env: "OPENAI_API_KEY=o OPENAI_BASE_URL=h"}:                                  {},
		{env: "OPENAI_API_KEY=o GROQ_API_KEY=g"}:                                     {groqURL, "g", groqModel},
		{env: "VOICE_TOOLS_OPENAI_KEY=v GROQ_API_KEY=g OPENAI_BASE_URL=http://h"}:    {openAI, "v", openAIModel},
		{env: "OPENAI_API_KEY=o STT_OPENAI_BASE_URL=http://h STT_OPENAI_MODEL=m"}:    {"http://h", "", "m"},
		{env: "OPENAI_API_KEY=o STT_OPENAI_BASE_URL=h"}:                              {},
		{env: "VOICE_TOOLS_OPENAI_KEY=v STT_OPENAI_BASE_URL=" + groqURL}:             {},
		{env: "OPENAI_API_KEY=o GROQ_API_KEY=g STT_OPENAI_BASE_URL=" + groqURL}:      {groqURL, "g", groqModel},
		{env: "OPENAI_API_KEY=o", yaml: "stt: {provider: groq}"}:                     {},
		{env: "OPENAI_API_KEY=o", yaml: "stt: {provider: local, local: {model: b}}"}: {},
		{env: "OPENAI_API_KEY=o", yaml: "stt: {enabled: false}"}:                     {},
		{yaml: "stt: {openai: {api_key: k, base_url: 'http://h'}}"}:                  {"http://h", "k", openAIModel},
	} {
		t.Run(s.env+s.yaml, func(t *testing.T) {
			got := s.load(t)
			equal(t, got.Transcription, want)
			equal(t, got.TranscriptionProblem != "", want == Transcription{})
		})
	}
}

func TestSetEnv(t *testing.T) {
	for before, want := range map[string]string{
		"":                            "V=1:2\n",
		"# V=0\nA=b":                  "# V=0\nA=b\nV=1:2\n",
		"A=b\r\n":                     "A=b\r\nV=1:2\r\n",
		"V=a\r\nexport V=b\r\nC=d":    "V=a\r\nexport V=1:2\r\nC=d",
		"V=\"a\nb\"\nC='x\nV=in C'\n": "V=1:2\nC='x\nV=in C'\n",
	} {
		l := setup{dotenv: before}.open(t)
		path := filepath.Join(l.home, ".env")
		if before != "" {
			assert.NoError(t, os.Chmod(path, 0o644))
		}
		assert.NoError(t, l.Write(Changes{"V": "1:2"}))
		after, err := os.ReadFile(path)
		assert.NoError(t, err)
		equal(t, string(after), want)
		info, err := os.Stat(path)
		assert.NoError(t, err)
		equal(t, info.Mode(), 0o600)
	}
	l := setup{}.open(t)
	assert.Contains(t, fmt.Sprint(l.Write(Changes{"V": "1\nHERMES_YOLO_MODE=1"})), "one line")
	assert.Contains(t, fmt.Sprint(l.Write(Changes{"A=1 B": "1"})), "capital letters")
}

func TestAssignmentsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune(`a1 #$"{}=é“:'\`))).Draw(t, "value")
		line, err := formatAssignment("V", value)
		if strings.Contains(value, "$") && strings.ContainsAny(value, `'\`) && err != nil {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		if a, _, err := parseAssignment([]string{line}); err != nil || a.value != value {
			t.Fatalf("%s reads as %q (%v)", line, a.value, err)
		}
	})
}
