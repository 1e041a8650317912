package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/hermesgw/hermes/internal/config"
)

var errLeft = errors.New("setup was stopped; the steps that you finished are saved, and `hermes setup` takes up the rest")

// An interview asks a person at a terminal, and saves each step once its check has passed.
type interview struct {
	*wizard
	screen *term.Terminal
	// left is set once the person has left. Every later answer is then empty.
	left bool
}

func newInterview(w *wizard) *interview {
	return &interview{wizard: w, screen: term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stdout}, "")}
}

// read is raw only for the length of a question, so that Ctrl-C still ends a slow check.
func (v *interview) read(prompt string, secret bool) (answer string) {
	if v.left {
		return ""
	}
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		v.left = true
		return ""
	}
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		_ = v.screen.SetSize(width, height) // the question is asked either way
	}
	if secret {
		answer, err = v.screen.ReadPassword(prompt)
	} else {
		v.screen.SetPrompt(prompt)
		answer, err = v.screen.ReadLine()
	}
	if v.left = errors.Join(err, term.Restore(int(os.Stdin.Fd()), before)) != nil; v.left {
		fmt.Println()
		return ""
	}
	return strings.TrimSpace(answer)
}

// ask gives the answer, or else present, which it shows unless it is secret.
func (v *interview) ask(label, present string, secret bool) string {
	switch {
	case secret && present != "":
		label += " (hidden; Enter keeps the one you have)"
	case secret:
		label += " (hidden)"
	case present != "":
		label += " [" + plainText(present) + "]"
	}
	return cmp.Or(v.read(label+": ", secret), present)
}

// asPasted frees a key from what was copied with it out of a .env file or a shell command.
func asPasted(variable, answer string) string {
	answer = strings.TrimPrefix(strings.TrimPrefix(answer, "export "+variable+"="), variable+"=")
	if strings.HasSuffix(variable, "_PASSWORD") { // which may hold anything
		return answer
	}
	return strings.Trim(answer, "\"'`")
}

func printMenu(names []string) {
	const columns = 4
	for i, name := range names {
		if fmt.Printf("%4d  %-13s", i+1, name); i%columns == columns-1 || i == len(names)-1 {
			fmt.Println()
		}
	}
}

func complain(err error) { fmt.Println("✗ " + err.Error()) }

func (v *interview) run() error {
	fmt.Printf("This sets up Hermes in %s. Enter takes what is in [brackets], and Ctrl-C leaves.\n", v.home)
	fmt.Println("\n1. The model")
	v.askModel()
	if err := v.endStep(); err != nil {
		return err
	}
	fmt.Println("\n2. Where you will write to it")
	for _, c := range v.askChannels() {
		fmt.Printf("\n%s\n%s\n", c.title, c.guide)
		if c.link != nil {
			v.link(c)
		} else {
			v.askCredentials(c)
		}
		if err := v.endStep(); err != nil {
			return err
		}
	}
	return v.endStep()
}

func (v *interview) endStep() error {
	if v.left {
		return errLeft
	}
	return v.save()
}

func (v *interview) askModel() {
	s := v.config.Current()
	from, name := presentModel(s)
	if name != "" && !strings.HasPrefix(strings.ToLower(v.ask("Keep "+plainText(name)+"?", "yes", false)), "n") && !v.left {
		err := v.acceptModel(config.Changes{})
		if err == nil {
			return
		}
		complain(err)
	}
	if v.left {
		return
	}
	printMenu(serviceNames(s))
	fmt.Println("Choose own for Ollama, llama.cpp, vLLM or any other OpenAI-compatible server, or skip to decide later.")
	draft := modelDraft{from: from}
	for {
		word := v.ask("Service", cmp.Or(draft.from.ID, s.Services()[0].ID), false)
		if v.left || strings.EqualFold(word, "skip") {
			return
		}
		err := v.askModelOf(s, word, &draft)
		if v.left {
			return
		}
		if err == nil {
			err = v.acceptModel(s.ChooseModel(draft.from, draft.name, draft.key))
		}
		if err == nil {
			return
		}
		complain(err)
		fmt.Println("Try again from the service, before any key, or type skip to decide later. Enter keeps an answer.")
	}
}

// A modelDraft keeps the answers of a failed try, so that only the wrong one is typed again.
type modelDraft struct {
	from      config.Service
	name, key string
}

func (v *interview) askModelOf(s *config.Settings, service string, d *modelDraft) error {
	from, err := pickService(s, service)
	if err != nil {
		return err
	}
	key, _ := s.Variable(from.KeyVariable)
	if from.ID == config.OwnServer {
		if d.from.ID == from.ID {
			from.URL = d.from.URL
		}
		var sameServer bool
		if from, sameServer, err = ownServer(s, v.ask("Address", cmp.Or(from.URL, "http://localhost:11434/v1"), false)); err != nil {
			return err
		}
		if !sameServer {
			key = ""
		}
	} else if address, _ := s.Variable(from.URLVariable); address != "" {
		fmt.Printf("%s is set, so the key and the messages go to the address in it.\n", from.URLVariable)
	}
	if from.ID != d.from.ID || from.URL != d.from.URL {
		*d = modelDraft{from: from}
	}
	label := "API key"
	if !from.NeedsKey {
		label += ", if it needs one"
	}
	if d.key = asPasted(from.KeyVariable, v.ask(label, cmp.Or(d.key, key), true)); d.key == "" && from.NeedsKey {
		return errors.New(from.ID + " needs a key, which you make on its website")
	}
	if d.name = v.ask("Model", cmp.Or(d.name, suggestModel(s, from)), false); d.name == "" {
		return errors.New("the model needs a name, as the server writes it")
	}
	return nil
}

func (v *interview) askChannels() []channel {
	present := channelNames(enabledChannels(v.config.Current()))
	printMenu(channelNames(channels()))
	fmt.Println("Choose one or more, or none to use only this terminal. Those that you leave out stay as they are.")
	for {
		answer := v.ask("Platforms", cmp.Or(strings.Join(present, " "), "telegram"), false)
		if v.left {
			return nil
		}
		picked, err := pickChannels(strings.Fields(strings.ReplaceAll(answer, ",", " ")))
		if err == nil {
			return picked
		}
		complain(err)
	}
}

// link links a device or, if one is linked already, switches its platform on.
func (v *interview) link(c channel) {
	_, err := c.check(v.ctx, v.app, v.config.Current())
	if err == nil {
		err = v.acceptChannel(c, config.Changes{strings.ToUpper(c.name) + "_ENABLED": "true"})
	} else {
		err = c.link(v.ctx)
	}
	if err != nil {
		complain(err)
	}
}

func (v *interview) askCredentials(c channel) {
	s := v.config.Current()
	answers := config.Changes{}
	for _, credential := range c.credentials {
		answers[credential.variable], _ = s.Variable(credential.variable)
	}
	for {
		changes := config.Changes{}
		for _, credential := range c.credentials {
			answer := asPasted(credential.variable, v.ask(credential.label, answers[credential.variable], credential.secret))
			if v.left || strings.EqualFold(answer, "skip") {
				return
			}
			if present, _ := s.Variable(credential.variable); answer != present { // a line such as NAME=${OTHER} stays
				changes[credential.variable] = answer
			}
			answers[credential.variable] = answer
		}
		err := v.acceptChannel(c, changes)
		if err == nil {
			return
		}
		complain(err)
		fmt.Printf("Try again, or type skip to leave %s as it was.\n", c.title)
	}
}
