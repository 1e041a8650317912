package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/assert"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
)

func TestSteeringReachesTheRunningTurnOnce(t *testing.T) {
	for _, crash := range []bool{false, true} {
		t.Run(map[bool]string{false: "plain", true: "crash"}[crash], func(t *testing.T) {
			b := startBot(t, "")
			b.telegram.Say(owner, "run: "+awaitGo)
			b.awaitStart()
			b.telegram.Say(owner, "afterwards")
			b.telegram.Say(owner, "/steer turn left")
			b.ask(owner, "/status", "3 messages")
			b.after(func() {
				if crash {
					b.Kill()
					b.Start()
				}
				assert.NoError(t, os.WriteFile(filepath.Join(b.Work, "go"), nil, 0o600))
			}, owner, "ack afterwards")
			b.settle()
			b.expect(owner, "while you work:]\nturn left", 1)
			if sent := b.context(); strings.Count(sent, "ack") != 1 || strings.Index(sent, "turn left") > strings.Index(sent, "afterwards") {
				t.Errorf("the conversation is: %s", sent)
			}
			for _, opening := range []string{"afterwards", "run: "} {
				b.ask(owner, "/undo", "discards")
				b.ask(owner, "yes", `began with "`+opening)
			}
		})
	}
}

func TestSteeringThatMeetsNoTurnIsAnOrdinaryMessage(t *testing.T) {
	b := startBot(t, "")
	b.ask(owner, "/steer", "Give a message")
	b.ask(owner, "/steer hello", "ack hello")
	b.telegram.Say(owner, "run: "+awaitGo)
	b.awaitStart()
	b.telegram.Say(owner, "run: echo next")
	b.telegram.Say(owner, "/steer too late")
	b.ask(owner, "/stop", "ack too late")
	b.expect(owner, "while you work", 0)
}

func TestSteeringAnswersNoPromptAndHoldsOnRetry(t *testing.T) {
	b := startBot(t, "")
	b.ask(owner, "run: rm -rf build", question)
	b.ask(owner, "/steer yes", "not an answer")
	b.ask(owner, "/steer spare the photos", "not an answer")
	b.ask(owner, "/deny", "while you work:]\nyes\n\nspare the photos")

	b.Model.Script(func(llmtest.Request) llmtest.Response { return llmtest.Response{Text: "once more"} })
	for range 2 {
		b.ask(owner, "/retry", "once more")
		if sent := b.context(); strings.Count(sent, "rm -rf build") != 1 || strings.Count(sent, "spare the photos") != 1 {
			t.Errorf("the retried message is: %s", sent)
		}
	}
}
