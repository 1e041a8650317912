package platformtest

import (
	"fmt"
	"slices"
	"strings"
)

const (
	question = "Reply yes or no"
	// counted is a command that needs approval, and prints how often it has run in its folder.
	counted = "run: rm -rf build; echo >> runs; echo runs=$(wc -l < runs)"
)

func story(s *stage) {
	s.start()
	code := s.pair(newcomer)
	s.ask(newcomer, "run: mkdir build && echo made-$HERMES_EXEC_ASK", "made-1")
	if prompt := s.ask(newcomer, counted, question); !strings.Contains(prompt.Text, strings.TrimPrefix(counted, "run: ")) {
		s.Fatalf("the prompt does not show the command: %q", prompt.Text)
	}

	s.kill()
	s.start()
	s.gateway.WaitIdle()
	s.ask(newcomer, "Yes", "runs=1")
	s.ask(newcomer, "yes", "ack ") // talk, now that no prompt waits
	s.ask(newcomer, "run: echo left=$(ls) total=$(wc -l < runs)", "left=runs total=1")

	if s.gateway.Model.Asked("hello") > 0 || s.gateway.Stored(code) {
		s.Error("a stranger's message reached the model, or their code was stored")
	}
	s.gateway.Run("pairing", "revoke", s.platform, s.UserID(newcomer))
	s.Say(newcomer, "after revocation")
	s.settle()
	s.expect(newcomer, "after revocation", 0)
}

// answers are the ways to approve a prompt where it stands.
func (s *stage) answers(prompt Shown, say func(person int, text string)) []func(person int) {
	ways := []func(int){
		func(person int) { say(person, "yes") },
		func(person int) { say(person, "/approve") },
	}
	if slices.Contains(prompt.Buttons, "Approve once") {
		ways = append(ways, func(person int) { s.Press(person, prompt, "Approve once") })
	}
	return ways
}

func whoMayApprove(s *stage) {
	s.start()
	s.pair(newcomer)
	ways := 1
	for _, person := range []int{alice, newcomer} {
		for way := 0; way < ways; way++ {
			answers := s.answers(s.ask(person, counted, question), s.Say)
			ways = len(answers)
			answers[way](person)
			s.await(person, fmt.Sprintf("runs=%d", way+1), 1)
			s.gateway.WaitIdle()
		}
	}
	prompt := s.ask(bob, counted, question)
	s.Reply(bob, prompt, "yes")
	s.await(bob, "runs=1", 1)

	prompt = s.ask(newcomer, counted, question)
	s.gateway.Run("pairing", "revoke", s.platform, s.UserID(newcomer))
	for _, answer := range s.answers(prompt, s.Say) {
		answer(newcomer)
	}
	s.settle()
	s.expect(newcomer, "result:", ways)
	if waiting := s.gateway.Status().Prompts; waiting != 0 {
		s.Errorf("%d prompts outlive the revocation", waiting)
	}
}

func promptInGroup(s *stage) {
	s.start()
	s.SayInGroup(alice, counted, true)
	prompt := s.await(Group, question, 1)
	reply := func(person int, text string) { s.Reply(person, prompt, text) }
	answers := s.answers(prompt, reply)
	for _, answer := range answers {
		answer(bob)
		answer(stranger)
	}
	s.await(Group, "You may not answer", 1)
	if len(prompt.Buttons) > 0 {
		s.gateway.Wait("both to be told", func() bool { return len(s.Notes(bob)) > 0 && len(s.Notes(stranger)) > 0 })
	}
	s.settle()
	s.expect(Group, "runs=1", 0)
	s.expect(Group, "pairing code", 0)

	approve := answers[len(answers)-1]
	approve(owner)
	approve(owner)
	s.await(Group, "runs=1", 1)
	s.settle()
	s.expect(Group, "runs=2", 0)
	card := s.await(Group, "approved once by", 1)
	if !strings.Contains(card.Text, s.UserID(owner)) || len(card.Buttons) > 0 {
		s.Errorf("the card should name the approver and lose its buttons: %+v", card)
	}
}

func longCommand(s *stage) {
	var command strings.Builder
	command.WriteString("rm -rf build; echo 'a```b *x* <b>&amp; _y_ @everyone'")
	for i := 0; command.Len() < 6000; i++ {
		fmt.Fprintf(&command, " w%d", i)
	}
	s.runOnRequest(command.String())
	s.start()
	s.ask(alice, "go on", question)

	shown := s.Shown(alice)
	if slices.ContainsFunc(shown[:len(shown)-1], func(m Shown) bool { return len(m.Buttons) > 0 }) {
		s.Error("buttons came before the whole command")
	}
	if !strings.Contains(letters(s.transcript(alice)), letters(command.String())) || s.Pings() > 0 {
		s.Errorf("the command was not shown whole, or pinged someone:\n%s", s.transcript(alice))
	}
	s.ask(alice, "no", "DENIED")
}

// letters drops what splitting and escaping may add or take: white space and invisible characters.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(" \n\u200b\u200c\u2060", r) {
			return -1
		}
		return r
	}, text)
}

func curlyQuotes(s *stage) {
	s.start()
	s.ask(owner, "!echo “a b”", "I have not run that: it holds “")
	s.ask(owner, `!echo "“a"b”`, "I have not run that: it holds ”")
	s.ask(owner, `!echo "“a""b”"`, "“ab”")
}
