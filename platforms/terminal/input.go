package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// deleteID is the id of the one question that the console asks by itself.
const deleteID = "delete"

// question gives the question that is being asked, or nil.
func (c *Console) question() *question {
	if len(c.questions) == 0 {
		return nil
	}
	return c.questions[len(c.questions)-1]
}

func (c *Console) ask(q *question) {
	if i := slices.IndexFunc(c.questions, func(old *question) bool { return slices.Equal(old.choices, q.choices) }); i >= 0 {
		if c.lastPart == c.questions[i].id {
			c.lastPart = q.id
		}
		c.questions[i].id = q.id // it was sent twice, and its outcome will edit the later copy
		return
	}
	if covered := c.question(); covered != nil {
		covered.cover()
	}
	c.questions, c.outcome = append(c.questions, q), ""
}

func (c *Console) withdraw(id string) {
	c.questions = slices.DeleteFunc(c.questions, func(q *question) bool { return q.id == id })
}

// focus gives the editor that takes keys, and the question that it answers, if any.
func (c *Console) focus() (*editor, *question) {
	if q := c.question(); q != nil && q.armed {
		return &q.answer, q
	}
	return &c.input, nil
}

func (c *Console) press(k key) {
	e, q := c.focus()
	switch {
	case k.code == enter && q != nil:
		c.answer(q)
	case k.code == enter:
		c.submit()
	case k.code == ctrlC:
		c.interrupt()
	case k.code == ctrlD && len(e.text) == 0:
		c.leaving = true
	case k.code == ctrlZ:
		c.suspend()
	case k.code == ctrlL:
		_, _ = io.WriteString(c.opts.Out, "\x1b[H\x1b[2J") // as in step
		c.screen.view = view{}
		if q != nil {
			q.cover()
		}
	case k.code == tooLong || len(e.text)+len(k.text) > maxMessage:
		c.notice(fmt.Sprintf("A message may have %d MiB at most, so that was not taken. Save it in a file, and name the file.", maxMessage>>20))
	case k.code == "\t" && e.complete(c.commands()):
	default:
		e.press(k)
	}
}

func (c *Console) commands() []string {
	words := []string{"/quit", "/exit"}
	for _, command := range c.opts.Commands {
		words = append(words, "/"+command.Name)
	}
	return words
}

// interrupt is Ctrl-C.
func (c *Console) interrupt() {
	switch q := c.question(); {
	case q != nil && q.refusal().word == cancel:
		c.choose(q, q.refusal())
	case c.state.Unanswered > 0 || len(c.held) > 0:
		c.held = append(c.held, c.message("/stop"))
	case q != nil:
		c.choose(q, q.refusal())
	case len(c.input.text) > 0:
		c.input.take()
	default:
		c.leaving = true
	}
}

func (c *Console) submit() {
	if strings.TrimSpace(c.input.String()) == "" {
		c.input.take()
		return
	}
	c.print(inputPart, c.inputView().rows)
	c.outcome = ""
	// Without a position, a "yes" or /approve typed here can answer no prompt.
	m := c.message(c.input.take())
	m.Position = platforms.Position{}
	c.send(m)
}

// send passes a line to the gateway, unless it is about leaving.
func (c *Console) send(m platforms.Message) {
	f := parseQuit(m.Text, c.opts.Deletion)
	switch {
	case f.leaves:
		c.leaving = true
	case f.asks:
		c.ask(&question{id: deleteID, lines: linesOf(markup.Plain(deleteQuestion)), choices: []choice{{word: once}, {word: always}, {word: cancel}}})
	case f.refusal != "":
		c.notice(f.refusal)
	default:
		c.held = append(c.held, m)
	}
}

// answer takes the line typed at a question: a choice, or a chat command.
func (c *Console) answer(q *question) {
	c.print(q.id, c.inputView().rows)
	text := strings.TrimSpace(q.answer.take())
	chosen, ok := q.choose(text)
	switch {
	case ok:
		c.choose(q, chosen)
	case strings.HasPrefix(text, "/"):
		m := c.message(text)
		if len(c.questions) > 1 || q.id == deleteID { // /approve could mean a question that is covered
			m.Position = platforms.Position{}
		}
		c.send(m)
	default:
		c.print(q.id, c.layout(questionFrame, linesOf(markup.Plain("Type one of those letters, then Enter."))...))
	}
}

func (c *Console) choose(q *question, chosen choice) {
	c.withdraw(q.id)
	if q.id != deleteID {
		m := c.message("")
		m.Press = &platforms.Press{ID: m.Key, Data: chosen.data}
		c.held = append(c.held, m)
		return
	}
	if chosen.word == cancel {
		c.notice("Nothing was deleted.")
		return
	}
	if chosen.word == always {
		if err := c.opts.Deletion.StopConfirming(); err != nil {
			c.notice(`The answer "always" was not saved: ` + err.Error())
		}
	}
	c.opts.Deletion.Order()
	c.leaving = true
}
