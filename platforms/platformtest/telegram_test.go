package platformtest_test

import (
	"slices"
	"testing"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/platforms/platformtest"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
)

func TestTelegram(t *testing.T) { platformtest.Run(t, telegramtest.NewService) }

// A server carries out a request that it has read, even if its sender has died since, and a
// gateway is back within milliseconds.
func TestALateRequestOfAKilledGatewayFollowsItsRepeat(t *testing.T) {
	server, g := telegramtest.New(t), hermestest.New(t)
	s, late := server.Service(), make(chan struct{})
	admit(g, s, 1)
	server.Intercept(func(r telegramtest.Request) telegramtest.Fault {
		if r.Params.Get("text") == "ack hello" {
			select {
			case <-late:
			case <-t.Context().Done():
			}
		}
		return telegramtest.Fault{}
	})
	g.Start()
	s.Say(0, "hello")
	g.Wait("the request", func() bool { return len(server.Requests("sendMessage")) == 1 })
	g.Kill()
	g.Start()
	g.Wait("the repeat", func() bool { return len(s.Shown(0)) == 1 })
	close(late)
	g.Wait("the original", func() bool { return len(s.Shown(0)) == 2 })

	shown := s.Shown(0)
	if got := distinct(s.Name(), shown); shown[1].Text != "ack hello" || !slices.Equal(got, []string{"ack hello"}) {
		t.Errorf("%+v reads as %q", shown, got)
	}
	shown[1].Connection = shown[0].Connection
	if len(distinct(s.Name(), shown)) != 2 {
		t.Error("an unlabelled copy from the gateway that sent the repeat is excused")
	}
}
