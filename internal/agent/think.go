package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms/markup"
)

// think asks the model for its next message. It reports whether the turn has finished.
func (r *run) think(ctx context.Context) (done bool, err error) {
	c, err := r.caller()
	if err != nil {
		return false, err
	}
	settings, role := r.Settings(), c.Role
	model, noModel := r.model(r.account.Model)
	switch {
	case !role.May(authz.Talk):
		return true, r.giveUp(ctx, "access was revoked", "Your access has been revoked, so I stopped.")
	case noModel != nil:
		return true, r.giveUp(ctx, "no model is set", explainNoModel(role, noModel))
	case r.journal.Steps >= settings.MaxSteps:
		return true, r.giveUp(ctx, "it reached the step limit",
			fmt.Sprintf("I stopped after %d steps, the limit for one message (agent.max_turns). Say \"continue\" to go on.", r.journal.Steps))
	}

	if why, err := r.overBudget(role); err != nil {
		return false, err
	} else if why != "" {
		return true, r.stopForBudget(ctx, why)
	}

	if err := r.takeSteering(ctx); err != nil {
		return false, err
	}
	if len(r.Attachments) > 0 {
		r.unpack(ctx, c)
	}
	reply, err := r.complete(ctx, model, c)
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	if err != nil {
		return true, r.modelFailed(ctx, role, err)
	}

	return r.takeReply(ctx, reply, c)
}

// takeReply ends the turn with the model's answer, or puts its calls in the journal.
func (r *run) takeReply(ctx context.Context, reply llm.Reply, c tools.Caller) (done bool, err error) {
	message := reply.Message
	r.account.Unanswered = nil
	message.Text = r.Redactor.Values(message.Text)
	blank := strings.TrimSpace(message.Text) == ""
	answer := r.present(&message, c)
	if len(message.Calls) == 0 {
		if blank {
			return true, r.giveUp(ctx, "the model gave no answer", "The model gave an empty answer. Ask again, or start afresh with /new.")
		}
		r.add(message)
		if reply.Truncated {
			answer.remarks += "\n\n(The answer was cut at the model's length limit.)"
		}
		if r.Task != nil {
			return true, r.conclude(ctx, task.Result{Text: answer.markdown + answer.remarks})
		}
		return true, r.finish(ctx, answer.text())
	}

	for i, wanted := range message.Calls {
		message.Calls[i].Arguments = r.Redactor.Values(wanted.Arguments)
		r.journal.Calls = append(r.journal.Calls, call{ID: wanted.ID, Name: wanted.Name, Arguments: message.Calls[i].Arguments})
	}
	r.journal.Steps++
	r.add(message)
	if !blank {
		r.note(answer.text())
	}
	return false, nil
}

// modelFailed gives the cause to an owner, who can mend it, and to the log.
func (r *run) modelFailed(ctx context.Context, role authz.Role, err error) error {
	cause := r.Redactor.Output(err.Error())
	r.Log.Error("the model did not answer", "conversation", r.Conversation, "error", cause)
	text := forOwners(role, "The model did not answer: "+cause, "The model did not answer. An owner can find the cause in the gateway's log.")
	switch {
	case errors.Is(err, llm.ErrOverflow):
		text = "This is too long for the model. Send less at once, or start afresh with /new."
	case errors.Is(err, llm.ErrRefused):
		text = "The model declined to answer."
	}
	switch {
	case r.Task != nil:
	case r.journal.Steps == 0:
		text += "\nNothing was done. Send your message again to retry."
	default:
		text += "\nThe work so far is kept. Say \"continue\" to go on."
	}
	return r.giveUp(ctx, "the model did not answer", text)
}

// giveUp ends the turn without an answer from the model. A message that led to nothing stays
// out of the history, where it could make every later request fail the same way.
func (r *run) giveUp(ctx context.Context, reason, text string) error {
	if r.GaveUp != nil {
		r.GaveUp()
	}
	if r.Task != nil {
		return r.conclude(ctx, task.Result{Failure: text})
	}
	if r.journal.Steps == 0 {
		if r.undone == 0 { // a failed /retry leaves the exchange as it was
			r.account.Unanswered = &r.messages[len(r.messages)-1]
		}
		r.unsaved, r.undone = 0, 0
	} else {
		r.add(closingNote(reason))
	}
	r.Person.Fail()
	return r.finish(ctx, markup.Plain(text))
}
