package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/budget"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
)

// payer is whose budget the turn is on. What the operator set up has a member's at least.
func (r *run) payer(role authz.Role) budget.Account {
	if r.Task != nil && r.User.ID == "" {
		role = max(role, authz.Member)
	}
	return budget.Account{Name: r.who(), Role: role}
}

// metered counts every model call under the context: answers, summaries, reviews and pictures.
func (r *run) metered(ctx context.Context) context.Context {
	return llm.WithMeter(ctx, func(u llm.Usage) { r.spent.Add(int64(budget.Cost(u))) })
}

// capped keeps a tool from calling a model past the cap, since one message can hold any number of calls.
func (r *run) capped(ctx context.Context) context.Context {
	return llm.WithGate(ctx, func() error {
		role, _ := r.Person.Role() // on an error, the tightest budget
		why, err := r.overBudget(role)
		if why != "" {
			return errors.New(why)
		}
		return err
	})
}

func (r *run) pay(tx *store.Tx, tokens int64) {
	if tokens > 0 {
		role, _ := r.Person.Role() // on an error, the tightest budget
		r.Budgets.Spend(tx, r.payer(role), int(tokens))
	}
}

// payRest saves what a turn that was cut short has used since its last commit.
func (r *run) payRest() {
	if tokens := r.spent.Swap(0); tokens > 0 {
		if err := r.DB.Update(func(tx *store.Tx) { r.pay(tx, tokens) }); err != nil {
			r.Log.Warn("cannot count a turn's tokens", "conversation", r.Conversation, "error", err)
		}
	}
}

// allowance gives today's use and its limit, which is 0 if there is none.
func (r *run) allowance(role authz.Role) (used, limit int, err error) {
	err = r.DB.View(func(tx *store.Tx) { used, limit = r.Budgets.Tokens(tx, r.payer(role)) })
	return used + int(r.spent.Load()), limit, err
}

// overBudget explains why the model may not be called, or gives "".
func (r *run) overBudget(role authz.Role) (string, error) {
	used, limit, err := r.allowance(role)
	if err != nil || limit == 0 || used < limit {
		return "", err
	}
	return fmt.Sprintf("I stopped: the daily budget of %d tokens for %s is used up (%d so far). It starts afresh at midnight, "+
		"and an owner can raise it under budgets in config.yaml.", limit, r.who(), used), nil
}

func (r *run) stopForBudget(ctx context.Context, text string) error {
	if r.journal.Steps > 0 { // a refusal of each later message would only repeat this
		r.record(audit.Event{Kind: audit.Refusal, Subject: "daily token budget", Outcome: "stopped"})
	}
	if r.Task != nil {
		return r.conclude(ctx, task.Result{Failure: text, OverBudget: true})
	}
	return r.giveUp(ctx, "the daily token budget is used up", text)
}
