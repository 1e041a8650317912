package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms/markup"
)

// obey carries out a chat command. It reports false if that leaves a message for the model to answer.
func (r *run) obey(ctx context.Context) (done bool, err error) {
	c, err := r.caller()
	if err != nil {
		return false, err
	}
	var answer string
	switch r.Order {
	case "undo":
		answer = r.undoExchange()
	case "retry":
		if last := r.account.Unanswered; last != nil && last.Text == "" {
			answer = "I cannot retry your last message. Please send it again."
			break
		}
		undone, ok := r.takeBack()
		if ok {
			r.add(undone)
			return false, nil
		}
		answer = "There is nothing to retry."
	case "skill":
		refusal := r.openSkill(c)
		if refusal == nil {
			return false, nil
		}
		answer = refusal.Error()
	case "compress":
		if answer, err = r.overBudget(c.Role); answer == "" && err == nil {
			answer = r.compress(ctx, c.Role)
		}
	case "model":
		answer = r.chooseModel(c.Role)
	case "personality":
		answer = r.choosePersonality()
	case "usage":
		answer, err = r.usage(c.Role)
	default:
		answer, err = r.passOn(ctx, c)
	}
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return false, err
	}
	return true, r.finish(ctx, markup.Plain(answer))
}

// passOn has another package carry the order out. Like a tool call, it is on record before it
// starts and is never repeated: a second /rollback 1 would undo the first.
func (r *run) passOn(ctx context.Context, c tools.Caller) (string, error) {
	order := r.Orders[r.Order]
	if order == nil {
		return "/" + r.Order + " is not available here.", nil
	}
	r.journal.Direct = true
	if err := r.save(ctx, nil); err != nil {
		return "", err
	}
	return order(ctx, c, r.Text), nil
}

func (r *run) undoExchange() string {
	opening, ok := r.takeBack()
	switch {
	case !ok:
		return "There is nothing to undo."
	case opening.Text == "":
		return "Your last message left nothing in the history. /undo again forgets the exchange before it."
	}
	return fmt.Sprintf("I have forgotten the exchange that began with %.80q. What it did to files stays.", opening.Text)
}

// takeBack removes the last exchange, and gives the message that opened it, with what /steer added.
func (r *run) takeBack() (opening llm.Message, ok bool) {
	if unanswered := r.account.Unanswered; unanswered != nil {
		r.account.Unanswered = nil
		return *unanswered, true
	}
	for i, m := range slices.Backward(r.messages) {
		if opensTurn(m) {
			for _, later := range r.messages[i:] {
				if steers(later) {
					m.Text += "\n\n" + strings.TrimPrefix(later.Text, steeringHeading)
				}
			}
			r.messages, r.undone = r.messages[:i], len(r.messages)-i
			return m, true
		}
	}
	return opening, false
}

func (r *run) openSkill(c tools.Caller) error {
	name, request := r.Text, "Use it, or ask what I need if that is not clear."
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		name, request = name[:end], strings.TrimSpace(name[end:])
	}
	if name == "" || !c.Role.May(authz.UseTools) {
		return errors.New("name a skill, as in /skill NAME; `hermes skills list` shows those that are installed")
	}
	skill, err := r.Skills.Load(c, name)
	if err == nil {
		r.add(llm.Message{Role: llm.User, Text: "[The person calls up the skill " + name + ". Follow it:]\n" + skill + "\n[Their request:]\n" + request})
	}
	return err
}

func (r *run) compress(ctx context.Context, role authz.Role) string {
	model, err := r.model(r.account.Model)
	if err != nil {
		return explainNoModel(role, err)
	}
	before := llm.Size(r.messages...)
	n, err := r.compact(ctx, model, r.Text)
	switch {
	case errors.Is(err, errNothingToSummarise):
		return "This conversation is too short to summarise."
	case err != nil:
		return "I could not summarise it, so nothing has changed" + forOwners(role, ": "+r.Redactor.Output(err.Error()), ".")
	}
	return fmt.Sprintf("I have summarised %d messages: from about %d tokens to %d.", n, before/llm.BytesPerToken, llm.Size(r.messages...)/llm.BytesPerToken)
}

func (r *run) chooseModel(role authz.Role) string {
	choice := r.account.Model
	switch {
	case r.Text == "":
	case !role.May(authz.Administer):
		return "Only an owner may change the model."
	case strings.EqualFold(r.Text, "default"):
		choice = ""
	default:
		choice = r.Text
	}
	model, err := r.model(choice)
	if err != nil {
		return explainNoModel(role, err)
	}
	r.account.Model = choice
	if choice == "" {
		return "This conversation uses " + model.Name + ", the default. An owner can change that with /model NAME or /model PROVIDER:NAME."
	}
	return "This conversation uses " + model.Name + ", until /new or /model default."
}

func (r *run) usage(role authz.Role) (string, error) {
	a := r.account
	text := fmt.Sprintf("Model calls since /new: %d\nInput tokens: %d, of which %d cached\nOutput tokens: %d\nConversation: %d messages, about %d tokens",
		a.Calls, a.Input, a.Cached, a.Output, len(r.messages), max(a.Context, llm.Size(r.messages...)/llm.BytesPerToken))
	if a.Calls > 0 && a.Input == 0 {
		text += "\nThe model's server reports no token counts."
	}
	used, limit, err := r.allowance(role)
	if limit > 0 {
		text += fmt.Sprintf("\nYour budget: %d of %d tokens used today", used, limit)
	}
	return text, err
}
