package gateway

import (
	"regexp"
	"time"
)

// Manners say what the gateway listens to on a platform, and what it shows while it works.
// They admit nobody: whoever is heard still has to be authorized.
type Manners struct {
	NoDMs, NoGroups bool
	// AllowedChannels, unless empty, are the only groups that are heard. These lists name
	// channels or threads.
	AllowedChannels, IgnoredChannels, IgnoredThreads []string

	// RequireMention limits a group to the messages that address the bot or match a pattern,
	// except in FreeChannels and, with FollowThreads, in a thread that the bot has joined.
	RequireMention  bool
	MentionPatterns []*regexp.Regexp
	FreeChannels    []string
	FollowThreads   bool
	Bots            Bots
	// Commands and GroupCommands, unless empty, are the only chat commands and skills of all
	// but owners, beside those that nobody can do without.
	Commands, GroupCommands []string

	Typing, Streaming bool
	ToolProgress      ToolProgress
	EditInterval      time.Duration
	Cursor            string
	Replies           Replies
	Reactions         bool
	// EagerProgress shows quick tool calls too.
	EagerProgress bool
}

// Bots says when other bots are heard. Any other value than these is never.
type Bots string

// The settings that let bots in.
const (
	BotsThatMention Bots = "mentions"
	AllBots         Bots = "all"
)

// Replies says which pieces of an answer are shown as a reply to the message that asked.
// Any other value than these is the first, in groups only.
type Replies string

// The settings of replies.
const (
	NoReplies  Replies = "off"
	ReplyFirst Replies = "first"
	ReplyAll   Replies = "all"
)

// ToolProgress says which tool calls are shown. Any other value than these is all, briefly.
type ToolProgress string

// The settings of tool progress.
const (
	ProgressOff     ToolProgress = "off"
	ProgressNew     ToolProgress = "new" // when the tool differs from the last
	ProgressVerbose ToolProgress = "verbose"
)
