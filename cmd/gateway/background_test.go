package main

import (
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/llm"
)

// awaitGo is a command that marks its start, and ends once the workspace has a file named go.
const awaitGo = "echo >> started; for i in {1..600}; do [ -e go ] || sleep 0.05; done"

func (b *bot) awaitStart() {
	b.t.Helper()
	b.Wait("the command's start", func() bool { return b.WorkFile("started") != "" })
}

func TestABackgroundTaskRunsBesideItsConversationAndSurvivesACrash(t *testing.T) {
	b := startBot(t, "")
	b.ask(alice, "/bg", "Give a task")
	b.ask(alice, "about Rome", "ack about Rome")
	if b.ask(alice, "/background say: **found**", "Background task 1 is done.\n\nfound"); strings.Contains(b.context(), "Rome") {
		t.Errorf("the task saw the conversation: %s", b.context())
	}
	b.ask(alice, "/bg run: rm -rf build", "BLOCKED")

	b.ask(owner, "/bg run: "+awaitGo, "Started background task 1")
	b.awaitStart()
	b.ask(owner, "meanwhile", "ack meanwhile")
	b.after(func() { b.Kill(); b.Start() }, owner, "interrupted")
	if n := len(b.WorkFile("started")); n != 1 {
		t.Errorf("the command started %d times", n)
	}
}

func TestBackgroundTasksAreBoundedAndCanBeStopped(t *testing.T) {
	b := startBot(t, "", "TELEGRAM_ALLOW_ALL_USERS=true")
	b.ask(stranger, "/bg hello", "A guest may not")
	b.ask(owner, "/model large", "uses large")
	if b.ask(owner, "/bg hello", "is done"); b.lastRequest().Model != "large" {
		t.Errorf("the task's model was %s", b.lastRequest().Model)
	}
	for range 3 {
		b.ask(alice, "/bg run: "+awaitGo, "Started")
	}
	b.ask(alice, "/bg one more", "the limit")
	b.ask(bob, "/stop", "Nothing is running")
	b.ask(alice, "/stop", "did not finish. Stopped.")
	b.settle()
	b.expect(alice, "did not finish", 3)
}

func TestABackgroundTaskIsNoWayRoundAPrompt(t *testing.T) {
	b := startBot(t, "approvals: {unattended_mode: approve, cron_mode: approve, approvers: owners}\n")
	for _, user := range []int64{alice, owner} {
		contains(t, b.ask(user, "/bg run: mkdir d && rm -r d", "is done").Text, "BLOCKED", "without /bg")
	}
}

func TestABackgroundTaskEndsWhatItsPersonStartedAsAnOwner(t *testing.T) {
	b := startBot(t, "")
	b.ask(owner, "/users promote telegram:101", "now an owner")
	b.startProcess(alice, `{"command": "sleep 600", "background": true}`)
	b.ask(owner, "/users demote telegram:101", "now a member")
	b.ask(alice, "/bg hello", "Its command: sleep 600")
}

func TestAGroupCanRollBackWhatItsBackgroundTaskWrote(t *testing.T) {
	b := startBot(t, "")
	b.inTeam(alice, "run: echo old > notes; echo made", "result:\nmade")
	b.call(llm.Call{ID: "1", Name: "write_file", Arguments: `{"path": "notes", "content": "new"}`})
	b.inTeam(alice, "/bg edit it", "is done")
	b.inTeam(bob, "/rollback", "no checkpoints")
	b.inTeam(alice, "/rollback", "~/notes")
	b.inTeam(alice, "/rollback 1", "Restored ~/notes")
}

func TestAYesToABackgroundTasksQuestionApprovesNothing(t *testing.T) {
	b := startBot(t, ownersApprove)
	b.ask(owner, "/bg say: Shall I go on?", "is done")
	b.askOwners("mkdir d && rm -r d")
	b.ask(owner, "yes", "Which request do you mean")
}

func TestAChatWithoutAPersonWaitsForItsBackgroundTask(t *testing.T) {
	g := newChatHome(t)
	const task = "/bg run: sleep 0.3; echo found it"
	contains(t, g.Run("chat", "-q", task), "found it")
	output, _ := g.Try(task+"\n", "chat")
	contains(t, output, "found it")
}
