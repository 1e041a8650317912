package tools

import (
	"context"
	"errors"
	"fmt"
)

// planInput puts input on the path that a command takes.
func (p *process) planInput(data string) (Plan, error) {
	before, err := p.typedSoFar()
	if err != nil {
		return Plan{}, err
	}
	after := *before
	in, err := after.take(data)
	if err != nil {
		return Plan{}, fmt.Errorf("%w; nothing was sent", err)
	}
	return p.planSending(before, in, func() Result {
		if in.send != "" {
			select {
			case p.inputs <- in.send:
			default:
				return Result{Error: "The process is not reading its input, so nothing was sent."}
			}
		}
		p.typed = &after
		result := Result{Output: fmt.Sprintf("Sent %d bytes.", len(in.send))}
		if after.held != "" {
			result.Note = `An unfinished command is held back until further input completes it. To drop it, write \u0003.`
		}
		return result
	}), nil
}

func (p *process) planClose() (Plan, error) {
	before, err := p.typedSoFar()
	if err != nil {
		return Plan{}, err
	}
	return p.planSending(before, before.keystroke("", "the end of its input"), func() Result {
		p.inputClosed = true
		close(p.inputs)
		result := Result{Output: "Its input is closed."}
		if before.held != "" {
			result.Note = "An unfinished command was dropped."
		}
		return result
	}), nil
}

// planSending calls send, under the lock, only if what was judged is still what the process would read.
func (p *process) planSending(before *typed, in input, send func() Result) Plan {
	needsOwner := p.unconfined && in.command != ""
	return Plan{
		Command: in.command, Place: before.place, LeaveSandbox: needsOwner, Alone: true,
		Run: func(_ context.Context, unconfined bool) Result {
			p.mu.Lock()
			defer p.mu.Unlock()
			switch err := p.takesInput(); {
			case err != nil:
				return Result{Error: err.Error()}
			case needsOwner && !unconfined:
				return Result{Error: "This process runs outside the sandbox, so an owner must approve its input. Nothing was sent."}
			case p.typed != before:
				return Result{Error: "Other input reached the process first, so nothing was sent."}
			}
			result := send()
			if unconfined && !p.unconfined {
				result.Advice = "This process stays in the sandbox. Run what needs the host with the terminal tool."
			}
			return result
		},
	}
}

func (p *process) typedSoFar() (*typed, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.typed == nil {
		p.typed = newTyped(p.job.Command, p.place, p.job.Terminal, p.unconfined)
	}
	return p.typed, p.takesInput()
}

func (p *process) takesInput() error {
	switch {
	case !p.running():
		return errors.New("the process " + p.status() + ", so it takes no input")
	case p.inputClosed:
		return errors.New("the input of this process is closed")
	}
	return nil
}
