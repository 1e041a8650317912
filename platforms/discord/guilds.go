package discord

import (
	"context"
	"time"
)

// awaitGuilds reads READY and the servers that follow it, and gives the other events that came meanwhile.
func (r *run) awaitGuilds(ctx context.Context, events <-chan event) (early []event, err error) {
	timeout := time.After(r.timing.guilds)
	for ready := false; !ready || len(r.awaited) > 0; {
		select {
		case e := <-events:
			if ready = ready || e.kind == "READY"; !r.learn(e) {
				early = append(early, e)
			}
		case <-timeout: // a server that comes later is caught up on then
			return early, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return early, nil
}

// learn takes in an event that describes the bot's surroundings, and reports false for any other.
func (r *run) learn(e event) bool {
	switch e.kind {
	case "READY":
		ready, _ := decode[struct {
			Guilds      []guild `json:"guilds"`
			Application struct {
				ID string `json:"id"`
			} `json:"application"`
		}](r, e)
		r.application = ready.Application.ID
		for _, g := range ready.Guilds {
			r.awaited[g.ID] = true
		}
	case "GUILD_CREATE":
		if g, ok := decode[guild](r, e); ok && !g.Unavailable {
			r.learnGuild(g)
		}
	case "GUILD_ROLE_CREATE":
		created, _ := decode[struct {
			Role role `json:"role"`
		}](r, e)
		r.learnRole(created.Role)
	case "CHANNEL_CREATE", "CHANNEL_UPDATE", "THREAD_CREATE", "THREAD_UPDATE":
		if c, ok := decode[channel](r, e); ok {
			r.channels.put(c.ID, c)
		}
	default:
		return false
	}
	return true
}

func (r *run) learnGuild(g guild) {
	for _, role := range g.Roles {
		r.learnRole(role)
	}
	for _, c := range append(g.Channels, g.Threads...) {
		c.GuildID = g.ID
		r.channels.put(c.ID, c)
		// What was said on a server before the bot joined it was not missed.
		if r.awaited[g.ID] && r.missed(c) {
			r.stirred = append(r.stirred, c)
		}
	}
	delete(r.awaited, g.ID)
}

func (r *run) learnRole(role role) {
	if role.Tags.BotID == r.botID {
		r.ownRoles[role.ID] = true
	}
}
