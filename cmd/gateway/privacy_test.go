package main

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
)

func TestOnePersonsDataNeverReachesAnother(t *testing.T) {
	b := startBot(t, "", "TELEGRAM_ALLOW_ALL_USERS=true")
	result := b.ask(alice, "run: echo alices-marker | tee note > $TMPDIR/note; echo $PWD/note $TMPDIR/note", "result:")
	paths := strings.Fields(result.Text)[1:]
	b.use(alice, "memory", `{"action": "add", "target": "user", "content": "Likes alices-marker"}`, "result:")
	b.ask(alice, "/cron add every 1h say: alices-marker", "is created")
	b.startProcess(alice, `{"command": "sleep 600; : alices-marker", "background": true}`)
	contains(t, b.lastRequest().System, "Likes alices-marker")
	b.ask(alice, "/title alices-marker", "is now")
	asked := len(b.Model.Requests())

	for _, user := range []int64{bob, owner} {
		b.ask(user, "run: cat "+strings.Join(paths, " ")+"; ps ax", "result:")
		b.call(llm.Call{Name: "read_file", Arguments: `{"path": "` + paths[0] + `"}`}, llm.Call{Name: "search_files", Arguments: `{"pattern": "alices-", "path": "` + b.Home + `"}`})
		b.ask(user, "go on", "result:")
		b.use(user, "cronjob_manage", `{"action": "list"}`, "result:")
		b.use(user, "process_manage", `{"action": "list"}`, "no background")
		b.ask(user, "/resume", "no titled conversations")
		b.ask(user, "/memory", "I remember nothing")
		b.expect(user, "alices-marker", 0)
	}
	b.after(func() { b.telegram.SayIn(team, 0, alice, "run: cat note "+paths[0]) }, team, "result:")
	for _, r := range b.Model.Requests()[asked:] {
		if strings.Contains(r.Body, "alices-marker") {
			t.Fatalf("the marker reached another conversation: %s", r.Body)
		}
	}

	b.call(hermestest.Shell("echo ran"))
	b.ask(stranger, "go on", "a guest cannot use the shell")
	if slices.Contains(b.lastRequest().Tools, "terminal") || slices.Contains(b.lastRequest().Tools, "read_file") {
		t.Error("a guest's request offers the shell or files")
	}
	b.ask(stranger, "/whoami", "TELEGRAM_ALLOWED_USERS")
	b.ask(stranger, "!id", "A guest may not")
	b.ask(alice, "!id", "A member may not")
}

func TestSecretsStayOutOfEverything(t *testing.T) {
	const secret = "zq8-no-known-prefix-71"
	b := newBot(t)
	b.Append(".env", "MY_SERVICE_TOKEN="+secret+"\n")
	b.Append("config.yaml", "terminal:\n  env_passthrough: [MY_SERVICE_TOKEN, OPENAI_API_KEY]\n")
	b.Start()
	b.ask(owner, `run: printf %s "${MY_SERVICE_TOKEN:0:9}"; sleep 0.1; echo "${MY_SERVICE_TOKEN:9} key=${#OPENAI_API_KEY}"`, "result:\n[REDACTED] key=0")
	b.ask(owner, "my private words, and "+secret, "ack my private words, and [REDACTED]")
	b.ask(owner, "!echo "+secret, "neither stored nor run")
	b.ask(owner, `!echo "$MY_SERVICE_TOKEN"`, "[REDACTED]")

	seen := []string{b.transcript(owner), b.Console(), b.Run("config", "show"), b.Run("status", "--json")}
	diagnosis, _ := b.Try("", "doctor", "--offline", "--json")
	seen = append(seen, diagnosis, b.Run("audit", "--json"), b.Run("logs"))
	for _, r := range b.Model.Requests() {
		seen = append(seen, r.Body)
	}
	if strings.Contains(strings.Join(seen, ""), secret) || b.Stored(secret) || b.Stored(b.telegram.Token) {
		t.Error("a secret got out")
	}
	if strings.Contains(b.Console(), "private words") {
		t.Error("the log holds message text")
	}
}

func TestNoDraftShowsTheStartOfASecret(t *testing.T) {
	b := newBot(t)
	b.Append(".env", "MY_SERVICE_TOKEN=zq8-no-known-prefix-71\n")
	b.Append("config.yaml", "streaming: {enabled: true, edit_interval: 0.05}\n")
	b.Start()
	steps := make(chan string)
	b.Model.Script(func(llmtest.Request) llmtest.Response { return llmtest.Response{Steps: steps} })
	b.after(func() {
		b.telegram.Say(owner, "go on")
		steps <- "It is zq8-no-kn"
	}, owner, "▉")
	steps <- "own-prefix-71 and "
	b.telegram.WaitText(owner, " and ")
	close(steps)
	b.settle()
	for _, r := range append(b.telegram.Requests("sendMessage"), b.telegram.Requests("editMessageText")...) {
		if text := r.Params.Get("text"); strings.Contains(text, "zq8") {
			t.Errorf("the chat was sent %q", text)
		}
	}
	b.expect(owner, "It is [REDACTED] and", 1)
}

func TestBotsAreIgnoredAndCannotLoop(t *testing.T) {
	b := startBot(t, "", "TELEGRAM_REQUIRE_MENTION=true")
	id := 9000
	fromBot := func(text string) {
		id++
		b.telegram.Raw("message", `{"message_id":`+strconv.Itoa(id)+`,"date":1,"chat":{"id":-500,"type":"supergroup"},"from":{"id":7,"is_bot":true},"text":"@hermes_test_bot `+text+`"}`)
	}
	fromBot("ignored")
	b.telegram.SayIn(team, 0, alice, "chatter")
	b.telegram.SayIn(team, 0, alice, "/new@otherbot")
	b.settle()
	b.expect(team, "", 0)

	b.Append(".env", "TELEGRAM_ALLOW_BOTS=mentions\n")
	fromBot("in a group that nobody here uses")
	b.after(func() { b.telegram.SayIn(team, 0, alice, "/whoami") }, team, "Role")
	b.Append(".env", "TELEGRAM_ALLOW_BOTS=none\nTELEGRAM_FREE_RESPONSE_CHATS=-500\n")
	fromBot("where no mention is needed")
	b.settle()
	if n := len(b.Model.Requests()); n > 0 {
		t.Fatalf("%d model calls", n)
	}

	b.Append(".env", "TELEGRAM_ALLOW_BOTS=mentions\nTELEGRAM_FREE_RESPONSE_CHATS=\n")
	for range 10 {
		fromBot("loop")
	}
	b.settle()
	b.expect(team, "ack loop", 4)
	b.telegram.SayIn(team, 0, alice, "a person speaks, though not to the bot")
	b.after(func() { fromBot("again") }, team, "ack again")
}
