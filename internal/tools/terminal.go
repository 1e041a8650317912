package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
)

// TerminalName is the name of the tool that runs shell commands.
const TerminalName = "terminal"

// longestTimeout caps what the model may ask for, unless the operator's default is longer.
const longestTimeout = time.Hour

// maxCommand is below Linux's limit on one argument, which would stop a command only after its approval.
const maxCommand = 130_000

// Terminal runs shell commands.
type Terminal struct {
	Runner   sandbox.Runner
	Redactor *redact.Redactor
	Timeout  time.Duration
	// Processes takes the background commands. Without it they are refused.
	Processes *Processes
	// Elsewhere says that the backend is not this machine, so there is no sandbox to leave.
	Elsewhere bool
}

// Describe implements Tool.
func (t Terminal) Describe() llm.Tool {
	sandboxed, unconfined := "Commands run in a sandbox. ",
		`,"unconfined":{"type":"boolean","description":"Ask an owner to let it run outside the sandbox. Only after the sandbox has stopped it."}`
	if t.Elsewhere {
		sandboxed, unconfined = "", ""
	}
	return llm.Tool{
		Name: TerminalName,
		Description: "Run a bash command and get its output and exit code. Each call is a new shell with no input: " +
			"files persist, but variables, cd and what & starts do not. " + sandboxed +
			"The gateway asks the person before a dangerous one, so do not ask them yourself.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"command":{"type":"string","description":"The command."},` +
			`"workdir":{"type":"string","description":"Folder to run in. Default: this conversation's working folder."},` +
			`"timeout":{"type":"integer","description":"Seconds before the command is killed."},` +
			`"background":{"type":"boolean","description":"Keep it running, for up to a day, and return a session_id for process_manage. Do not add &."},` +
			`"pty":{"type":"boolean","description":"Give it a terminal, for interactive programs."},` +
			`"notify":{"type":"boolean","description":"With background: give you a turn when it ends."}` + unconfined +
			`},"required":["command"]}`),
	}
}

// TerminalArguments are the arguments that run a command with the defaults.
func TerminalArguments(command string) string {
	encoded, _ := json.Marshal(map[string]string{"command": command}) // strings always encode
	return string(encoded)
}

// Plan implements Tool.
func (t Terminal) Plan(c Caller, arguments string) (Plan, error) {
	var args struct {
		Command          string   `json:"command"`
		Workdir          string   `json:"workdir"`
		Timeout          Number   `json:"timeout"`
		Unconfined       Flag     `json:"unconfined"`
		Background       Flag     `json:"background"`
		PTY              Flag     `json:"pty"`
		Notify           Flag     `json:"notify"`
		NotifyOnComplete Flag     `json:"notify_on_complete"`
		WatchPatterns    []string `json:"watch_patterns"`
	}
	if err := Decode(arguments, &args); err != nil {
		return Plan{}, err
	}
	switch {
	case strings.TrimSpace(args.Command) == "":
		return Plan{}, Required("command")
	case strings.ContainsRune(args.Command, 0):
		return Plan{}, errors.New("a command cannot hold a NUL character")
	case len(args.Command) > maxCommand:
		return Plan{}, fmt.Errorf("the command is over %d bytes: put its text or data in a file with write_file, and use that file", maxCommand)
	case len(args.WatchPatterns) > 0:
		return Plan{}, errors.New("watch_patterns is not supported: use notify for the end of the command, or poll its output")
	case bool(args.Background) && t.Processes == nil:
		return Plan{}, errors.New("background commands are not available: run it in the foreground, with a timeout")
	}
	place, err := t.Runner.Locate(c.Session, args.Workdir)
	if err != nil {
		return Plan{}, err
	}
	job := sandbox.Job{
		Session: c.Session, Command: args.Command, Dir: place.Dir, Backend: place.Backend, Terminal: bool(args.PTY),
		Timeout: seconds(args.Timeout, t.Timeout, longestTimeout),
	}
	if args.Background {
		job.Timeout = seconds(args.Timeout, longestLife, longestLife)
	}
	return Plan{
		Command: args.Command, Place: place, LeaveSandbox: bool(args.Unconfined),
		Run: func(ctx context.Context, unconfined bool) Result {
			job.Unconfined = unconfined
			if bool(args.Background) && ctx.Err() == nil {
				return t.Processes.start(c, job, place, bool(args.Notify || args.NotifyOnComplete))
			}
			return runToEnd(ctx, t.Runner, t.Redactor, job)
		},
	}, nil
}

// seconds gives the time that a model asked for, up to the longer of the usual and the longest.
func seconds(asked Number, usual, longest time.Duration) time.Duration {
	if asked <= 0 {
		return usual
	}
	return min(time.Duration(asked)*time.Second, max(usual, longest))
}
