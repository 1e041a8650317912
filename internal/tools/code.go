package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed" // for the Python module
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
)

const (
	// maxCode keeps the command below Linux's limit on one argument, 128 KiB.
	maxCode            = 100_000
	maxScriptRequest   = 16 << 20
	defaultScriptCalls = 50
	defaultScriptTime  = 5 * time.Minute
)

// A script's tool calls travel on the job's standard error, and the replies on its input, which
// every backend can carry. These redirections move both aside, to where hermes_tools expects them.
const pythonCommand = "python3 - 3<&0 4>&2 2>&1 "

// installModule saves its input as hermes_tools and prints the PYTHONPATH that finds it. An
// unconfined script's copy lands in the real cache, where no confined command can change it.
const installModule = `exec 2>&1; command -v python3 >/dev/null || exit 127
d=${XDG_CACHE_HOME:-$HOME/.cache}/hermes-tools
mkdir -p "$d" && f=$(mktemp "$d/XXXXXX") && cat >"$f" && mv -f "$f" "$d/hermes_tools.py" &&
printf '\n%s' "$d${PYTHONPATH:+:$PYTHONPATH}"`

//go:embed hermes_tools.py
var pythonModule string

var scriptTools = []string{TerminalName, "read_file", "write_file", "patch", "search_files", "web_search", "web_extract"}

// Code is the tool execute_code, which runs Python.
type Code struct {
	Runner   sandbox.Runner
	Redactor *redact.Redactor
	// Timeout and MaxCalls bound one script. Zero means five minutes, and 50 tool calls.
	Timeout  time.Duration
	MaxCalls int
}

// Describe implements Tool.
func (Code) Describe() llm.Tool {
	return llm.Tool{
		Name: "execute_code",
		Description: "Run a Python script where commands run, and get what it prints. Use it to chain or filter many tool calls: " +
			"from hermes_tools import " + strings.Join(scriptTools, ", ") + ". They take those tools' arguments and return a dict " +
			"with output, and perhaps exit_code, error and note. A call that needs a person's approval is refused there.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"code":{"type":"string","description":"The script."}},"required":["code"]}`),
	}
}

// Plan implements Tool.
func (t Code) Plan(c Caller, arguments string) (Plan, error) {
	var args struct {
		Code string `json:"code"`
	}
	switch err := Decode(arguments, &args); {
	case err != nil:
		return Plan{}, err
	case strings.TrimSpace(args.Code) == "":
		return Plan{}, Required("code")
	case strings.ContainsRune(args.Code, 0):
		return Plan{}, errors.New("a script cannot hold a NUL character")
	case len(args.Code) > maxCode:
		return Plan{}, fmt.Errorf("a script is limited to %d bytes; put its data in a file", maxCode)
	}
	place, err := t.Runner.Locate(c.Session, "")
	if err != nil {
		return Plan{}, err
	}
	job := sandbox.Job{
		Session: c.Session, Dir: place.Dir, Backend: place.Backend, Timeout: cmp.Or(t.Timeout, defaultScriptTime), Strict: true,
		Command: pythonCommand + strings.TrimSuffix(hereDocument("PYTHON", args.Code), "\n"),
	}
	return Plan{
		Command: job.Command, Place: place, Alone: true,
		Run: func(ctx context.Context, unconfined bool) Result {
			job.Unconfined = unconfined
			return t.run(ctx, c, job)
		},
	}, nil
}

func (t Code) run(ctx context.Context, c Caller, job sandbox.Job) Result {
	path, err := t.install(ctx, job)
	if err != nil {
		return Result{Error: t.Redactor.Output(err.Error())}
	}
	job.Session.Env = append(slices.Clip(job.Session.Env), "PYTHONPATH="+path, "PYTHONUNBUFFERED=1", "PYTHONUTF8=1")
	if job.Unconfined && t.Runner.Confinement(c.Session).Mode == sandbox.Confined {
		// Otherwise a file that a confined command left in the folder could stand in for a module.
		job.Session.Env = append(job.Session.Env, "PYTHONSAFEPATH=1")
	}
	requests, requestWriter := io.Pipe()
	replyReader, replies := io.Pipe()
	job.Input, job.Errors = replyReader, requestWriter

	// The script's calls end with it. The deadline frees a run that is stuck on a request which nobody reads.
	calling, stopCalls := context.WithTimeout(ctx, job.Timeout+time.Second)
	defer stopCalls()
	defer context.AfterFunc(calling, func() { requests.Close(); replyReader.Close() })()
	ended := make(chan Result, 1)
	go func() {
		ended <- runToEnd(ctx, t.Runner, t.Redactor, job)
		stopCalls()
	}()
	t.serve(calling, c, requests, replies)
	result := <-ended
	replyReader.Close()
	if result.Advice != "" {
		result.Advice = "If the script needs more, run it with the terminal tool and unconfined: true, which asks an owner."
	}
	return result
}

func (t Code) install(ctx context.Context, job sandbox.Job) (pythonPath string, err error) {
	var output excerpt
	job.Command, job.Input, job.Output = installModule, strings.NewReader(pythonModule), &output
	switch ended, err := t.Runner.Run(ctx, job); {
	case err != nil:
		return "", err
	case ended.ExitCode == 127:
		return "", errors.New("python3 is not installed, or not in a folder on PATH that this conversation may read; " +
			"use the terminal, or ask the operator to install it")
	case ended.ExitCode != 0:
		return "", fmt.Errorf("cannot save the module hermes_tools: %.500s", output.String())
	}
	text := output.String()
	return text[strings.LastIndexByte(text, '\n')+1:], nil
}

// serve answers a script's tool calls, one at a time, until ctx ends.
func (t Code) serve(ctx context.Context, c Caller, requests *io.PipeReader, replies *io.PipeWriter) {
	defer requests.Close()
	defer replies.Close()
	lines, encoder := bufio.NewScanner(requests), json.NewEncoder(replies)
	lines.Buffer(nil, maxScriptRequest)
	limit := cmp.Or(t.MaxCalls, defaultScriptCalls)
	for calls := 0; lines.Scan() && ctx.Err() == nil; {
		if !bytes.HasPrefix(lines.Bytes(), []byte("{")) {
			continue // the shell's own warnings come this way too
		}
		reply := Result{Error: fmt.Sprintf("A script may make %d tool calls, and this one has.", limit)}
		if calls++; calls <= limit {
			reply = callForScript(ctx, c, lines.Text())
		}
		reply.Advice = ""
		if encoder.Encode(reply) != nil {
			return
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		requests.Close() // the script reads the reply only when it has written all
		_ = encoder.Encode(Result{Error: "The call is over 16 MiB. This script can make no more."})
	}
}

func callForScript(ctx context.Context, c Caller, line string) Result {
	var request struct {
		Tool      string          `json:"tool"`
		Arguments json.RawMessage `json:"arguments"`
	}
	if err := Decode(line, &request); err != nil {
		return Result{Error: err.Error()}
	}
	if c.Use == nil || !slices.Contains(scriptTools, request.Tool) {
		return Result{Error: fmt.Sprintf("A script cannot call the tool %.40q.", request.Tool)}
	}
	return c.Use(ctx, request.Tool, string(request.Arguments))
}
