// Package approval decides whether a command may run, and keeps the requests that wait for a person.
package approval

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/sandbox"
)

// A Policy is the one path that every command takes before it runs.
type Policy struct {
	// Rules gives the present rules. It is called for every command.
	Rules func() *Rules
	// Host describes the gateway. Its Dir and Home are replaced by the command's.
	Host shell.Env
	// Reviewer gives the model for smart review, or nil if there is none.
	Reviewer func() llm.Provider
	Log      *slog.Logger
}

// A Command is a command that someone wants to run, and its circumstances.
type Command struct {
	Text    string
	Place   sandbox.Place
	Sandbox sandbox.Mode
	Role    authz.Role
	Origin  Origin
	Session Session
	// LeaveSandbox says that the model asked to run it unconfined.
	LeaveSandbox bool
	// Interrupted says that the same command was cut short earlier in this turn.
	Interrupted bool
	// SkipReview sends to a person what smart review might have settled.
	SkipReview bool
}

// Check gives the verdict on a command. It runs nothing but the content scanner.
func (p *Policy) Check(ctx context.Context, c Command) Verdict {
	rules, analysis := p.Rules(), p.analyze(c.Text, c.Place)
	c.Session = c.Session.on(c.Place.Backend)

	v := Verdict{Findings: make([]Finding, len(analysis.Findings))}
	for i, f := range analysis.Findings {
		v.Findings[i] = findingOf(f)
	}
	if pattern, denied := rules.deny.Match(analysis); denied {
		v.Findings = append(v.Findings, Finding{Class: "approvals.deny", Level: Block, Detail: pattern})
	}
	if slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Level == Block }) {
		return v.decide(Block, "")
	}

	if !c.Role.May(authz.UseTools) {
		return v.decide(Block, "a "+c.Role.String()+" cannot run commands")
	}

	v.Unconfined, v.Leaving = confinement(rules, c, analysis)
	// This holds for a command that is allowed too, which may yet be asked about for another reason.
	v.ForOwners = rules.supervises(c.Role)

	if bypass := rules.bypass(c); bypass != "" {
		for i := range v.Findings {
			v.Findings[i].CoveredBy = bypass
		}
	} else if err := p.screen(ctx, rules, c, analysis, &v); err != nil {
		return v.decide(Block, err.Error())
	}
	if c.Interrupted {
		v.Findings = append(v.Findings, Finding{Class: "repeats an interrupted command", Level: Ask, Detail: "it may have run in part or in full"})
	}
	return p.settle(ctx, rules, c, analysis, v)
}

func (p *Policy) analyze(text string, place sandbox.Place) *shell.Analysis {
	env := p.Host
	env.Dir, env.Home = place.Dir, place.Home
	return shell.Analyze(text, env)
}

func (v Verdict) decide(d Decision, because string) Verdict {
	v.Decision, v.Because = d, because
	return v
}

// supervises reports whether the prompts of someone in this role go to the owners.
func (r *Rules) supervises(role authz.Role) bool {
	return r.OwnersApprove && !role.May(authz.ApproveOthers)
}

// bypass names what switches the prompts off, if anything does.
func (r *Rules) bypass(c Command) string {
	switch {
	case c.Sandbox == sandbox.Isolated:
		return "the isolated backend"
	case r.Mode == Off:
		return "approvals.mode: off"
	case r.YOLO || c.Session.YOLO && c.Role.May(authz.Administer): // /yolo lapses with the role that set it
		return "YOLO mode"
	}
	return ""
}

// confinement applies the one rule for leaving the sandbox. If the command would run
// unconfined and no standing grant lets it, leaving gives the reason for the prompt.
func confinement(rules *Rules, c Command, a *shell.Analysis) (unconfined bool, leaving string) {
	mayLeave := c.Role.May(authz.LeaveSandbox)
	switch {
	case c.Sandbox.Remote(): // nothing leads from there to this machine
		return false, ""
	case mayLeave && c.Sandbox == sandbox.Disabled:
		return true, ""
	case mayLeave && (rules.outside.MatchesWhole(a) || shell.CompileAllowlist(c.Session.Outside).Spells(a)):
		return true, ""
	case c.Sandbox != sandbox.Confined:
		return true, "this machine has no sandbox"
	case len(a.NeedsHost) > 0:
		return true, strings.Join(a.NeedsHost, "; ")
	case c.LeaveSandbox:
		return true, "the model asked for it"
	}
	return false, ""
}

