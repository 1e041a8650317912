package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
)

func TestReplyWords(t *testing.T) {
	b := startBot(t, "")
	for _, word := range []string{"yes", "Y", "approve", " OK ", "go!", "/approve"} {
		b.ask(alice, "run: rm -rf build; echo gone", question)
		b.ask(alice, word, "result:\ngone")
	}
	for _, word := range []string{"no", "N", "deny", "Cancel.", "/deny"} {
		b.ask(alice, "run: rm -rf build; echo gone", question)
		b.ask(alice, word, "result:\nDENIED")
	}
}

func TestOnlyAPlainAnswerCounts(t *testing.T) {
	b := startBot(t, "")
	prompt := b.ask(alice, "run: rm -rf build", question)
	contains(t, b.ask(alice, "yes, but check first", "not an answer").Text, "/approve 1 or /deny 1") // these work where a bare word is in doubt
	b.ask(alice, "/approve please", "answered nothing")
	b.ask(alice, "/approve always", "Only an owner")
	b.ask(owner, "yes", "ack yes") // another chat
	b.ask(owner, "/approve 1", "never existed")
	b.after(func() {
		b.telegram.Raw("message", `{"message_id":9000,"date":9000000000,"chat":{"id":101,"type":"private"},"from":{"id":101,"first_name":"A"},`+
			`"text":"yes","forward_origin":{"type":"hidden_user","date":1,"sender_user_name":"B"}}`)
	}, alice, "not an answer")
	contains(t, b.telegram.WaitAnswer(b.telegram.PressData(alice, prompt, "1 FORGEDNONCE once")), "did nothing")
	b.expect(alice, "result:", 0)

	b.ask(alice, "/stop", "Stopped")
	contains(t, b.telegram.WaitAnswer(b.telegram.Press(alice, prompt, "Approve once")), "expired")
	b.settle()
	b.expect(alice, "ack yes, but check first", 1)
	b.expect(alice, "result:", 0)
	if b.Model.Asked("no result was recorded") > 0 || strings.Contains(b.Model.Requests()[len(b.Model.Requests())-1].Body, "no result was recorded") {
		t.Error("the stopped turn left a call without a result")
	}
}

func TestWithTwoPromptsItAsksWhich(t *testing.T) {
	b := startBot(t, "")
	say := func(user int64, text, want string) {
		t.Helper()
		b.after(func() { b.telegram.SayIn(team, 0, user, text) }, team, want)
	}
	say(alice, "run: rm -rf a; echo first", question)
	say(bob, "run: rm -rf b; echo second", question)
	say(owner, "yes", "Which request")
	say(owner, "/approve 2", "result:\nsecond")
	say(alice, "yes", "result:\nfirst")
}

func TestThreeWaysToEndWithoutRunning(t *testing.T) {
	b := startBot(t, "approvals:\n  timeout: 1\n")
	prompt := b.ask(alice, "run: rm -rf build", question)
	b.telegram.WaitText(alice, "result:\nTIMED OUT")
	b.expect(alice, "timed out with no answer", 2) // the card, and a message that notifies
	contains(t, b.telegram.WaitAnswer(b.telegram.Press(alice, prompt, "Approve once")), "expired")

	b.telegram.Intercept(telegramtest.Once("sendMessage", telegramtest.Fault{Code: 403, Description: "Forbidden: bot was blocked by the user"}))
	b.ask(bob, "run: rm -rf build", "result:\nUNDELIVERABLE")
	b.expect(bob, "could not be delivered. It was not run", 1)
	contains(t, b.ask(owner, "/status", "Undelivered: 1 message").Text, "blocked")
	contains(t, b.Console(), `outcome="timed out"`, "outcome=undeliverable")

	b.Run("config", "set", "approvals.timeout", "300")
	b.ask(owner, "run: rm -rf build", question)
	b.ask(owner, "no", "result:\nDENIED")
	contains(t, b.Run("audit", "--kind", "approval"), "telegram:101  timed out", "telegram:102  undeliverable", "telegram:100  denied")
}

