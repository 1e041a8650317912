package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/tools"
)

// maxParallel is how many of one message's calls run at once.
const maxParallel = 8

// A job is a call that has been cleared to run.
type job struct {
	call       *call
	plan       tools.Plan
	unconfined bool
	// alone keeps the job apart from its neighbours: it changes a file, or a person approved it.
	alone bool
	// event goes on the audit trail as the job starts.
	event audit.Event
}

// useTools gives every call of the model's last message a result. It reports whether the turn
// has finished or is parked.
func (r *run) useTools(ctx context.Context) (done bool, err error) {
	r.noteInterruptions()
	question, err := r.runCalls(ctx)
	switch {
	case err != nil:
		return false, err
	case question != nil:
		return true, r.park(ctx, *question)
	case r.Direct && r.Task != nil:
		return true, r.conclude(ctx, scriptResult(*r.journal.Calls[0].Result))
	case r.Direct:
		return true, r.finish(ctx, directAnswer(*r.journal.Calls[0].Result))
	}
	r.add(r.journal.results()...)
	r.journal.Calls = nil
	return false, r.save(ctx, nil)
}

// runCalls runs the calls up to the first that needs a person, and gives that one's question.
// Neighbouring calls run at once.
func (r *run) runCalls(ctx context.Context) (*approval.Request, error) {
	var batch []job
	flush := func() error {
		jobs := batch
		batch = nil
		return r.execute(ctx, jobs)
	}
	for i := range r.journal.Calls {
		c := &r.journal.Calls[i]
		if c.Result != nil {
			continue
		}
		j, question, err := r.clearToRun(ctx, c, len(batch) == 0)
		if errors.Is(err, errWaitForOthers) {
			if err := flush(); err != nil {
				return nil, err
			}
			j, question, err = r.clearToRun(ctx, c, true)
		}
		switch {
		case err != nil:
			return nil, err
		case question != nil:
			return question, flush()
		case j == nil:
			continue
		}
		batch = append(batch, *j)
		if j.alone || len(batch) == maxParallel {
			if err := flush(); err != nil {
				return nil, err
			}
		}
	}
	return nil, flush()
}

// noteInterruptions closes the calls that an earlier run started and did not see end.
func (r *run) noteInterruptions() {
	for i, c := range r.journal.Calls {
		if !c.Started || c.Result != nil {
			continue
		}
		r.journal.Calls[i].Result = interrupted()
		if c.Ending != nil {
			r.record(*c.Ending)
		}
		if c.Deed != "" {
			r.journal.Interrupted = append(r.journal.Interrupted, c.Deed)
		}
		r.note(interruptionNotice(c))
		r.Log.Warn("a tool call was interrupted", "conversation", r.Conversation, "tool", c.Name)
	}
}

func (r *run) park(ctx context.Context, question approval.Request) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	question.Timeout = r.Settings().ApprovalTimeout
	return r.save(ctx, func(tx *store.Tx) { r.Person.Prompt(tx, question) })
}

// execute records that the jobs start, runs them at once, and takes their results.
func (r *run) execute(ctx context.Context, jobs []job) error {
	if len(jobs) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	for _, j := range jobs {
		j.call.Started, j.call.Deed, j.call.Subject = true, cmp.Or(j.plan.Command, j.plan.Change), j.plan.Writes+j.plan.Subject
		j.call.Ending = r.endingOf(r.attributed(j.event))
		r.record(j.event)
	}
	if err := r.save(ctx, nil); err != nil {
		return err
	}

	type ending struct {
		job    job
		result tools.Result
	}
	endings := make(chan ending, len(jobs))
	for _, j := range jobs {
		r.Person.Progress(j.call.Name, j.plan.Command+j.plan.Writes+j.plan.Subject)
		go func() { endings <- ending{j, r.runJob(ctx, j)} }()
	}
	var err error
	for range jobs {
		e := <-endings
		if ctx.Err() != nil && e.result.Error != "" {
			continue // killed, so it stays on record as interrupted
		}
		r.settle(e.job.call, e.job.plan, e.result)
		// The last result commits with what follows from it.
		if slices.ContainsFunc(r.journal.Calls, func(c call) bool { return c.Result == nil }) {
			err = errors.Join(err, r.save(ctx, nil))
		}
	}
	if slices.ContainsFunc(jobs, func(j job) bool { return j.call.Result == nil }) {
		return errors.Join(err, ctx.Err())
	}
	return err
}

func (r *run) runJob(ctx context.Context, j job) (result tools.Result) {
	began := time.Now()
	defer func() {
		if p := recover(); p != nil {
			r.Log.Error("a tool panicked", "tool", j.call.Name, "panic", fmt.Sprint(p), "stack", string(debug.Stack()))
			result = tools.Result{Error: "The tool failed with an internal error, perhaps after doing part of its work."}
		}
		r.Log.Info("tool ran", "conversation", r.Conversation, "tool", j.call.Name, "unconfined", j.unconfined,
			"failed", result.Error != "", "took", time.Since(began).Round(time.Millisecond))
	}()
	return j.plan.Run(r.capped(ctx), j.unconfined)
}

// settle gives a call its result.
func (r *run) settle(c *call, plan tools.Plan, result tools.Result) {
	result.Error = r.Redactor.Values(result.Error)
	if c.Ending != nil {
		r.record(r.withResult(*c.Ending, result))
	}
	c.Result, c.Ending = &result, nil
	switch {
	case plan.Writes == "":
	case result.Error == "":
		delete(r.journal.FailedEdits, plan.Writes)
	case r.journal.FailedEdits == nil:
		r.journal.FailedEdits = map[string]string{plan.Writes: result.Error}
	default:
		r.journal.FailedEdits[plan.Writes] = result.Error
	}
}
