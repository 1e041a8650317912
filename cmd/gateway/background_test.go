package main

import (
	"strings"
	"testing"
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
