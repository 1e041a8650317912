package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/llm"
)

// ProcessName is the name of the tool that manages background commands.
const ProcessName = "process_manage"

const (
	defaultWait     = 3 * time.Minute
	defaultLogLines = 200
)

// Describe implements Tool.
func (*Processes) Describe() llm.Tool {
	return llm.Tool{
		Name: ProcessName,
		Description: "Manage this conversation's background commands. list; poll: state and new output; log: lines of output; " +
			"wait: until it ends; kill; write: send input; submit: send input and Enter; close: end its input.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"action":{"type":"string","enum":["list","poll","log","wait","kill","write","submit","close"]},` +
			`"session_id":{"type":"string","description":"From terminal. Required except for list."},` +
			`"data":{"type":"string","description":"The input. With a pty, write \\u0003 alone for Ctrl-C."},` +
			`"timeout":{"type":"integer","description":"Seconds to wait. Default 180."},` +
			`"offset":{"type":"integer","description":"Lines of the log to skip. Default: show the last ones."},` +
			`"limit":{"type":"integer","description":"Lines of the log to show. Default 200."}` +
			`},"required":["action"]}`),
	}
}

// Plan implements Tool.
func (ps *Processes) Plan(c Caller, arguments string) (Plan, error) {
	args := struct {
		Action  string `json:"action"`
		ID      string `json:"session_id"`
		Data    string `json:"data"`
		Timeout Number `json:"timeout"`
		Offset  Number `json:"offset"`
		Limit   Number `json:"limit"`
	}{Offset: -1}
	if err := Decode(arguments, &args); err != nil {
		return Plan{}, err
	}
	// What an owner started stays an owner's, should the person lose that role.
	own := slices.DeleteFunc(ps.of(c.ID), func(p *process) bool { return p.job.Session.Owner && !c.Owner })
	plan := func(run func(context.Context) Result) (Plan, error) {
		return Plan{
			Subject: strings.TrimSpace(args.Action + " " + ClipLine(args.ID, 0, 20)), Alone: true,
			Run: func(ctx context.Context, _ bool) Result { return run(ctx) },
		}, nil
	}
	if args.Action == "list" {
		return plan(func(context.Context) Result { return listProcesses(own) })
	}
	i := slices.IndexFunc(own, func(p *process) bool { return p.ID == args.ID })
	if i < 0 {
		return Plan{}, fmt.Errorf("this conversation has no process with the session_id %.40q; the action list shows those it has", args.ID)
	}
	switch p := own[i]; args.Action {
	case "poll":
		return plan(func(context.Context) Result { return ps.poll(p) })
	case "log":
		return plan(func(context.Context) Result {
			result := ps.state(p)
			text, which := p.log.page(int(args.Offset), cmp.Or(max(int(args.Limit), 0), defaultLogLines))
			result.Output, result.Note = text, result.Note+" "+which
			return result
		})
	case "wait":
		return plan(func(ctx context.Context) Result {
			return ps.wait(ctx, p, seconds(args.Timeout, defaultWait, longestTimeout))
		})
	case "kill":
		return plan(func(ctx context.Context) Result {
			p.collect()
			p.kill()
			return ps.wait(ctx, p, defaultWait)
		})
	case "write":
		return p.planInput(args.Data)
	case "submit":
		return p.planInput(args.Data + "\n")
	case "close":
		return p.planClose()
	}
	return Plan{}, errors.New(`the argument "action" must be list, poll, log, wait, kill, write, submit or close`)
}

func listProcesses(all []*process) Result {
	var lines []string
	for _, p := range all {
		lines = append(lines, fmt.Sprintf("%s %s: %q", p.ID, p.status(), p.Command))
	}
	return Result{Output: cmp.Or(strings.Join(lines, "\n"), "This conversation has no background processes.")}
}

func (ps *Processes) wait(ctx context.Context, p *process, limit time.Duration) Result {
	select {
	case <-p.done:
	case <-time.After(limit):
	case <-ctx.Done():
		return Result{Error: "The wait was cut short."}
	}
	return ps.poll(p)
}

func (ps *Processes) poll(p *process) Result {
	result := ps.state(p) // first, so that an end comes with all the output
	result.Output = p.log.news()
	return result
}

// state says how a process is. If it has ended, the model now knows.
func (ps *Processes) state(p *process) Result {
	if p.running() {
		return Result{Note: "It is still running."}
	}
	p.collect()
	result := Result{Note: "It " + p.status() + "."}
	if p.err == nil {
		explained := explainEnd(ps.opts.Runner, p.job, p.result)
		result.ExitCode, result.Advice = explained.ExitCode, explained.Advice
		result.Note = strings.TrimSpace(result.Note + " " + explained.Note)
	}
	return result
}
