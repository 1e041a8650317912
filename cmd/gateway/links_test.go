package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/types"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
	"github.com/hermesgw/hermes/platforms/discord/discordtest"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
	"github.com/hermesgw/hermes/platforms/whatsapp/whatsapptest"
)

func TestATurnFinishesWhileAnotherPlatformFlaps(t *testing.T) {
	b, discord := newBot(t), discordtest.NewServer(t)
	discord.Set(func(s *discordtest.Settings) { s.Close = 4000 })
	b.Env = append(b.Env, "DISCORD_BOT_TOKEN="+discordtest.Token(), "DISCORD_API_URL="+discord.URL)
	b.Start()
	b.telegram.Say(owner, "run: until test -e go; do sleep 0.05; done; echo went")
	b.Wait("a second connection", func() bool { return discord.Count("identify") >= 2 })
	b.after(func() { b.writeFile(filepath.Join(b.Work, "go"), "") }, owner, "result:\nwent")
	b.WaitState("discord", "degraded")
}

func TestARateLimitInMidStreamLeavesOneWholeAnswer(t *testing.T) {
	b := startBot(t, "streaming: {enabled: true, edit_interval: 0.05}\n")
	steps := make(chan string)
	b.Model.Script(func(llmtest.Request) llmtest.Response { return llmtest.Response{Steps: steps} })
	b.after(func() {
		b.telegram.Say(owner, "go on")
		steps <- "One two "
	}, owner, "▉")
	b.telegram.Intercept(telegramtest.Once("editMessageText", telegramtest.Fault{Code: 429, RetryAfter: 1}))
	steps <- "three four "
	b.Wait("the refused edit", func() bool { return len(b.telegram.Requests("editMessageText")) > 0 })
	steps <- "five"
	close(steps)
	b.telegram.WaitText(owner, "five")
	b.settle()
	if got := b.transcript(owner); got != "One two three four five" {
		t.Errorf("the chat shows %q", got)
	}
}

func TestAFileThatIsTooLargeIsToldOf(t *testing.T) {
	b := startBot(t, "")
	b.ask(alice, "run: dd of=big bs=1000000 seek=200 count=0 2>/dev/null; echo made", "made")
	contains(t, b.ask(alice, "say: MEDIA:big", "was not sent").Text, "MB that telegram takes")
	b.ask(alice, "and now", "ack and now")
	contains(t, b.lastRequest().Body, "big was not sent")
	if text := b.ask(alice, "say: MEDIA:"+b.Home+"/gateway.db", "was not sent").Text; strings.HasSuffix(text, "..") {
		t.Errorf("the refusal is %q", text)
	}
}

func TestAFileNamedOftenCountsOnceAgainstTheLimit(t *testing.T) {
	b := startBot(t, "")
	b.ask(alice, "run: echo 1 > one; echo 2 > two; echo made", "result:\nmade")
	b.Model.Script(func(llmtest.Request) llmtest.Response {
		return llmtest.Response{Text: "Both:\n" + strings.Repeat("MEDIA:one\n", 20) + "MEDIA:two"}
	})
	if text := b.ask(alice, "send them", "Both:").Text; text != "Both:" {
		t.Errorf("the answer is %q", text)
	}
}

func TestWhatsAppHasOneHistoryForAPersonAndNoWordForOthers(t *testing.T) {
	t.Parallel()
	const listed, friend, lookalike = 1, 2, 3
	server, phone := whatsapptest.New(t), whatsapptest.Phone(listed)
	g := hermestest.New(t, append(server.Env(), "WHATSAPP_ENABLED=true", "GATEWAY_PACING=off", "WHATSAPP_ALLOWED_USERS="+phone.User)...)
	server.Link(filepath.Join(g.Home, "whatsapp"))
	g.Start()
	say := func(text string, l whatsapptest.Letter) {
		l.From, l.Content = listed, whatsapptest.Text(text)
		server.Send(l)
		g.Wait(text, func() bool {
			return slices.ContainsFunc(server.Posts(listed), func(p whatsapptest.Post) bool { return p.Text == "ack "+text })
		})
		g.WaitIdle()
	}

	server.Send(whatsapptest.HistoryOffer())
	server.Say(friend, "dinner tonight?")
	server.Send(whatsapptest.Letter{
		From: lookalike, Content: whatsapptest.Text("the same digits"),
		Attrs: binary.Attrs{"from": types.NewJID(phone.User, types.HiddenUserServer), "sender_pn": nil},
	})
	laptop := phone
	laptop.Device = 3
	say("by phone", whatsapptest.Letter{Attrs: binary.Attrs{"from": phone, "sender_pn": nil}})
	say("by device", whatsapptest.Letter{Device: 3, Attrs: binary.Attrs{"from": laptop, "sender_pn": nil}})
	say("by both", whatsapptest.Letter{})
	contains(t, g.Console(), "refused a sender", "user="+phone.User+"@lid", "hides this sender's phone number")
	g.Stop()
	g.Start()
	say("by LID", whatsapptest.Letter{Attrs: binary.Attrs{"sender_pn": nil}})

	requests := g.Model.Requests()
	if len(requests) != 4 || strings.Count(requests[3].Body, "ack by ") != 3 {
		t.Errorf("%d model calls, of which the last has: %+v", len(requests), requests[len(requests)-1].Messages)
	}
	for _, chat := range []int{whatsapptest.Self, friend, lookalike} {
		if posts := server.Posts(chat); len(posts) > 0 {
			t.Errorf("chat %d was sent %+v", chat, posts)
		}
	}
}
