package gateway

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/platforms"
)

// An incoming is a message on its way in.
type incoming struct {
	platforms.Message
	authz.Decision
	// masked says that the text held one of the operator's secrets.
	masked  bool
	hearing hearing
	// setup is Options.Setup, read for /status before the commit begins.
	setup []string
	// noteworthy marks a stranger's message whose refusal goes on record.
	noteworthy bool
}

func (in incoming) sender() string { return authz.Name(in.Chat.Platform, in.From.ID) }

// repliesTo is the id of the message that this one replies to, or in whose thread it is.
func (in incoming) repliesTo() string { return cmp.Or(in.RepliesTo, in.Chat.Thread) }

func (in incoming) conversation() string { return queue.Conversation(in.Chat, in.From) }

// typed reports that the message is only its sender's own text, so that it can be a command or an answer.
func (in incoming) typed() bool {
	return !in.Forwarded && in.Unreadable == "" && len(in.Attachments) == 0
}

// parseCommand gives a chat command's name and argument. The name is empty for ordinary
// text, which includes a path such as /etc/hosts and a row of exclamation marks.
func parseCommand(in incoming) (name, argument string) {
	text := strings.TrimSpace(in.Text)
	if !in.typed() || len(text) < 2 {
		return "", ""
	}
	if text[0] == '!' && text[1] != '!' && text[1] != '?' {
		return "run", strings.TrimSpace(text[1:])
	}
	name, isCommand := strings.CutPrefix(text, "/")
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		name, argument = name[:end], strings.TrimSpace(name[end:])
	}
	name = strings.ToLower(name)
	if !isCommand || len(name) > 64 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return "", ""
	}
	return name, argument
}

// parseYesOrNo reads a message that is nothing but yes or no.
func parseYesOrNo(in incoming) (answer approval.Outcome, ok bool) {
	yes, ok := platforms.YesOrNo(in.Text)
	answer = approval.Denied
	if yes {
		answer = approval.Once
	}
	return answer, ok && in.typed()
}
