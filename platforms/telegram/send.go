package telegram

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const maxNote = 200 // units in the answer to a press

// Send posts one message. If the group has become a supergroup, it goes there.
func (a *Adapter) Send(ctx context.Context, to platforms.Chat, out platforms.Outgoing) (platforms.Receipt, error) {
	thread, err := threadID(to)
	if err != nil {
		return platforms.Receipt{}, err
	}
	chat := to.ID
	result, err := a.sendTo(ctx, chat, thread, out)
	if moved := refusal(err).migrateTo; moved != 0 {
		chat, out.ReplyTo = strconv.FormatInt(moved, 10), "" // the number would name another message there
		result, err = a.sendTo(ctx, chat, thread, out)
	}
	if err != nil {
		return platforms.Receipt{}, sendError(err)
	}
	var sent struct {
		ID   int64 `json:"message_id"`
		Date int64 `json:"date"`
	}
	_ = json.Unmarshal(result, &sent) // the message is posted even if its receipt cannot be read
	id := strconv.FormatInt(sent.ID, 10)
	if chat != to.ID {
		id += "@" + chat // for Edit: the number means nothing in the old chat
	}
	return platforms.Receipt{MessageID: id, Position: position(sent.ID, sent.Date)}, nil
}

func (a *Adapter) sendTo(ctx context.Context, chat string, thread int, out platforms.Outgoing) (json.RawMessage, error) {
	if out.File != nil {
		return a.upload(ctx, chat, thread, out)
	}
	return a.post(ctx, out.Text, func(ctx context.Context, b *bot.Bot, c content) {
		_, _ = b.SendMessage(ctx, &bot.SendMessageParams{
			ChatID: chat, MessageThreadID: thread, ReplyParameters: replyTo(out),
			Text: c.text, ParseMode: c.mode, Entities: c.entities,
			LinkPreviewOptions: noPreview(), ReplyMarkup: keyboard(out.Buttons),
		})
	})
}

// Edit replaces a message's text and buttons.
func (a *Adapter) Edit(ctx context.Context, in platforms.Chat, messageID string, out platforms.Outgoing) error {
	number, chat, moved := strings.Cut(messageID, "@")
	if !moved {
		chat = in.ID
	}
	id, err := strconv.Atoi(number)
	if err != nil {
		return fmt.Errorf("%w: %q is not the id of a Telegram message", platforms.ErrRejected, messageID)
	}
	_, err = a.post(ctx, out.Text, func(ctx context.Context, b *bot.Bot, c content) {
		_, _ = b.EditMessageText(ctx, &bot.EditMessageTextParams{
			ChatID: chat, MessageID: id,
			Text: c.text, ParseMode: c.mode, Entities: c.entities,
			LinkPreviewOptions: noPreview(), ReplyMarkup: keyboard(out.Buttons),
		})
	})
	if refusal(err).says("message is not modified") {
		return nil
	}
	return sendError(err)
}

// post makes a request with text as HTML, and again plain if the markup is refused.
func (a *Adapter) post(ctx context.Context, text markup.Text, request func(context.Context, *bot.Bot, content)) (json.RawMessage, error) {
	try := func(c content) (json.RawMessage, error) {
		return a.call(ctx, a.callTimeout, func(ctx context.Context, b *bot.Bot) { request(ctx, b, c) })
	}
	result, err := try(formatted(text))
	if refusal(err).badMarkup() {
		a.log.Warn("Telegram refused a message's formats; sending it plain", "error", err.Error())
		return try(plain(text))
	}
	return result, err
}

// Typing shows that a reply is on its way.
func (a *Adapter) Typing(ctx context.Context, in platforms.Chat) error {
	thread, err := threadID(in)
	if err != nil {
		return err
	}
	_, err = a.call(ctx, a.callTimeout, func(ctx context.Context, b *bot.Bot) {
		_, _ = b.SendChatAction(ctx, &bot.SendChatActionParams{
			ChatID: in.ID, MessageThreadID: thread, Action: models.ChatActionTyping,
		})
	})
	return sendError(err)
}

// React sets the bot's one reaction to a message. Telegram's set of emoji has no tick or cross.
func (a *Adapter) React(ctx context.Context, in platforms.Chat, messageID string, r platforms.Reaction) error {
	params := &bot.SetMessageReactionParams{ChatID: in.ID}
	params.MessageID, _ = strconv.Atoi(messageID) // Telegram refuses 0
	if r != platforms.NoReaction {
		emoji := [...]string{platforms.Working: "👀", platforms.Done: "👍", platforms.Failed: "👎"}[r]
		params.Reaction = []models.ReactionType{{Type: models.ReactionTypeTypeEmoji, ReactionTypeEmoji: &models.ReactionTypeEmoji{Emoji: emoji}}}
	}
	_, err := a.call(ctx, a.callTimeout, func(ctx context.Context, b *bot.Bot) { _, _ = b.SetMessageReaction(ctx, params) })
	return sendError(err)
}

// AnswerPress stops the button's spinner and shows the first 200 characters of note.
func (a *Adapter) AnswerPress(ctx context.Context, pressID, note string) error {
	_, err := a.call(ctx, a.callTimeout, func(ctx context.Context, b *bot.Bot) {
		_, _ = b.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: pressID, Text: markup.Shorten(note, maxNote)})
	})
	return sendError(err)
}

func threadID(chat platforms.Chat) (int, error) {
	if chat.Thread == "" {
		return 0, nil
	}
	id, err := strconv.Atoi(chat.Thread)
	if err != nil {
		return 0, fmt.Errorf("%w: %q is not the id of a Telegram topic", platforms.ErrRejected, chat.Thread)
	}
	return id, nil
}

func replyTo(out platforms.Outgoing) *models.ReplyParameters {
	id, err := strconv.Atoi(out.ReplyTo)
	if err != nil {
		return nil
	}
	return &models.ReplyParameters{MessageID: id, AllowSendingWithoutReply: true}
}

// noPreview keeps Telegram from fetching an address that a model wrote, which could leak data.
func noPreview() *models.LinkPreviewOptions {
	return &models.LinkPreviewOptions{IsDisabled: bot.True()}
}

func keyboard(rows [][]platforms.Button) models.ReplyMarkup {
	if len(rows) == 0 {
		return nil
	}
	keys := make([][]models.InlineKeyboardButton, len(rows))
	for i, row := range rows {
		keys[i] = make([]models.InlineKeyboardButton, len(row))
		for j, b := range row {
			keys[i][j] = models.InlineKeyboardButton{Text: b.Label, CallbackData: b.Data}
		}
	}
	return &models.InlineKeyboardMarkup{InlineKeyboard: keys}
}
