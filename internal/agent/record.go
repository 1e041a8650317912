package agent

import (
	"context"
	"fmt"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms/markup"
)

// record puts an event on the audit trail with the turn's next commit.
func (r *run) record(e audit.Event) {
	if e.Kind != "" {
		r.events = append(r.events, r.attributed(e))
	}
}

// recordNow gives an event a commit of its own.
func (r *run) recordNow(ctx context.Context, e audit.Event) error {
	if e.Kind == "" {
		return nil
	}
	return r.DB.Persist(ctx, func(tx *store.Tx) { r.Trail.Add(tx, e) })
}

func (r *run) attributed(e audit.Event) audit.Event {
	e.User, e.Conversation = r.who(), r.Conversation
	return e
}

// eventFor describes a call as it was judged. It has no Kind if the call only reads. answer may be nil.
func eventFor(plan tools.Plan, v ruling, answer *approval.Request) audit.Event {
	e := audit.Event{Outcome: "started", Detail: v.grounds, Unconfined: v.question.Unconfined}
	switch {
	case plan.Command != "":
		e.Kind, e.Subject, e.Dir, e.Home = audit.Command, plan.Command, plan.Place.Dir, plan.Place.Home
	case plan.Writes != "":
		e.Kind, e.Subject = audit.Write, plan.Writes
	case v.grounds != "":
		e.Kind, e.Subject = audit.Tool, plan.Change
	}
	if v.decision == approval.Block {
		e.Outcome = "blocked"
	} else if answer != nil {
		e.By, e.Request = answer.Approver(), answer.ID
	}
	return e
}

// endingOf is the event that will close one that has started, or nil if none has.
func (r *run) endingOf(started audit.Event) *audit.Event {
	if started.Kind == "" {
		return nil
	}
	return &audit.Event{
		Kind: audit.Result, User: started.User, Conversation: started.Conversation, Request: started.Request,
		Subject: r.excerpt(started.Subject, 120), Outcome: "interrupted",
	}
}

// withResult completes such an event with what the call gave.
func (r *run) withResult(e audit.Event, result tools.Result) audit.Event {
	e.Outcome, e.Detail = "done", r.excerpt(result.Error, 200)
	if result.ExitCode != nil {
		e.Outcome = fmt.Sprintf("exit %d", *result.ExitCode)
	} else if result.Error != "" {
		e.Outcome = "failed"
	}
	return e
}

// excerpt masks before it cuts, since the trail could not recognise half a token.
func (r *run) excerpt(text string, length int) string {
	return markup.Shorten(r.Redactor.Output(text), length)
}
