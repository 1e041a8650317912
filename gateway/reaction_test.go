package gateway

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hermesgw/hermes/platforms"
)

type reacting struct{ *scripted }

func (r reacting) React(_ context.Context, _ platforms.Chat, _ string, reaction platforms.Reaction) error {
	r.sent <- fmt.Sprint(reaction)
	return nil
}

func TestOnlyASlowTurnCostsReactions(t *testing.T) {
	for takes, want := range map[string][]string{
		"400ms": {"400ms"},
		"1s":    {fmt.Sprint(platforms.Working), "1s", fmt.Sprint(platforms.Done)},
	} {
		synctest.Test(t, func(t *testing.T) {
			chat := reacting{newScripted("chat", healthy)}
			g := serve(t, chat)
			m := platforms.Message{Key: "1", ID: "1", Chat: chat.DirectChat("ann"), From: platforms.User{ID: "ann"}, Text: takes}
			if err := g.links["chat"].Deliver(t.Context(), []platforms.Message{m}); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Minute)
			var got []string
			for len(chat.sent) > 0 {
				got = append(got, <-chat.sent)
			}
			if !slices.Equal(got, want) {
				t.Errorf("a turn of %v: got %q, want %q", takes, got, want)
			}
		})
	}
}
