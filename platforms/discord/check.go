package discord

import (
	"context"
	"errors"
)

const (
	// Either flag means that Message Content Intent is on. The second is for bots too small to need a review.
	messageContentFlags = 1<<18 | 1<<19
	// invitePermissions are those that docs/discord.md lists.
	invitePermissions = "309237746752"
)

// An Application is what a token belongs to.
type Application struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Flags int64  `json:"flags"`
}

// Invite is the address at which the bot is added to a server.
func (app Application) Invite() string {
	return "https://discord.com/oauth2/authorize?client_id=" + app.ID + "&scope=bot+applications.commands&permissions=" + invitePermissions
}

// Check asks Discord whose the token is, and whether the bot may read messages. It uses none of the day's connections.
func (a *Adapter) Check(ctx context.Context) (app Application, err error) {
	switch err := a.call(ctx, get("/oauth2/applications/@me"), &app); {
	case err != nil:
		return app, err
	case !isID(app.ID):
		return app, errors.New("the answer names no application; check DISCORD_API_URL and any proxy")
	case app.Flags&messageContentFlags == 0:
		return app, errors.New(fatalCloses[4014])
	}
	return app, nil
}
