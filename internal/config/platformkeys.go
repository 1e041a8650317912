package config

import "strings"

// A platformDraft holds the settings that every chat platform has.
type platformDraft struct {
	PlatformAccess
	Listening

	name       string
	user, chat idKind
	chats      string // Hermes's word for groups in this platform's settings
	threads    bool   // the bot can take part in a thread

	dmBehavior          string
	admins, groupAdmins []string
	threadMention       bool
	homeThread          string
}

// chatDraft is the raw material of the chat settings.
type chatDraft struct {
	telegram, discord, slack, whatsApp, email platformDraft

	streaming               bool
	transport, toolProgress string
	sessionsPerUser         bool

	allowedTopics                       []string
	strictMention                       bool
	whatsAppMode, dmPolicy, groupPolicy string
}

func (d *chatDraft) platforms() []*platformDraft {
	return []*platformDraft{&d.telegram, &d.discord, &d.slack, &d.whatsApp, &d.email}
}

// chatTable has the keys of the chat platforms.
func (d *draft) chatTable(doc *document) []*key {
	d.telegram = platformDraft{name: "telegram", user: telegramUser, chat: telegramChat, chats: "chats"}
	d.discord = platformDraft{name: "discord", user: discordUser, chat: discordChat, chats: "channels", threads: true}
	d.slack = platformDraft{name: "slack", user: slackUser, chat: slackChat, chats: "channels", threads: true}
	d.whatsApp = platformDraft{name: "whatsapp", user: whatsAppUser, chat: whatsAppChat, chats: "chats"}
	d.email = platformDraft{name: "email", user: emailUser, chat: emailUser, chats: "chats"}
	tg, dc, sl, wa := &d.Telegram, &d.Discord, &d.Slack, &d.WhatsApp
	keys := []*key{
		{names: onPlatform("telegram", "token", "BOT_TOKEN"), field: secret(&tg.Token)},
		{names: onPlatform("telegram", "enabled"), field: boolean(&tg.Enabled), def: "true", safe: "false"},
		{names: onPlatform("telegram", "base_url", "API_URL"), field: address(&tg.APIURL), def: "https://api.telegram.org"},
		{names: onPlatform("telegram", "proxy_url", "PROXY"), field: proxy(&tg.Proxy), rare: true},
		{names: names("TELEGRAM_SEND_RATE"), field: rate(&tg.SendRate), def: "30"},
		{names: names("TELEGRAM_WEBHOOK_URL"), field: address(&tg.Webhook.URL), rare: true},
		{names: names("TELEGRAM_WEBHOOK_SECRET"), field: secret(&tg.Webhook.Secret), rare: true},
		{names: names("TELEGRAM_WEBHOOK_HOST"), field: text(&tg.Webhook.Host), rare: true},
		{names: names("TELEGRAM_WEBHOOK_PORT"), field: port(&tg.Webhook.Port), def: "8443", rare: true},
		{names: onPlatform("telegram", "group_allow_from", "GROUP_ALLOWED_USERS"), field: list(&d.telegram.GroupUsers)},
		{names: onPlatform("telegram", "ignored_threads", "IGNORED_THREADS"), field: list(&d.telegram.IgnoredThreads), rare: true},
		{names: onPlatform("telegram", "reply_to_mode", "REPLY_TO_MODE"), field: replyMode(&d.telegram.Replies), rare: true},
		{names: onPlatform("telegram", "reactions", "REACTIONS"), field: boolean(&d.telegram.Reactions), rare: true},
		{names: onPlatform("telegram", "allowed_topics", "ALLOWED_TOPICS"), field: list(&d.allowedTopics), rare: true},

		{names: onPlatform("discord", "token", "BOT_TOKEN"), field: secret(&dc.Token)},
		{names: onPlatform("discord", "enabled"), field: boolean(&dc.Enabled), def: "true", safe: "false"},
		{names: names("DISCORD_API_URL"), field: address(&dc.APIURL), rare: true},
		{names: names("DISCORD_PROXY"), field: proxy(&dc.Proxy), rare: true},
		{names: onPlatform("discord", "allowed_roles", "ALLOWED_ROLES"), field: list(&d.discord.Roles)},
		{names: onPlatform("discord", "auto_thread", "AUTO_THREAD"), field: boolean(&dc.AutoThread), def: "true"},
		{names: onPlatform("discord", "no_thread_channels", "NO_THREAD_CHANNELS"), field: list(&dc.NoThreadChannels), rare: true},
		{names: onPlatform("discord", "reply_to_mode", "REPLY_TO_MODE"), field: replyMode(&d.discord.Replies), rare: true},
		{names: onPlatform("discord", "reactions", "REACTIONS"), field: boolean(&d.discord.Reactions), def: "true", rare: true},

		{names: onPlatform("slack", "token", "BOT_TOKEN"), field: secret(&sl.BotToken)},
		{names: names("SLACK_APP_TOKEN"), field: secret(&sl.AppToken)},
		{names: onPlatform("slack", "enabled"), field: boolean(&sl.Enabled), def: "true", safe: "false"},
		{names: names("SLACK_API_URL"), field: address(&sl.APIURL), rare: true},
		{names: onPlatform("slack", "reply_in_thread"), field: boolean(&sl.ReplyInThread), def: "true"},
		{names: onPlatform("slack", "strict_mention", "STRICT_MENTION"), field: boolean(&d.strictMention), safe: "true", rare: true},
		{names: onPlatform("slack", "disable_dms", "DISABLE_DMS"), field: boolean(&d.slack.NoDMs), safe: "true", rare: true},

		{names: onPlatform("whatsapp", "enabled", "ENABLED"), field: boolean(&wa.Enabled)},
		{names: onPlatform("whatsapp", "mode", "MODE"), field: choice(&d.whatsAppMode, "bot", "self-chat"), def: "bot", safe: "self-chat"},
		{names: onPlatform("whatsapp", "reply_prefix", "REPLY_PREFIX"), field: spaced(&wa.ReplyPrefix), rare: true, blankCounts: true},
		{names: onPlatform("whatsapp", "dm_policy", "DM_POLICY"),
			field: choice(&d.dmPolicy, "allowlist", "pairing", "open", "disabled"), safe: "disabled"},
		{names: onPlatform("whatsapp", "group_policy", "GROUP_POLICY"),
			field: choice(&d.groupPolicy, "disabled", "allowlist", "open", "pairing"), def: "disabled"},

		{names: names("GATEWAY_PACING"), field: negated(&d.Unpaced), def: "on", rare: true},
		{names: names("group_sessions_per_user"), field: boolean(&d.sessionsPerUser), def: "true", rare: true},
		{names: doc.orShort("streaming", "streaming.enabled", "gateway.streaming.enabled"), field: boolean(&d.streaming)},
		{names: names("streaming.transport", "gateway.streaming.transport"), field: choice(&d.transport, "auto", "draft", "edit", "off"), def: "auto", rare: true},
		{names: names("streaming.edit_interval", "gateway.streaming.edit_interval"), field: seconds(&d.EditInterval), def: "0.8"},
		{names: names("streaming.cursor", "gateway.streaming.cursor"), field: spaced(&d.Cursor), def: " ▉", blankCounts: true},
		{names: names("display.tool_progress"), field: progress(&d.toolProgress), def: "all"},
	}
	for _, p := range d.platforms() {
		keys = append(keys, p.table(doc)...)
	}
	return append(keys, d.emailTable()...)
}

