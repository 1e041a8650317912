package agent

import (
	"context"
	"errors"
	"io/fs"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/internal/undo"
	"github.com/hermesgw/hermes/platforms/markup"
)

// errWaitForOthers means that a call cannot be judged until those before it have run.
var errWaitForOthers = errors.New("earlier calls must run first")

// refusals explain a request that ended without approval.
var refusals = map[approval.Outcome]string{
	approval.Denied:        "DENIED: a person refused this, so it was not run.",
	approval.TimedOut:      "TIMED OUT: nobody answered the approval prompt in time, so this was not run.",
	approval.Undeliverable: "UNDELIVERABLE: the approval prompt could not be delivered, so this was not run.",
	approval.Cancelled:     "CANCELLED: the approval prompt was withdrawn, so this was not run.",
}

const doNotRetry = "Do not retry or rephrase it, and do not seek another way to the same end."

// clearToRun takes a call through its tool's checks, the person's role and the policy. It gives
// a job to run, or a question to ask, or neither, and then the call has its result.
// first says that no earlier call is still to run.
func (r *run) clearToRun(ctx context.Context, c *call, first bool) (*job, *approval.Request, error) {
	caller, err := r.caller()
	if err != nil {
		return nil, nil, err
	}
	plan, err := r.plan(ctx, caller, c.Name, c.Arguments)
	alone := plan.Alone || plan.Writes != ""
	if !first && (err != nil || alone) {
		return nil, nil, errWaitForOthers
	}

	// A stored answer belongs to the first call that has no result, and is good for it alone.
	answer := r.request
	r.request = nil
	refuse := func(why, advice string) (*job, *approval.Request, error) {
		r.settle(c, plan, tools.Result{Error: why, Advice: advice})
		return nil, nil, nil
	}
	if answer != nil && !answer.Outcome.Approved() {
		return refuse(refusals[answer.Outcome], doNotRetry)
	}
	if errors.Is(err, fs.ErrPermission) {
		r.record(audit.Event{Kind: audit.Refusal, Subject: c.Name, Outcome: "refused", Detail: err.Error()})
	}
	if err != nil {
		return refuse(err.Error(), "")
	}

	v := r.judge(ctx, plan, caller, answer != nil)
	if answer != nil {
		v = v.given(answer)
	}
	if v.decision != approval.Block && mayDestroy(plan) {
		deed := r.deed(caller, plan, v)
		var forecast undo.Forecast
		if v.decision == approval.Allow && first {
			v, forecast = r.secure(ctx, deed, v, answer)
		} else {
			forecast = r.Undo.Foresee(ctx, deed)
		}
		// What it destroys depends on the calls before it.
		if alone = alone || destroys(forecast); alone && !first {
			return nil, nil, errWaitForOthers
		}
		v.question = v.withForecast(forecast)
	}
	switch v.decision {
	case approval.Ask:
		return nil, &v.question, ctx.Err()
	case approval.Allow:
		r.keepAlways(answer)
		return &job{call: c, plan: plan, unconfined: v.question.Unconfined, alone: alone || answer != nil, event: eventFor(plan, v, answer)}, nil, nil
	}
	r.Log.Warn("a tool call was blocked", "conversation", r.Conversation, "tool", c.Name)
	r.record(eventFor(plan, v, nil))
	return refuse(blocked(v.why), doNotRetry)
}

// callFromTool runs a call that a script makes. It cannot park the turn, so what needs a person is refused.
func (r *run) callFromTool(ctx context.Context, name, arguments string) tools.Result {
	c, err := r.caller()
	if err != nil {
		return tools.Result{Error: err.Error()}
	}
	plan, err := r.plan(ctx, c, name, arguments)
	if err != nil {
		return tools.Result{Error: err.Error()}
	}
	v := r.judge(ctx, plan, c, false)
	if v.decision == approval.Ask {
		return tools.Result{Error: "This needs a person's approval, which a script cannot wait for, so it was not run. Call " + name + " directly."}
	}
	if v.decision == approval.Allow && mayDestroy(plan) {
		if saved, ok := r.cover(ctx, r.deed(c, plan, v), nil); !ok {
			v = uncovered(v, saved)
		}
	}
	// Other calls are under way, so the events cannot wait for the turn's next commit.
	event := r.attributed(eventFor(plan, v, nil))
	if err := r.recordNow(ctx, event); err != nil {
		return tools.Result{Error: "This was not run: " + err.Error()}
	}
	if v.decision != approval.Allow {
		return tools.Result{Error: blocked(v.why), Advice: doNotRetry}
	}
	result := r.runJob(ctx, job{call: &call{Name: name}, plan: plan, unconfined: v.question.Unconfined})
	if ending := r.endingOf(event); ending != nil {
		if err := r.recordNow(ctx, r.withResult(*ending, result)); err != nil {
			r.Log.Error("cannot record the end of a call", "conversation", r.Conversation, "error", err)
		}
	}
	return result
}

// keepAlways saves the scope of the answer "always".
func (r *run) keepAlways(answer *approval.Request) {
	if answer == nil || answer.Outcome != approval.Always {
		return
	}
	if err := r.Remember(answer.Saves()); err != nil {
		r.Log.Error("cannot save an approval", "error", err)
		r.note(markup.Plain("I could not save that approval, so it holds this once only: " + err.Error()))
	}
}
