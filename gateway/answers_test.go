package gateway

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

// After a restart or a sleep of the machine, an answer can come ahead of the timer that ends its prompt.
func TestALateTapApprovesNothingThoughNoTimerHasFired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		adapter := newScripted("chat", healthy)
		g := serve(t, adapter)
		synctest.Wait()
		chat, ann := adapter.DirectChat("ann"), platforms.User{ID: "ann"}
		r := approval.Request{Act: approval.Act{Command: "true"}, Conversation: queue.Conversation(chat, ann), Asker: ann, Timeout: time.Minute}
		r.Chat, r.Shown = chat, &platforms.Receipt{}
		if err := g.DB.Update(func(tx *store.Tx) { r = approval.Open(tx, r) }); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * time.Minute)
		tap := platforms.Message{Key: "tap", Chat: chat, From: ann, Press: &platforms.Press{Data: fmt.Sprint(r.ID, " ", r.Nonce, " ", approval.Once)}}
		if err := g.links["chat"].Deliver(t.Context(), []platforms.Message{tap}); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		err := g.DB.View(func(tx *store.Tx) { r, _ = approval.RequestOf(tx, r.Conversation) })
		if err != nil || r.Outcome != approval.TimedOut {
			t.Errorf("the request is %q; %v", r.Outcome, err)
		}
	})
}
