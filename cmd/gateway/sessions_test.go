package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// context is all that the model was last sent, beside its instructions.
func (b *bot) context() string { return fmt.Sprint(b.lastRequest().Messages) }

func TestATitledConversationIsPutAsideAndComesBackWithoutItsApprovals(t *testing.T) {
	b := startBot(t, "")
	b.ask(owner, "about Rome", "ack about Rome")
	b.ask(owner, "/yolo", "YOLO")
	b.ask(owner, "/title  Holiday   plans", "is now “Holiday plans”")
	b.ask(owner, "/new", "“Holiday plans” is put aside")
	b.ask(owner, "about tax", "ack about tax")
	if strings.Contains(b.context(), "Rome") {
		t.Errorf("the new conversation has the old one's history: %s", b.context())
	}
	b.ask(owner, "/title holiday PLANS", "Another conversation has that title")
	b.ask(owner, "/title "+strings.Repeat("é", 101), "100 characters")
	b.ask(owner, "/resume work", "No conversation of yours")

	b.ask(owner, "/resume holiday plans", "discards this conversation")
	b.ask(owner, "no", "nothing has changed")
	b.ask(owner, "/resume holiday plans", "discards this conversation")
	b.settle()
	b.Kill()
	b.Start()
	b.ask(owner, "yes", "Resumed “Holiday plans”")
	b.ask(owner, "and then", "ack and then")
	if sent := b.context(); !strings.Contains(sent, "Rome") || strings.Contains(sent, "tax") {
		t.Errorf("the resumed conversation is: %s", sent)
	}
	if status := b.ask(owner, "/status", "Your role").Text; strings.Contains(status, "YOLO") {
		t.Errorf("YOLO came back:\n%s", status)
	}

	b.ask(owner, "/new", "is put aside")
	b.ask(owner, "about work", "ack about work")
	b.ask(owner, "/title work", "is now")
	b.ask(owner, "/resume Holiday plans", "Resumed “Holiday plans”. “work” is put aside")
	b.ask(owner, "/sessions", "• Holiday plans (this one)\n• work")
	b.ask(owner, "/title off", "no title now")
	b.ask(owner, "/new", "discards this conversation")
	b.ask(owner, "yes", "history and session approvals are gone")
	b.ask(owner, "/resume holiday plans", "No conversation of yours")
}

func TestTitledConversationsAreTheirPersonsAndTheirChats(t *testing.T) {
	b := startBot(t, "")
	b.inTeam(alice, "hello", "ack hello")
	b.inTeam(alice, "/title mine", "is now")
	b.inTeam(alice, "/new", "is put aside")
	b.inTeam(bob, "/sessions", "no titled conversations")
	b.inTeam(bob, "/resume mine", "No conversation of yours")
	b.ask(alice, "/resume mine", "No conversation of yours")
	b.inTeam(alice, "/resume mine", "Resumed")
}

func TestTheOperatorListsExportsAndErasesConversations(t *testing.T) {
	b := startBot(t, "")
	b.ask(alice, "about Rome", "ack about Rome")
	b.ask(alice, "/title my trip", "is now")
	b.ask(alice, "/new", "is put aside")
	b.ask(bob, "about tax", "ack about tax")
	b.settle()
	const trip, tax = "telegram/101/,my%20trip", "telegram/102/"
	contains(t, b.Run("sessions", "list"), trip, "my trip", tax)
	contains(t, b.Run("sessions", "list", "--source", "slack", "--json"), "[]")

	path := filepath.Join(t.TempDir(), "trip.jsonl")
	b.Run("sessions", "export", path, "--session-id", trip)
	var got session
	if err := json.Unmarshal([]byte(page(t, path)), &got); err != nil || got.Title != "my trip" || got.Length != 2 || got.Messages[1].Text != "ack about Rome" {
		t.Errorf("the export is %+v: %v", got, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the export is not private: %v, %v", info, err)
	}
	b.refused("name a new file", "sessions", "export", path)
	b.refused("--yes", "sessions", "delete", trip)
	b.refused("no such conversation", "sessions", "delete", "telegram/", "--yes")
	b.Run("sessions", "delete", trip, "--yes")
	b.ask(alice, "/sessions", "no titled conversations")

	b.ask(bob, "run: rm -rf build", question)
	b.refused("has a message to answer", "sessions", "delete", tax, "--yes")
	b.ask(bob, "/stop", "Stopped")
	b.settle()
	b.Kill()
	contains(t, b.Run("sessions", "export", "-"), "about tax")
	b.Run("sessions", "delete", tax, "--yes")
	contains(t, b.Run("sessions", "list"), "no conversations")
	if trail := b.Run("audit", "--kind", "settings"); strings.Count(trail, "erased") != 2 || !strings.Contains(trail, tax) || strings.Contains(trail, "trip") {
		t.Errorf("the trail should tell of two erasures, and hold no title:\n%s", trail)
	}
}

func TestATerminalChatKeepsItsTitledConversations(t *testing.T) {
	g := newChatHome(t)
	g.Try("about Rome\n/title trip\n/new\n", "chat")
	output, _ := g.Try("/resume trip\n/usage\n", "chat")
	contains(t, output, "Resumed “trip”", "2 messages")
}