// screen marks what the allowlists cover, and adds what approvals.ask and the content scanner find.
func (p *Policy) screen(ctx context.Context, rules *Rules, c Command, a *shell.Analysis, v *Verdict) error {
	granted := c.Session.Allowlist
	if rules.supervises(c.Role) { // what they granted themselves before does not count
		granted = c.Session.Vouched
	}
	session := shell.CompileAllowlist(granted)
	for i, f := range a.Findings {
		v.Findings[i].CoveredBy = coveredBy(rules.allowlist.Covers(a, f), session.Covers(a, f))
	}
	if pattern, ask := rules.ask.Match(a); ask {
		v.Findings = append(v.Findings, Finding{Class: "approvals.ask", Level: Ask, Detail: pattern})
	}

	scanned, err := rules.Tirith.scan(ctx, c.Text)
	switch {
	case err == nil:
	case ctx.Err() != nil: // not Tirith's failure, so neither failing open nor failing closed applies
		v.Findings = append(v.Findings, Finding{Class: "the content scan was cut short", Level: Ask})
	case !rules.Tirith.FailOpen:
		return fmt.Errorf("security.tirith_fail_open is false, and Tirith gave no answer: %w", err)
	case !missing(err):
		p.Log.Warn("Tirith gave no answer, so the command goes on without it", "error", err)
	}
	for _, f := range scanned {
		f.CoveredBy = coveredBy(rules.allowlist.Spells(a), session.Spells(a))
		v.Findings = append(v.Findings, f)
	}
	return nil
}

func coveredBy(allowlist, session bool) string {
	switch {
	case allowlist:
		return byAllowlist
	case session:
		return bySession
	}
	return ""
}

const (
	byAllowlist = "command_allowlist"
	bySession   = "an approval for this session"
)

// settle decides about what is left open.
func (p *Policy) settle(ctx context.Context, rules *Rules, c Command, a *shell.Analysis, v Verdict) Verdict {
	open := v.open()
	if len(open) == 0 && v.Leaving == "" {
		return v.decide(Allow, "")
	}
	weakest := coverClass
	for _, f := range open {
		weakest = min(weakest, f.cover)
	}

	if c.Origin != Chat {
		setting := "approvals." + string(c.Origin) + "_mode"
		switch {
		case v.Leaving != "" || weakest == coverNever:
			return v.decide(Block, "it needs a person's approval, and nobody is here to give it")
		case c.Origin == Background: // or anyone could skip a prompt by typing /bg
			return v.decide(Block, "a background task cannot ask for approval, so the person has to send this without /bg")
		case c.Origin == Cron && v.ForOwners: // or a job would be a member's way round the owners
			return v.decide(Block, "approvals.approvers is owners, and none is here to approve a member's job")
		case rules.Approves[c.Origin]:
			return v.decide(Allow, setting+" is approve")
		}
		return v.decide(Block, "nobody is here to approve it, and "+setting+" is deny")
	}

	if rules.Mode == Smart && weakest == coverClass && v.Leaving == "" && !c.SkipReview {
		switch p.review(ctx, rules, c, v) {
		case Allow:
			return v.decide(Allow, "smart review rated it low risk")
		case Block:
			return v.decide(Block, "smart review rated it dangerous")
		}
	}
	switch {
	case v.Unconfined && !c.Role.May(authz.LeaveSandbox): // a member's command leaves the sandbox only by an owner's answer, each time
		v.ForOwners = true
	case v.Leaving != "" && c.Sandbox == sandbox.Confined && a.RunsFile(): // which a confined command could rewrite, and so get out
	default:
		if v.Scope = v.scope(); (v.Scope.Exact || v.Scope.Outside) && a.UsesFolder() {
			v.Scope.Folder = c.Place.Dir
		}
	}
	return v.decide(Ask, "")
}
