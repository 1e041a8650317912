package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
)

const (
	secondOwner = 99

	ownersApprove = "approvals: {mode: manual, approvers: owners}\n"
	twoOwners     = "GATEWAY_OWNERS=telegram:100,telegram:99"
)

// askOwners has alice ask for a command, and gives the copy that the owner gets.
func (b *bot) askOwners(command string) telegramtest.Message {
	b.t.Helper()
	card := b.after(func() { b.ask(alice, "run: "+command, "I have asked the owners") }, owner, question)
	b.WaitIdle()
	return card
}

func TestTheFirstOwnerToAnswerDecides(t *testing.T) {
	b := startBot(t, ownersApprove, twoOwners)
	card := b.askOwners("mkdir d && rm -r d && echo gone")
	contains(t, card.Text, "asked by User 101 (101) on telegram", "rm -r d")
	other := b.telegram.WaitText(secondOwner, question)

	b.ask(alice, "yes", "Only an owner")
	b.ask(bob, "/approve 1", "never existed")
	b.after(func() { b.telegram.Press(secondOwner, other, "Approve once") }, alice, "result:\ngone")
	contains(t, b.telegram.WaitAnswer(b.telegram.Press(owner, card, "Deny")), "already answered")
	b.settle()
	for _, chat := range []int64{alice, owner, secondOwner} {
		shown := b.holding(chat, "rm -r d")
		if len(shown) != 1 || len(shown[0].Buttons) > 0 || !strings.Contains(shown[0].Text, "approved once by User 99") {
			t.Errorf("chat %d shows %+v", chat, shown)
		}
	}

	// An owner's own prompts stay with them.
	b.ask(owner, "run: mkdir e && rm -r e", question)
	b.settle()
	b.expect(secondOwner, "rm -r e", 0)
}

func TestAYesDoesNotLandOnThePromptThatTookItsPlace(t *testing.T) {
	b := startBot(t, ownersApprove)
	b.askOwners("rm -r harmless")
	b.ask(alice, "/stop", "Stopped")
	card := b.askOwners("mkdir d && rm -r d && echo swapped")
	b.ask(owner, "yes", "Which request do you mean")
	contains(t, b.ask(owner, "/approve", "Which request do you mean").Text, "could be meant for another question")
	b.expect(alice, "result:", 0)
	b.after(func() { b.telegram.Reply(owner, card, "yes") }, alice, "result:\nswapped")
}

func TestAMemberLeavesTheSandboxOnlyByAnOwnersAnswerEachTime(t *testing.T) {
	b := startBot(t, "")
	b.Append("../work/private", "the owner's file")
	unconfined := llm.Call{Name: "terminal", Arguments: fmt.Sprintf(`{"command": "cat %s/private", "unconfined": true}`, b.Work)}
	b.call(unconfined)
	contains(t, b.askOwners("").Text, "outside the sandbox", "not an owner")
	b.ask(owner, "/approve session", "once only")
	b.after(func() { b.telegram.Say(owner, "yes") }, alice, "the owner's file")

	b.call(unconfined)
	b.askOwners("")
	b.after(func() { b.telegram.Say(owner, "no") }, alice, "DENIED")
}

func TestAPromptThatReachesNoOwnerIsUndeliverable(t *testing.T) {
	b := startBot(t, ownersApprove, "GATEWAY_OWNERS=discord:5")
	b.ask(alice, "run: rm -r d", "UNDELIVERABLE")
}

func TestUsersListsPromotesAndRevokes(t *testing.T) {
	b := startBot(t, "")
	card := b.after(func() { b.telegram.Say(stranger, "hello") }, owner, "asks for access")
	b.settle()
	contains(t, b.ask(owner, "/users", "telegram:101").Text, "telegram:100: owner", "telegram:101: member", "0 of 2000000 tokens", "Waiting: User 666")
	b.ask(alice, "/users", "may not use /users")
	b.after(func() { b.telegram.Reply(owner, card, "yes") }, stranger, "You have been approved")

	b.ask(owner, "/users promote telegram:667", "neither paired nor on an allowlist")
	b.after(func() { b.telegram.Say(owner, "/users Promote Telegram 666") }, stranger, "role is now: owner")
	b.ask(stranger, "!echo direct", "direct")
	b.ask(stranger, "/users demote telegram:100", "still an owner, by GATEWAY_OWNERS")
	b.ask(stranger, "/users revoke telegram:666", "lock you out")
	b.ask(owner, "/users demote telegram:666", "now a member")
	b.ask(stranger, "!echo again", "may not")

	b.ask(stranger, "run: rm -r d", question)
	b.after(func() { b.ask(owner, "/users revoke telegram:666", "Revoked") }, stranger, "Stopped")
	b.ask(owner, "/users revoke telegram:101", "TELEGRAM_ALLOWED_USERS still admits them")
	b.telegram.Say(stranger, "say: still here")
	b.settle()
	b.expect(stranger, "still here", 0)
}

