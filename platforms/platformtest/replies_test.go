package platformtest_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
	"github.com/hermesgw/hermes/platforms/discord/discordtest"
	"github.com/hermesgw/hermes/platforms/platformtest"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
)

// asked is the id of the first message on a fake Telegram.
const asked = 1

func onTelegram(t *testing.T, env ...string) (*telegramtest.Server, *hermestest.Gateway) {
	t.Parallel()
	server, g := telegramtest.New(t), hermestest.New(t, env...)
	admit(g, server.Service(), 1)
	return server, g
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// stall has the model answer with what is sent to steps, until that is closed.
func stall(g *hermestest.Gateway) (steps chan string) {
	steps = make(chan string)
	g.Model.Script(func(llmtest.Request) llmtest.Response { return llmtest.Response{Steps: steps} })
	return steps
}

func TestWhichPiecesAreReplies(t *testing.T) {
	person := telegramtest.User(0)
	for name, c := range map[string]struct {
		mode    string
		chat    int64
		deleted bool
		want    []int64
	}{
		"group":   {chat: telegramtest.GroupChat, want: []int64{asked, 0}},
		"private": {chat: person, want: []int64{0, 0}},
		"deleted": {chat: telegramtest.GroupChat, deleted: true, want: []int64{0, 0}},
		"off":     {mode: "off", chat: telegramtest.GroupChat, want: []int64{0, 0}},
		"first":   {mode: "first", chat: person, want: []int64{asked, 0}},
		"all":     {mode: "all", chat: person, want: []int64{asked, asked}},
	} {
		t.Run(name, func(t *testing.T) {
			server, g := onTelegram(t, "TELEGRAM_REPLY_TO_MODE="+c.mode)
			server.SayIn(c.chat, 0, person, "say: "+strings.Repeat("word ", 1000)+"end")
			if c.deleted {
				server.Delete(asked)
			}
			g.Start()
			server.WaitText(c.chat, "end")
			var got []int64
			for _, m := range server.Messages(c.chat) {
				got = append(got, m.ReplyTo)
			}
			same(t, got, c.want)
			same(t, len(server.Requests("sendMessage")), 2)
		})
	}
}

func TestAReplyAndItsReactionOutlastAKill(t *testing.T) {
	server, g := onTelegram(t, "TELEGRAM_REACTIONS=true")
	stall(g)
	g.Start()
	server.SayIn(telegramtest.GroupChat, 0, telegramtest.User(0), "hello")
	g.Wait("the mark", func() bool { return len(server.Reactions(asked)) == 1 })
	g.Kill()
	g.Model.Script(hermestest.Obey)
	g.Start()
	same(t, server.WaitText(telegramtest.GroupChat, "ack hello").ReplyTo, asked)
	g.Wait("the outcome", func() bool { return slices.Contains(server.Reactions(asked), "👍") })
}

func TestADraftIsAReply(t *testing.T) {
	server, g := onTelegram(t)
	g.Append("config.yaml", "streaming: {enabled: true}\n")
	steps := stall(g)
	g.Start()
	server.SayIn(telegramtest.GroupChat, 0, telegramtest.User(0), "hello")
	steps <- "One two "
	same(t, server.WaitText(telegramtest.GroupChat, "▉").ReplyTo, asked)
	close(steps)
}

func TestReactionsToAFailedAndAStoppedTurn(t *testing.T) {
	for name, want := range map[string]string{"failed": "👎", "stopped": ""} {
		t.Run(name, func(t *testing.T) {
			server, g := onTelegram(t, "TELEGRAM_REACTIONS=true")
			steps := stall(g)
			g.Start()
			server.Say(telegramtest.User(0), "hello")
			g.Wait("the mark", func() bool { return len(server.Reactions(asked)) == 1 })
			if name == "stopped" {
				server.Say(telegramtest.User(0), "/stop")
			} else {
				close(steps) // an empty answer
			}
			g.Wait("the outcome", func() bool { return len(server.Reactions(asked)) == 2 })
			same(t, server.Reactions(asked), []string{"👀", want})
		})
	}
}

func TestDiscordRepliesAndReactsByDefault(t *testing.T) {
	t.Parallel()
	service, g := discordtest.NewService(t), hermestest.New(t, "DISCORD_AUTO_THREAD=false")
	server := service.(interface {
		Post(channel string, m discordtest.Message) string
		Look(message string) (repliesTo, reactions string)
	})
	admit(g, service, 1)
	steps := stall(g)
	g.Start()
	g.WaitState("discord", "connected")
	id := server.Post(discordtest.General, discordtest.Message{From: service.UserID(0), Content: "<@" + discordtest.BotID + "> hello"})
	marked := func(want string) {
		g.Wait(want, func() bool { _, got := server.Look(id); return got == want })
	}
	marked("👀")
	steps <- "done"
	close(steps)
	marked("✅")
	repliesTo, _ := server.Look(service.Shown(platformtest.Group)[0].ID)
	same(t, repliesTo, id)
	same(t, service.Pings(), 0)
}
