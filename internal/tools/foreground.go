package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
)

func runToEnd(ctx context.Context, runner sandbox.Runner, redactor *redact.Redactor, job sandbox.Job) Result {
	// Secrets are masked before the middle is cut out, so that the cut cannot leave half of one.
	var output excerpt
	masked := redactor.Writer(&output)
	job.Output = masked
	if job.Terminal {
		job.Output = &plainText{to: masked}
	}
	ended, err := runner.Run(ctx, job)
	if err := errors.Join(err, masked.Close()); err != nil {
		return Result{Output: output.String(), Error: err.Error()}
	}
	result := explainEnd(runner, job, ended)
	result.Output = output.String()
	return result
}

func explainEnd(runner sandbox.Runner, job sandbox.Job, ended sandbox.Result) Result {
	result := Result{ExitCode: &ended.ExitCode}
	switch {
	case ended.TimedOut:
		result.Error = fmt.Sprintf("The command timed out after %v. It was killed with all that it started.", job.Timeout)
	case ended.Blocked:
		result.Note = "The sandbox may have stopped this. " + runner.Confinement(job.Session).Reach
		result.Advice = "If the command needs more, run it again with unconfined: true, which asks an owner."
	case ended.Strays:
		result.Note = "Processes that were still running when the command ended have been killed."
	}
	return result
}

// The model gets this much of the start and of the end of an output.
const (
	excerptHead = 20_000
	excerptTail = 30_000
)

// An excerpt keeps the start and the end of a stream of any length.
type excerpt struct {
	head, tail []byte
	total      int64
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.total += int64(len(p))
	n := min(len(p), excerptHead-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, last(p[n:], excerptTail)...)
	if len(e.tail) > 2*excerptTail {
		e.tail = append(e.tail[:0], last(e.tail, excerptTail)...)
	}
	return len(p), nil
}

func (e *excerpt) String() string {
	tail, gap := last(e.tail, excerptTail), ""
	if omitted := e.total - int64(len(e.head)+len(tail)); omitted > 0 {
		gap = fmt.Sprintf("\n[… %d bytes left out; send the output to a file to read the rest …]\n", omitted)
	}
	return strings.ToValidUTF8(string(e.head)+gap+string(tail), "\uFFFD")
}

func last(b []byte, n int) []byte { return b[max(0, len(b)-n):] }
