package telegram

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/hermesgw/hermes/platforms"
)

const (
	changedCommand = "a shell command with bold, — or « » in it, which Telegram makes of **, -- and << >>"
	sendAsCode     = "Please check it, and set the whole command as code."
)

// readText sets m.Text to what was typed, less the bot's name, and notes if it addresses
// the bot. It is false for /command@otherbot.
func (a *Adapter) readText(ctx context.Context, m *platforms.Message, in *message) (bool, error) {
	formats := locate(m.Text, slices.Concat(in.Entities, in.CaptionEntities))
	mentions, err := a.mentions(ctx, m.Text, formats)
	if err != nil {
		return false, err
	}
	start := 0
	for _, mention := range mentions {
		m.Addressed = true
		if mention.from == 0 {
			rest := strings.TrimLeft(m.Text[mention.to:], ",:")
			start = len(m.Text) - len(strings.TrimLeftFunc(rest, unicode.IsSpace))
		}
	}
	var known bool
	if m.Text, known = asTyped(m.Text, start, formats); !known {
		m.Unreadable, m.Advice = changedCommand, sendAsCode
	}
	if strings.HasPrefix(m.Text, "/") {
		return a.readCommand(ctx, m)
	}
	return true, nil
}

// mentions finds the bot's name in text, outside code.
func (a *Adapter) mentions(ctx context.Context, text string, formats []format) ([]extent, error) {
	var found []extent
	for _, f := range formats {
		if f.Type == "text_mention" && f.User.is(a.botID) {
			found = append(found, f.extent)
		}
	}
	for _, part := range liveParts(text) {
		if text[part.from] != '@' || inCode(formats, part.from) {
			continue
		}
		ours, err := a.isOurName(ctx, text[part.from+1:part.to])
		if err != nil {
			return nil, err
		}
		if ours {
			found = append(found, part)
		}
	}
	return found, nil
}

// readCommand turns /command@ourbot into /command, and is false for /command@otherbot.
func (a *Adapter) readCommand(ctx context.Context, m *platforms.Message) (bool, error) {
	command := leadingName(m.Text[1:])
	rest := m.Text[1+len(command):]
	if command == "" || strings.HasPrefix(rest, "/") { // a path
		return true, nil
	}
	if target, ok := strings.CutPrefix(rest, "@"); ok && leadingName(target) != "" {
		username := leadingName(target)
		if ours, err := a.isOurName(ctx, username); !ours {
			return false, err
		}
		rest = target[len(username):]
	}
	m.Text, m.Addressed = "/"+a.ownName(command)+rest, true
	return true, nil
}

// isOurName asks Telegram for the bot's username the first time that it matters.
func (a *Adapter) isOurName(ctx context.Context, username string) (bool, error) {
	if a.username.Load() == nil {
		ours, err := a.askUsername(ctx, a.pollGrace)
		if ours == "" {
			return false, err
		}
		a.username.Store(&ours)
	}
	return strings.EqualFold(username, *a.username.Load()), nil
}

// leadingName is the command name or username at the start of s.
func leadingName(s string) string {
	return s[:len(s)-len(strings.TrimLeftFunc(s, isNameChar))]
}

func isNameChar(r rune) bool {
	return r == '_' || (r >= '0' && r <= '9') || (r >= 'a' && r <= 'z') || (r >= 'A' && r <= 'Z')
}
