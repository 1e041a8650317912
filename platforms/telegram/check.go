package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/go-telegram/bot"
)

// Check asks Telegram whose the token is, and gives the bot's username. It disturbs no running gateway.
func (a *Adapter) Check(ctx context.Context) (username string, err error) {
	if username, err = a.askUsername(ctx, a.callTimeout); err != nil {
		return "", runError(err)
	}
	if !isSecret(username) {
		return "", errors.New("the answer names no bot; check TELEGRAM_API_URL and any proxy")
	}
	return username, nil
}

func (a *Adapter) askUsername(ctx context.Context, timeout time.Duration) (string, error) {
	result, err := a.call(ctx, timeout, func(ctx context.Context, b *bot.Bot) { _, _ = b.GetMe(ctx) })
	var me user
	_ = json.Unmarshal(result, &me) // what cannot be read names nobody
	return me.Username, err
}
