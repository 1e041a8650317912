package gateway

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/platforms"
)

func FuzzCommand(f *testing.F) {
	for _, text := range []string{" /Approve\u00a0session #3 ", "! ls -l\n", "/etc/hosts", "!!", "/ x", "Yes!", "no."} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		in := incoming{Message: platforms.Message{Text: text}}
		name, argument := parseCommand(in)
		_, isWord := parseYesOrNo(in)
		if name != "" {
			again, same := parseCommand(incoming{Message: platforms.Message{Text: "/" + name + " " + argument}})
			if isWord || again != name || same != argument || !strings.HasSuffix(strings.TrimSpace(text), argument) {
				t.Errorf("got /%s %q, which reads as /%s %q", name, argument, again, same)
			}
		}
		in.Forwarded = true
		name, _ = parseCommand(in)
		if _, isWord = parseYesOrNo(in); isWord || name != "" {
			t.Error("someone else's text is an answer or a command")
		}
	})
}

func FuzzAnswerArguments(f *testing.F) {
	for _, arguments := range []string{"", "Session #12", "7 always", "always session", "0", "1 2", "denied"} {
		f.Add(arguments)
	}
	f.Fuzz(func(t *testing.T, arguments string) {
		if answer, _, _ := parseArguments(approval.Denied, arguments); answer != approval.Denied {
			t.Errorf("/deny became %q", answer)
		}
		answer, id, ok := parseArguments(approval.Once, arguments)
		if !ok {
			return
		}
		// Each word must count, or a person would get another scope or request than they named.
		words := strings.Fields(strings.ToLower(arguments))
		for _, word := range words {
			if word != string(answer) && word != string(approval.Once) && strings.TrimLeft(word, "#0") != strconv.FormatUint(id, 10) {
				t.Errorf("%q was passed over for %q on request %d", word, answer, id)
			}
		}
		if answer != approval.Once && !slices.Contains(words, string(answer)) {
			t.Errorf("nobody said %q", answer)
		}
	})
}

func FuzzButton(f *testing.F) {
	f.Add(buttonData(approval.Request{ID: 7, Nonce: "N0NCE"}, approval.ForSession))
	f.Add("7 N0NCE " + string(approval.TimedOut))
	f.Fuzz(func(t *testing.T, data string) {
		id, nonce, answer, ok := parseButton(data)
		if !ok {
			return
		}
		if nonce == "" || !slices.Contains([]approval.Outcome{approval.Once, approval.ForSession, approval.Always, approval.Denied}, answer) {
			t.Errorf("it gives %q with the nonce %q", answer, nonce)
		}
		if id2, nonce2, answer2, ok := parseButton(buttonData(approval.Request{ID: id, Nonce: nonce}, answer)); !ok || id2 != id || nonce2 != nonce || answer2 != answer {
			t.Errorf("%d %q %q came back as %d %q %q", id, nonce, answer, id2, nonce2, answer2)
		}
	})
}