func TestScopes(t *testing.T) {
	b := startBot(t, "# my notes\napprovals:\n  mode: manual # for now\n")
	contains(t, b.ask(owner, "run: rm -rf build/", question).Text, "this exact command in this folder")
	b.ask(owner, "/approve session", "result:")
	b.ask(owner, "run: rm -rf build/", "result:")
	b.ask(alice, "run: rm -rf build/", question) // another conversation
	b.ask(alice, "no", "result:")
	b.ask(owner, "/new", question)
	b.ask(owner, "yes", "new conversation")

	prompt := b.ask(owner, "run: rm -rf build/", question)
	b.after(func() { b.telegram.Press(owner, prompt, "Always") }, owner, "result:")
	saved, err := os.ReadFile(filepath.Join(b.Home, "config.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	contains(t, string(saved), "# my notes", "# for now", "command_allowlist", "rm -rf build/")
	b.ask(owner, "run: rm -rf build/", "result:")
	b.ask(alice, "run: rm -rf build/", question) // another folder
	b.ask(owner, "run: rm -rf src/", question)
}

func TestPolicyIsCheckedAgainAtTheAnswer(t *testing.T) {
	b := startBot(t, "")
	b.ask(owner, "run: rm -rf build; echo ran > runs", question)
	b.Append("config.yaml", "approvals:\n  deny: ['rm -rf b*']\n")
	b.ask(owner, "yes", "BLOCKED: approvals.deny")

	// A change of folder makes it another command, which needs its own answer.
	b.ask(owner, "run: rm -rf other; echo ran > runs", question)
	elsewhere := t.TempDir()
	b.Append(".env", "TERMINAL_CWD="+elsewhere+"\n")
	contains(t, b.ask(owner, "yes", question).Text, filepath.Base(elsewhere))
	if b.WorkFile("runs") != "" {
		t.Error("a command ran")
	}
}

func TestThePromptShowsHiddenCharacters(t *testing.T) {
	b := startBot(t, "")
	b.call(hermestest.Shell("rm -rf build \u202e\x1b[2K"))
	contains(t, b.ask(owner, "go on", question).Text, "<U+202E>", "<U+001B>", "hidden characters")
}

func TestYOLOIsForOneConversation(t *testing.T) {
	b := startBot(t, "approvals:\n  deny: ['git push*']\n")
	b.ask(alice, "/yolo", "may not")
	b.ask(owner, "/yolo", "YOLO mode ON")
	b.ask(owner, "/status", "source: /yolo")
	b.ask(owner, "run: rm -rf build; echo gone", "result:\ngone")
	b.ask(owner, "run: git push", "BLOCKED")
	b.ask(owner, "run: echo 'unclosed", "malformed executable payload")
	b.ask(alice, "run: rm -rf build", question)
	b.ask(owner, "/yolo", "YOLO mode OFF")
	b.ask(owner, "run: rm -rf build", question)
}

func TestSmartReview(t *testing.T) {
	b := startBot(t, "approvals:\n  ask: ['bash -c *deploy*']\n")
	b.Model.Script(func(r llmtest.Request) llmtest.Response {
		if strings.Contains(r.System, "ESCALATE") {
			return llmtest.Response{Text: "APPROVE"}
		}
		return hermestest.Obey(r)
	})
	b.ask(owner, "run: bash -c 'echo reviewed'", "result:\nreviewed")
	for _, command := range []string{"rm -rf build", "bash -c 'echo deploy'"} {
		b.ask(owner, "run: "+command, question)
		b.ask(owner, "no", "result:")
	}
	if n := b.Model.Asked("=== BEGIN"); n != 1 {
		t.Errorf("%d commands were reviewed, want 1", n)
	}
}

func TestUnderAServiceManagerNothingStopsTheGateway(t *testing.T) {
	b := newBot(t, "INVOCATION_ID=0123abcd")
	b.Start("--yolo")
	b.ask(owner, "/status", "the --yolo flag")
	// Were the guard to fail, this would still do nothing: there is no such command.
	b.ask(owner, "!./hermes gateway restart", "BLOCKED")
}

func TestAWordAnswersOnlyWhatItIsAbout(t *testing.T) {
	b := startBot(t, "", "TELEGRAM_REQUIRE_MENTION=true")
	say := func(user int64, text, want string) telegramtest.Message {
		t.Helper()
		return b.after(func() { b.telegram.SayIn(team, 0, user, "@"+telegramtest.Username+" "+text) }, team, want)
	}
	other := say(bob, "say: Lunch request #2: pizza?", "pizza")
	old := say(alice, "run: rm -rf a", question)
	say(alice, "no", "result:")
	current := say(alice, "run: rm -rf b; echo gone", question)

	b.telegram.SayIn(team, 0, owner, "ok") // to someone else in the group
	say(owner, "yes", "Which request")
	b.after(func() { b.telegram.Reply(owner, other, "yes") }, team, "ack [In reply to")
	b.after(func() { b.telegram.Reply(alice, old, "yes") }, team, "not an answer")
	b.expect(team, "result:\ngone", 0)
	b.after(func() { b.telegram.Reply(owner, current, "yes") }, team, "result:\ngone")
}

func TestSwitchingYOLOOffHoldsWithinATurn(t *testing.T) {
	b := startBot(t, "")
	b.ask(owner, "/yolo", "ON")
	proceed := make(chan struct{})
	b.Model.Script(func(r llmtest.Request) llmtest.Response {
		<-proceed
		return hermestest.Obey(r)
	})
	b.telegram.Say(owner, "run: rm -rf build")
	b.Wait("the model call", func() bool { return b.Model.Asked("rm -rf") == 1 })
	b.ask(owner, "/yolo", "OFF")
	b.after(func() { close(proceed) }, owner, question)
}

func TestOneTapAdmitsAndARevocationStopsTheirWork(t *testing.T) {
	b := startBot(t, "")
	card := b.after(func() { b.telegram.Say(stranger, "hello") }, owner, "asks for access")
	b.expect(alice, "", 0)
	contains(t, b.telegram.WaitAnswer(b.telegram.Press(alice, card, "Admit")), "may not")
	contains(t, b.telegram.WaitAnswer(b.telegram.Press(owner, card, "Admit")), "as a member")
	contains(t, b.telegram.WaitAnswer(b.telegram.Press(owner, card, "Admit")), "No such request")
	b.ask(stranger, "/whoami", "Role: member")

	b.telegram.Say(stranger, "run: sleep 60")
	b.Wait("the command", func() bool { return b.telegram.Typing(stranger) > 0 })
	b.after(func() { b.Run("pairing", "revoke", "telegram", "666") }, stranger, "A command was interrupted")
}
