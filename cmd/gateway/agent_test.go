package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
)

func TestParallelCallsRunAtOnceAndWaitBehindAPrompt(t *testing.T) {
	b := startBot(t, "")
	meet := func(mine, other string) llm.Call {
		return hermestest.Shell(fmt.Sprintf("touch %s; until test -e %s; do sleep 0.01; done; echo %[1]s", mine, other))
	}
	b.call(meet("a", "b"), meet("b", "a"), hermestest.Shell("rm -rf build; echo third >> order"), hermestest.Shell("echo fourth >> order"))
	b.ask(owner, "go on", question)
	if b.WorkFile("order") != "" {
		t.Fatal("a call overtook the one that waits for approval")
	}
	b.ask(owner, "yes", "result:")
	results := b.Model.Requests()[1].Messages[2:]
	if len(results) != 4 || !strings.Contains(results[0].Text, `"a\n"`) || !strings.Contains(results[1].Text, `"b\n"`) || b.WorkFile("order") != "third\nfourth\n" {
		t.Errorf("results %+v, order %q", results, b.WorkFile("order"))
	}
}

func TestInvalidCallsAreExplainedToTheModel(t *testing.T) {
	b := startBot(t, "")
	for _, c := range []struct{ tool, arguments, want string }{
		{"terminal", `{"command": "ls"`, "not a valid JSON object"},
		{"terminal", `{"command": 5}`, `"command" must be a string`},
		{"terminal", `{"command": "ls", "timeout": "soon"}`, `"timeout" must be a number`},
		{"terminal", `{"command": "ls", "pty": "maybe"}`, `"pty" must be true or false`},
		{"web_extract", `{"urls": "x"}`, `"urls" must be an array`},
		{"terminal", `{"command": "rm -r x #` + strings.Repeat("x", 128<<10) + `"}`, "with write_file"},
		{"terminal", `{}`, `"command" is required`},
		{"terminal", `{"command": "pwd", "workdir": "x; touch spliced"}`, "workdir"},
		{"teleport", `{}`, `no tool "teleport"`},
		{"terminal", `{"command": "echo begun; sleep 60 & wait", "timeout": "1"}`, "begun\nThe command timed out after 1s"},
	} {
		b.call(llm.Call{Name: c.tool, Arguments: c.arguments})
		b.ask(owner, "go on", c.want)
	}
}

func TestAFailedEditIsReportedWhateverTheModelSays(t *testing.T) {
	b := startBot(t, "")
	b.Model.Script(func(r llmtest.Request) llmtest.Response {
		if r.Last().Role == llm.ToolResult {
			return llmtest.Response{Text: "All saved."}
		}
		return llmtest.Response{Calls: []llm.Call{
			{Name: "write_file", Arguments: `{"path": "notes.txt", "content": "one\n"}`},
			{Name: "patch", Arguments: `{"path": "notes.txt", "old_string": "one", "new_string": "two"}`},
			{Name: "write_file", Arguments: `{"path": ".env", "content": "A=1"}`},
		}}
	})
	reply := b.ask(owner, "go on", "All saved.").Text
	contains(t, reply, "These edits failed", "is a protected system/credential file.")
	if strings.Contains(reply, "notes.txt") || b.WorkFile("notes.txt") != "two\n" {
		t.Errorf("notes.txt holds %q, and the reply is %q", b.WorkFile("notes.txt"), reply)
	}
}

func TestStepLimit(t *testing.T) {
	b := startBot(t, "agent:\n  max_turns: 3\n")
	b.Model.Script(func(llmtest.Request) llmtest.Response {
		return llmtest.Response{Calls: []llm.Call{hermestest.Shell("true")}}
	})
	b.ask(owner, "loop", "stopped after 3 steps")
	if n := len(b.Model.Requests()); n != 3 {
		t.Errorf("%d model calls", n)
	}
}

func TestABrokenStreamIsRetriedAndNeverShown(t *testing.T) {
	b := startBot(t, "")
	var tries atomic.Int32
	b.Model.Script(func(llmtest.Request) llmtest.Response {
		if n := tries.Add(1); n < 3 {
			return llmtest.Response{Text: "half", Calls: []llm.Call{hermestest.Shell("echo ran > runs")}, Fault: []llmtest.Fault{llmtest.Cut, llmtest.Garbage}[n-1]}
		}
		return llmtest.Response{Text: "whole"}
	})
	b.ask(owner, "go on", "whole")
	if b.transcript(owner) != "whole" || b.WorkFile("runs") != "" {
		t.Errorf("part of a broken reply took effect: %q", b.transcript(owner))
	}
}

func TestOnlyOwnersLearnWhyTheModelFailed(t *testing.T) {
	b := startBot(t, "")
	b.Model.Script(func(llmtest.Request) llmtest.Response {
		return llmtest.Response{Status: 401, Body: `{"error":{"message":"bad key made-up-model-key"}}`}
	})
	if text := b.ask(owner, "hello", "bad key").Text; strings.Contains(text, "made-up-model-key") {
		t.Errorf("the key is in %q", text)
	}
	if text := b.ask(alice, "hello", "did not answer").Text; strings.Contains(text, "bad key") {
		t.Errorf("a member was told %q", text)
	}
}

func TestFallbackToAnthropic(t *testing.T) {
	second := llmtest.New(t, hermestest.Obey)
	b := startBot(t, "fallback_providers:\n  - provider: anthropic\n    model: claude-test\n    api_key: made-up-second-key\n    base_url: "+second.URL+"\n")
	b.Model.Script(func(llmtest.Request) llmtest.Response { return llmtest.Response{Status: 404, Body: "no such model"} })
	b.ask(owner, "run: echo hi", "result:\nhi")
	if r := second.Requests()[0]; r.Header.Get("X-Api-Key") != "made-up-second-key" || !strings.Contains(r.Body, "cache_control") {
		t.Errorf("the fallback got %s", r.Body)
	}
}

func TestStopAndNewWorkWhileSomethingHangs(t *testing.T) {
	b := startBot(t, "")
	b.ask(owner, "/stop", "Nothing is running")
	b.ask(owner, "remember this", "ack")
	b.telegram.Say(owner, "run: touch begun; echo x > begun; sleep 60")
	b.Wait("the command and a typing mark", func() bool { return b.WorkFile("begun") != "" && b.telegram.Typing(owner) > 0 })
	b.ask(owner, "/status", "working on 1 message")
	b.ask(owner, "/stop", "A command was interrupted")

	b.Model.Script(hang)
	b.telegram.Say(owner, "hanging")
	b.Wait("the model call", func() bool { return b.Model.Asked("hanging") == 1 })
	contains(t, b.Model.Requests()[2].Body, "remember this", "was interrupted")
	b.telegram.Say(owner, "are you there?")
	b.ask(owner, "/new", question)
	b.ask(owner, "yes", "new conversation")
	b.Model.Script(hermestest.Obey)
	b.ask(owner, "fresh", "ack fresh")
	if history := b.lastRequest().Messages; len(history) != 1 {
		t.Errorf("after /new the model got %+v", history)
	}
}