func TestApprovalsListsAndWithdrawsGrants(t *testing.T) {
	b := startBot(t, "approvals: {mode: manual}\ncommand_allowlist:\n  # kept\n  - git push *\n")
	for user, answer := range map[int64]string{owner: "/approve always", alice: "/approve session"} {
		b.ask(user, fmt.Sprintf("run: rm -rf dir%d", user), question)
		b.ask(user, answer, "result:")
	}
	b.ask(bob, "/approvals", "no standing approvals")
	if own := b.ask(alice, "/approvals", "Standing").Text; strings.Contains(own, "dir100") || !strings.Contains(own, ": rm -rf dir101 (this session)") {
		t.Errorf("a member sees:\n%s", own)
	}
	list := b.ask(owner, "/approvals", "Standing").Text
	contains(t, list, "git push * (always)", "rm -rf dir100 (always)", "rm -rf dir101 (the session of telegram/101/)")
	withdraw := func(line int) string {
		return "/approvals withdraw " + strings.Fields(strings.Split(list, "\n")[line])[0]
	}
	b.ask(owner, "/approvals withdraw 1", "changed nothing")

	// It does not wait behind a turn.
	b.ask(owner, "run: rm -rf other", question)
	contains(t, b.ask(owner, withdraw(2), "Withdrawn").Text, "rm -rf dir100")
	b.ask(owner, withdraw(2), "changed nothing")
	contains(t, b.ask(owner, withdraw(3), "Withdrawn").Text, "rm -rf dir101")
	b.ask(alice, "run: rm -rf dir101", question)
	b.ask(owner, "no", "DENIED")
	b.ask(owner, "run: rm -rf dir100", question)
	if saved, _ := os.ReadFile(filepath.Join(b.Home, "config.yaml")); string(saved) != "approvals: {mode: manual}\ncommand_allowlist:\n  # kept\n  - git push *\n" {
		t.Errorf("config.yaml is now:\n%s", saved)
	}
}

func TestADailyBudgetStopsALoopAndSurvivesARestart(t *testing.T) {
	b := startBot(t, "budgets:\n  users:\n    telegram:102: {daily_tokens: 10_000}\n")
	b.Model.Script(func(llmtest.Request) llmtest.Response {
		return llmtest.Response{Calls: []llm.Call{hermestest.Shell("true")}, Usage: llm.Usage{Input: 2900, Output: 100}}
	})
	b.ask(bob, "loop", "daily budget of 10000 tokens")
	if n := len(b.Model.Requests()); n != 4 {
		t.Errorf("the model was called %d times, want 4", n)
	}
	b.Model.Script(hermestest.Obey)
	b.Kill()
	b.Start()
	b.ask(bob, "/new", "request #")
	b.ask(bob, "yes", "new conversation")
	b.ask(bob, "hello", "daily budget of 10000 tokens")
	b.ask(bob, "/usage", "12000 of 10000 tokens")
	b.ask(owner, "hello", "ack hello")
	b.ask(alice, "hello", "ack hello")
	if n := b.Model.Asked("hello"); n != 2 {
		t.Errorf("%d people reached the model, want 2", n)
	}
}

func TestTheMessageRateHoldsAcrossARestart(t *testing.T) {
	b := startBot(t, "budgets: {member: {messages_per_minute: 2}}\n")
	b.ask(alice, "one", "ack one")
	b.ask(alice, "two", "ack two")
	b.Stop()
	b.Start()
	b.ask(alice, "three", "more than 2 messages in a minute")
	b.telegram.Say(alice, "four")
	b.ask(alice, "/whoami", "member")
	b.ask(bob, "five", "ack five")
	b.settle()
	b.expect(alice, "ack", 2)
	b.expect(alice, "in a minute", 1)
}

func TestRestartHappensOnceAndLosesNothing(t *testing.T) {
	b := startBot(t, "approvals: {mode: manual}\n")
	b.ask(alice, "/restart", "may not")
	b.ask(alice, "run: mkdir d && rm -r d && echo after", question)
	var update int
	b.after(func() { update = b.telegram.Say(owner, "/restart") }, owner, "has restarted")
	b.telegram.Redeliver(update)
	b.ask(alice, "yes", "result:\nafter")
	b.settle()
	if n := strings.Count(b.Console(), "gateway started"); n != 2 {
		t.Errorf("the gateway started %d times, want 2", n)
	}

	b.Append("config.yaml", "approvals: [")
	b.Wait("the edit to be noticed", func() bool { return len(b.holding(owner, "are broken")) > 0 })
	b.ask(owner, "/restart", "I have not restarted")
}

func TestRestartIsRefusedIfANewPortIsTaken(t *testing.T) {
	b := startBot(t, "")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	b.Append(".env", "GATEWAY_MONITOR_ADDRESS="+taken.Addr().String()+"\n")
	b.ask(owner, "/restart", "address already in use")
}

func TestAWrongAPIKeyIsOnTheTrail(t *testing.T) {
	port := unusedPort(t)
	b := startBot(t, "", "API_SERVER_ENABLED=true", "API_SERVER_KEY="+apiKey, "API_SERVER_PORT="+port)
	response, err := http.Get("http://127.0.0.1:" + port + "/v1/models")
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	b.Wait("the refusal to go on record", func() bool { return strings.Contains(b.Run("audit"), "wrong key or signature: 1") })
}

func TestAChatWithoutFileToolsSendsNoFiles(t *testing.T) {
	b := startBot(t, "platform_toolsets: {telegram: [web]}\n")
	b.Append("../work/private", "text")
	b.ask(owner, "say: here\nMEDIA:"+filepath.Join(b.Work, "private"), "no tools for files")
}

func TestAnOrderThatAKillInterruptedIsNotRepeated(t *testing.T) {
	b := newBot(t)
	// The server never answers, so that its reconnection lasts.
	b.Append("config.yaml", "approvals: {mcp_reload_confirm: false}\n"+
		"mcp_servers: {slow: {command: sh, args: [-c, 'echo >"+b.Work+"/began; exec cat 3>&1 >/dev/null'], connect_timeout: 100}}\n")
	b.Start()
	b.telegram.Say(owner, "/reload_mcp")
	b.Wait("the order to start", func() bool { return b.WorkFile("began") != "" })
	b.after(func() { b.Kill(); b.Start() }, owner, "Your /reload-mcp was interrupted")
}