func (p *platformDraft) table(doc *document) []*key {
	on := func(leaf string, variables ...string) []string { return onPlatform(p.name, leaf, variables...) }
	both := func(leaf string) []string { return on(leaf, strings.ToUpper(leaf)) }
	mention, allowed := "true", both("allowed_"+p.chats)
	switch p.name {
	case "telegram":
		mention = "false"
	case "whatsapp": // where Hermes keeps groups, not users, under this name
		allowed = append(on("group_allow_from", "GROUP_ALLOWED_USERS"), allowed...)
	}
	home := on("home_channel.chat_id", "HOME_CHANNEL")
	if p.name == "email" {
		home = on("home_channel.chat_id", "HOME_CHANNEL", "HOME_ADDRESS")
	}
	for _, section := range on("home_channel") {
		home = doc.orShort(section, home...)
	}
	keys := []*key{
		{names: on("allow_from", "ALLOWED_USERS"), field: list(&p.Allowed)},
		{names: names(strings.ToUpper(p.name) + "_ALLOW_ALL_USERS"), field: boolean(&p.AllowAll)},
		{names: both("group_allowed_chats"), field: list(&p.GroupChats), rare: p.name != "telegram"},
		{names: on("unauthorized_dm_behavior"), field: choice(&p.dmBehavior, "pair", "ignore"), safe: "ignore"},
		{names: on("allow_admin_from"), field: list(&p.admins), rare: true},
		{names: on("user_allowed_commands"), field: list(&p.Commands), rare: true},
		{names: on("group_user_allowed_commands"), field: list(&p.GroupCommands), rare: true},

		{names: both("require_mention"), field: boolean(&p.RequireMention), def: mention, safe: "true", rare: p.name == "email"},
		{names: both("mention_patterns"), field: expressions(&p.MentionPatterns), rare: true},
		{names: allowed, field: list(&p.AllowedChannels), rare: true},
		{names: both("ignored_" + p.chats), field: list(&p.IgnoredChannels), rare: true},
		{names: both("free_response_" + p.chats), field: list(&p.FreeChannels), rare: true},
		{names: both("allow_bots"), field: choice(&p.Bots, "none", "mentions", "all"), def: "none", rare: true},
		{names: on("typing_indicator"), field: boolean(&p.Typing), def: "true", rare: true},
		{names: home, field: text(&p.Home), rare: true},
		{names: on("home_channel.thread_id"), field: text(&p.homeThread), rare: true},
		{names: names("display.platforms." + p.name + ".streaming"), field: boolean(&p.Streaming), rare: true},
		{names: names("display.platforms." + p.name + ".tool_progress"), field: progress(&p.ToolProgress), rare: true},

		// A restriction of Hermes's that is kept by taking away more; see access.go.
		{names: on("group_allow_admin_from"), field: list(&p.groupAdmins), rare: true},
	}
	if p.threads {
		keys = append(keys, &key{names: both("thread_require_mention"), field: boolean(&p.threadMention), safe: "true", rare: true})
	}
	return keys
}

// onPlatform lists the names of a platform's setting: its variable, if it has
// one, then every place where Hermes accepts it in YAML.
func onPlatform(platform, leaf string, variables ...string) []string {
	all := make([]string, 0, len(variables)+6)
	for _, v := range variables {
		all = append(all, strings.ToUpper(platform)+"_"+v)
	}
	for _, parent := range [...]string{"", "platforms.", "gateway.platforms."} {
		all = append(all, parent+platform+"."+leaf, parent+platform+".extra."+leaf)
	}
	return all
}
