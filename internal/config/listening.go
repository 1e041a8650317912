package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Listening says which messages of one platform get an answer, and how it is shown.
type Listening struct {
	// NoDMs and NoGroups mean that no such message may be taken, from anyone.
	NoDMs, NoGroups bool
	// RequireMention holds in groups, except in FreeChannels and, with
	// FollowThreads, in a thread where the bot already takes part.
	RequireMention, FollowThreads bool
	// A text that matches one of MentionPatterns counts as a mention.
	MentionPatterns []*regexp.Regexp
	// Unless AllowedChannels is empty, no other group is heard. No list holds "*".
	AllowedChannels, IgnoredChannels, FreeChannels, IgnoredThreads []string
	// Commands and GroupCommands, unless empty, limit the chat commands of all but owners.
	Commands, GroupCommands []string

	Bots         string // which messages of other bots are heard: "none", "mentions" or "all"
	Typing       bool
	Home         string // "chat" or "chat:thread"; empty if unset
	Streaming    bool
	ToolProgress string // "off", "new", "all" or "verbose"
	Replies      string // "off", "first" or "all"; empty if unset
	Reactions    bool
}

func (l *loader) resolveListening() {
	if !l.sessionsPerUser {
		l.warnAbout(l.byName["group_sessions_per_user"], "cannot be false: in a group, each person has a history of their own")
	}
	l.resolveWhatsAppGroups()
	for _, p := range l.platforms() {
		l.resolveChannels(p)
		l.resolveDisplay(p)
		l.resolveHome(p)
		p.Commands = l.readCommands(p, "user_allowed_commands", p.Commands)
		p.GroupCommands = l.readCommands(p, "group_user_allowed_commands", p.GroupCommands)
		p.FollowThreads = p.threads && !p.threadMention
	}
	l.slack.FollowThreads = l.slack.FollowThreads && !l.strictMention

	tg := &l.telegram
	tg.IgnoredThreads = l.readIgnored(tg, "ignored_threads", tg.IgnoredThreads, telegramUser)
	if k := l.setting(tg, "allowed_topics"); len(l.allowedTopics) > 0 || k.malformed {
		tg.NoGroups = true
		l.warnAbout(k, "is not supported, so groups are switched off; remove it, and list the other topics in TELEGRAM_IGNORED_THREADS")
	}

	l.Listening = map[string]Listening{}
	for _, p := range l.platforms() {
		l.Listening[p.name] = p.Listening
	}
}

func (l *loader) resolveChannels(p *platformDraft) {
	allowed := "allowed_" + p.chats
	isLimited := len(p.AllowedChannels) > 0 || l.setting(p, allowed).malformed
	p.AllowedChannels = l.readIDs(p, allowed, p.AllowedChannels, p.chat, "is ignored")
	if slices.Contains(p.AllowedChannels, "*") {
		p.AllowedChannels = nil
	} else if isLimited && len(p.AllowedChannels) == 0 {
		l.closeGroups(p, allowed)
	}
	p.IgnoredChannels = l.readIgnored(p, "ignored_"+p.chats, p.IgnoredChannels, p.chat)

	var everywhere bool
	p.FreeChannels = takeStar(l.readIDs(p, "free_response_"+p.chats, p.FreeChannels, p.chat, "is ignored"), &everywhere)
	p.RequireMention = p.RequireMention && !everywhere
}

// readIgnored closes all groups if it cannot tell which ones to stay out of.
func (l *loader) readIgnored(p *platformDraft, leaf string, entries []string, kind idKind) []string {
	ids := l.readIDs(p, leaf, entries, kind, "cannot be used")
	if len(ids) < len(entries) || l.setting(p, leaf).malformed {
		l.closeGroups(p, leaf)
	}
	return takeStar(ids, &p.NoGroups)
}

func (l *loader) closeGroups(p *platformDraft, leaf string) {
	p.NoGroups = true
	l.warnAbout(l.setting(p, leaf), "cannot be honoured, so groups are switched off on "+p.name+" until it is corrected")
}

func (l *loader) hasWhatsAppGroups() bool {
	return l.groupPolicy == "open" || l.groupPolicy == "allowlist"
}

// resolveWhatsAppGroups turns the group policy into the lists that the other platforms have.
func (l *loader) resolveWhatsAppGroups() {
	p := &l.whatsApp
	if l.groupPolicy != "allowlist" {
		if len(p.AllowedChannels) > 0 {
			l.warnAbout(l.byName["WHATSAPP_GROUP_ALLOWED_USERS"], "has no effect unless WHATSAPP_GROUP_POLICY is allowlist")
		}
		p.AllowedChannels, p.NoGroups = nil, !l.hasWhatsAppGroups()
		return
	}
	if p.AllowedChannels = append(p.AllowedChannels, p.GroupChats...); len(p.AllowedChannels) == 0 {
		p.NoGroups = true
		l.warnAbout(l.byName["WHATSAPP_GROUP_POLICY"], "lists no group, so none is heard; put their ids in WHATSAPP_GROUP_ALLOWED_USERS")
	}
}

func (l *loader) resolveDisplay(p *platformDraft) {
	if k := l.byName["display.platforms."+p.name+".streaming"]; k.source == "" || k.malformed {
		p.Streaming = l.streaming && l.transport != "off"
	}
	p.ToolProgress = cmp.Or(p.ToolProgress, l.toolProgress)
	if p == &l.email { // a mail cannot be edited
		p.Streaming, p.ToolProgress = false, "off"
	}
}

// resolveHome tidies an id that a person typed, and passes on any other as /sethome wrote it.
func (l *loader) resolveHome(p *platformDraft) {
	if p.Home == "" {
		return
	}
	chat, thread, _ := strings.Cut(p.Home, ":")
	if !isVariable(l.setting(p, "home_channel.chat_id").name) { // a thread belongs to the chat beside it
		thread = cmp.Or(thread, p.homeThread)
	}
	if p == &l.whatsApp && !strings.Contains(chat, "@") {
		p.Home = cmp.Or(p.user.read(chat), chat)
	} else {
		p.Home = cmp.Or(p.chat.read(chat), chat)
	}
	if thread != "" {
		p.Home += ":" + thread
	}
}

// readCommands gives a list that is set, even to nothing or to nonsense, an entry, so that it limits.
func (l *loader) readCommands(p *platformDraft, leaf string, entries []string) []string {
	if k := l.setting(p, leaf); k.source == "" && !k.malformed {
		return nil
	}
	commands := []string{"help"}
	for _, entry := range entries {
		commands = append(commands, strings.ToLower(strings.TrimPrefix(entry, "/")))
	}
	return commands
}
