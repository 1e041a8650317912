package main

import (
	"strings"
	"testing"
)

func TestAChannelHasItsOwnInstructionsAndModel(t *testing.T) {
	b := startBot(t, `
telegram:
  channel_prompts: {-500: TEAM PROMPT, "-500:7": TOPIC PROMPT}
platforms:
  telegram:
    channel_overrides:
      -500: {model: small, system_prompt: TEAM SYSTEM}
      102: {provider: nowhere, model: lost}
slack: {channel_prompts: {}, channel_overrides: {}}
`)
	inTeam := func(thread int64, text, want string) {
		t.Helper()
		b.after(func() { b.telegram.SayIn(team, thread, owner, text) }, team, want)
	}
	sent := func(model string, prompts ...string) {
		t.Helper()
		r := b.lastRequest()
		contains(t, r.System, prompts...)
		if r.Model != model || strings.Count(r.System, "PROMPT")+strings.Count(r.System, "SYSTEM") != len(prompts) {
			t.Errorf("%s was asked, want %s with only %q:\n%s", r.Model, model, prompts, r.System)
		}
	}
	b.ask(alice, "hello", "ack hello")
	standard := b.lastRequest().Model
	sent(standard)
	b.ask(bob, "hello", "ack hello")
	sent(standard)
	inTeam(0, "hello", "ack hello")
	sent("small", "TEAM SYSTEM", "TEAM PROMPT")
	inTeam(7, "hello", "ack hello")
	sent("small", "TEAM SYSTEM", "TOPIC PROMPT")
	inTeam(0, "/status", "Model: small")
	inTeam(0, "/model large", "uses large")
	inTeam(0, "again", "ack again")
	sent("large", "TEAM SYSTEM", "TEAM PROMPT")

	report, _ := b.Try("", "config", "check")
	if contains(t, report, "102.provider names no provider"); strings.Contains(report, "slack") {
		t.Errorf("an empty section is reported:\n%s", report)
	}
	b.Run("config", "set", "email.channel_overrides.7.model", "tiny")
	contains(t, b.Run("config", "get", "email.channel_overrides.7.model"), "tiny")
}

func TestAPersonalityHoldsInOneConversation(t *testing.T) {
	b := startBot(t, "agent:\n  personalities:\n    Terse: Use few words.\n    coach: {description: d, system_prompt: Cheer., tone: warm}\n")
	b.ask(alice, "/personality", "by name: coach, terse")
	b.ask(alice, "/personality "+strings.Repeat("x", 2001), "2000 characters")
	for choice, want := range map[string]string{"TERSE": "Use few words.", "coach": "Cheer.\n\nYour tone: warm", "like a pirate": `allow: "like a pirate"`} {
		b.ask(alice, "/personality "+choice, "until /new")
		b.ask(alice, "hello", "ack hello")
		contains(t, b.lastRequest().System, want)
		if b.ask(bob, "hello", "ack hello"); strings.Contains(b.lastRequest().System, want) {
			t.Errorf("bob has alice's personality %s", choice)
		}
	}
	b.ask(alice, "/personality off", "no personality")
}

func TestMemoryIsShownOnlyWhereItWasSaved(t *testing.T) {
	b := startBot(t, "")
	b.use(alice, "memory", `{"action": "add", "target": "user", "content": "Lives in Oslo"}`, "result")
	b.ask(alice, "/memory", "• Lives in Oslo")
	b.ask(bob, "/memory", "I remember nothing")
	b.after(func() { b.telegram.SayIn(team, 0, alice, "/memory") }, team, "I remember nothing")
}

func TestOnlyOwnersSeeThePlatforms(t *testing.T) {
	b := startBot(t, "")
	b.ask(alice, "/platform", "A member may not")
	b.ask(owner, "/platform", "telegram: ")
	b.ask(owner, "/platform pause telegram", "changes nothing")
}
