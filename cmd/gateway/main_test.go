package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
)

// The tests of this package drive the built binary. What all platforms share is in platformtest.
func TestMain(m *testing.M) { hermestest.Main(m) }

// The people of a bot, and their private chats.
const (
	owner    = 100
	alice    = 101
	bob      = 102
	stranger = 666
	team     = -500 // a group

	question = "Reply yes or no"
)

// A bot is a gateway on a fake Telegram, with an owner and two members.
type bot struct {
	*hermestest.Gateway
	t        *testing.T
	telegram *telegramtest.Server
}

func newBot(t *testing.T, env ...string) *bot {
	t.Parallel()
	server := telegramtest.New(t)
	return &bot{t: t, telegram: server, Gateway: hermestest.New(t, append([]string{
		"TELEGRAM_BOT_TOKEN=" + server.Token, "TELEGRAM_API_URL=" + server.URL, "TELEGRAM_SEND_RATE=0",
		"GATEWAY_OWNERS=telegram:100", "TELEGRAM_ALLOWED_USERS=101,102",
	}, env...)...)}
}

func startBot(t *testing.T, config string, env ...string) *bot {
	b := newBot(t, env...)
	b.Append("config.yaml", config)
	b.Start()
	return b
}

func (b *bot) holding(chat int64, text string) []telegramtest.Message {
	return slices.DeleteFunc(b.telegram.Messages(chat), func(m telegramtest.Message) bool { return !strings.Contains(m.Text, text) })
}

func (b *bot) transcript(chat int64) string {
	var all []string
	for _, m := range b.telegram.Messages(chat) {
		all = append(all, m.Text)
	}
	return strings.Join(all, "\n")
}

// after does something, and gives the first new message of the chat that holds want.
func (b *bot) after(act func(), chat int64, want string) (found telegramtest.Message) {
	b.t.Helper()
	before := len(b.telegram.Messages(chat))
	act()
	defer func() {
		if found.ID == 0 {
			b.t.Logf("chat %d shows:\n%.6000s", chat, b.transcript(chat))
		}
	}()
	b.Wait("a message with "+want, func() bool {
		fresh := b.telegram.Messages(chat)[before:]
		i := slices.IndexFunc(fresh, func(m telegramtest.Message) bool { return strings.Contains(m.Text, want) })
		if i >= 0 {
			found = fresh[i]
		}
		return i >= 0
	})
	return found
}

func (b *bot) ask(user int64, text, want string) telegramtest.Message {
	b.t.Helper()
	return b.after(func() { b.telegram.Say(user, text) }, user, want)
}

func (b *bot) inTeam(user int64, text, want string) {
	b.t.Helper()
	b.after(func() { b.telegram.SayIn(team, 0, user, text) }, team, want)
}

// settle returns once all that was sent has been dealt with.
func (b *bot) settle() {
	b.t.Helper()
	b.telegram.WaitConfirmed()
	b.WaitIdle()
}

func (b *bot) expect(chat int64, text string, n int) {
	b.t.Helper()
	if got := len(b.holding(chat, text)); got != n {
		b.t.Fatalf("%d messages hold %q, want %d:\n%.6000s", got, text, n, b.transcript(chat))
	}
}

// call has the model answer the next message with these tool calls, and then go on as usual.
func (b *bot) call(calls ...llm.Call) {
	b.Model.Script(func(llmtest.Request) llmtest.Response {
		b.Model.Script(hermestest.Obey)
		return llmtest.Response{Calls: calls}
	})
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

// need gives a program's path. Without it the test is skipped, except in CI.
func need(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		skip(t, program+" is not installed")
	}
	return path
}

func skip(t *testing.T, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}
