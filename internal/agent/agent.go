// Package agent runs a turn: the loop between a model and its tools.
//
// A turn is a journal on disk. Run carries it as far as it can, and takes it up from the
// same point after a person's answer or a crash.
package agent

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/budget"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// An Agent runs turns. Different conversations may use it at once.
type Agent struct {
	DB       *store.DB
	Policy   *approval.Policy
	Runner   sandbox.Runner
	Files    sandbox.FileSystem
	Redactor *redact.Redactor
	Budgets  budget.Budgets
	Undo     Undo
	Trail    *audit.Trail
	Log      *slog.Logger
	// Settings gives the present settings.
	Settings func() *Settings
	// Remember saves what the answer "always" adds to the operator's lists.
	Remember func(allowlist, outside []string) error
	Skills   Skills
	// Keepers let go of a conversation when it is forgotten.
	Keepers []tools.Keeper
	// Orders are the chat commands that other packages carry out, by name.
	Orders map[string]Order
	// GaveUp, if set, is called when a turn ends without the model's answer.
	GaveUp func()
}

// An Order carries out a chat command in its conversation's turn, and gives the answer as plain text.
type Order func(ctx context.Context, c tools.Caller, argument string) string

// Settings are what the operator may change while turns run.
type Settings struct {
	// Model gives the model that a conversation has chosen, or for "" the operator's. Its
	// error says what to do.
	Model   func(choice string) (Model, error)
	Channel func(platforms.Chat) Channel
	// Personalities are instructions that /personality chooses by name, in lower case.
	Personalities map[string]string
	Compression   Compression
	// MaxSteps limits the model calls of one turn.
	MaxSteps int
	// Transcribe is nil if voice cannot be turned into text, and NoTranscription then says what to do.
	Transcribe      func(ctx context.Context, name string, audio io.Reader) (string, error)
	NoTranscription string

	Tools    []tools.Set
	Briefers []tools.Briefer
	// OffersFiles reports whether any of a caller's tools reaches files. A turn without one sends none.
	OffersFiles func(tools.Caller) bool
	// NoShell says why there are no tools for commands and files, if that was not the operator's choice.
	NoShell         string
	ApprovalTimeout time.Duration
	// ReportFailedEdits adds a footer to a reply when a file could not be changed.
	ReportFailedEdits bool
}

// A Model is a provider and what is known about it.
type Model struct {
	llm.Provider
	Name string
	// ContextLength is its window in tokens, or 0 if unknown.
	ContextLength int
}

// Skills are instructions that a person can call up, and that may grant variables and files.
type Skills interface {
	Has(name string) bool
	Load(c tools.Caller, name string) (string, error)
	Granted(tx *store.Tx, conversation string) (env, files []string)
}

// Run returns nil once the turn has finished or waits for a person. After an error the turn
// is unfinished: the caller runs it again later, or calls Abandon.
func (a *Agent) Run(ctx context.Context, t Turn) error {
	r := &run{Agent: a, Turn: t}
	if err := a.DB.View(r.load); err != nil {
		return err
	}
	if r.request != nil && r.request.Outcome == approval.Waiting {
		return nil
	}
	ctx = r.metered(ctx)
	defer r.payRest()
	if done, err := r.begin(ctx); done || err != nil {
		return err
	}
	for ctx.Err() == nil {
		next := r.think
		if len(r.journal.Calls) > 0 {
			next = r.useTools
		}
		if done, err := next(ctx); done || err != nil {
			return err
		}
	}
	return ctx.Err()
}

// begin does what a chat command or a task needs before the loop. It reports whether the turn has finished.
func (r *run) begin(ctx context.Context) (done bool, err error) {
	switch {
	case r.Order != "" && r.journal.Direct:
		return true, r.finish(ctx, markup.Plain(fmt.Sprintf("⚠️ Your /%s was interrupted when the gateway stopped. It may have had its effect, "+
			"and I have not done it again. Check how things stand before you repeat it.", r.Order)))
	case r.begun:
	case r.Order != "":
		return r.obey(ctx)
	case r.Task != nil:
		c, err := r.caller()
		if err != nil {
			return false, err
		}
		if err := r.openTask(c); err != nil {
			return true, r.conclude(ctx, task.Result{Failure: err.Error()})
		}
	}
	return false, nil
}

// Abandon ends a conversation's unfinished turn, and leaves a history that a model accepts.
// text is the turn's message, if /retry may send it again. Abandon reports whether a tool had
// started and not finished.
func (a *Agent) Abandon(tx *store.Tx, conversation, text, reason string) (cutShort bool) {
	j, open := journals.Get(tx, conversation)
	if !open {
		kept, _ := accounts.Get(tx, conversation)
		kept.Unanswered = &llm.Message{Role: llm.User, Text: text}
		accounts.Put(tx, conversation, kept)
		return false
	}
	for i, c := range j.Calls {
		switch {
		case c.Result != nil:
		case c.Started:
			cutShort, j.Calls[i].Result = true, interrupted()
			if c.Ending != nil {
				a.Trail.Add(tx, *c.Ending)
			}
		default:
			j.Calls[i].Result = &tools.Result{Error: "This was not run."}
		}
	}
	if !j.Direct {
		appendHistory(tx, conversation, append(j.results(), closingNote(reason)))
	}
	journals.Delete(tx, conversation)
	return cutShort
}

// Forget erases a conversation's history, and all that its tools hold for it.
func (a *Agent) Forget(tx *store.Tx, conversation string) {
	for _, key := range history.Keys(tx, store.ListPrefix(conversation)) {
		history.Delete(tx, key)
	}
	accounts.Delete(tx, conversation)
	for _, keeper := range a.Keepers {
		keeper.Release(tx, conversation)
	}
}

// Remembers reports whether a conversation has a history.
func (a *Agent) Remembers(tx *store.Tx, conversation string) bool {
	_, found := history.First(tx, store.ListPrefix(conversation))
	return found
}

// HasSkill reports whether a chat command's name is a skill's.
func (a *Agent) HasSkill(name string) bool { return a.Skills.Has(name) }
