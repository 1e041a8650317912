package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// Bootstrap is what a Shell runs with sh -c. It says that it is ready, and then takes the
// script from the first line of its input. Any login shell passes it on, once quoted.
const Bootstrap = `printf "\000hermes\000" && LC_ALL=C read -r h_script && eval "$h_script"`

const (
	ready = "\x00hermes\x00"
	// readyWithin bounds the start of a shell on a machine that is running.
	readyWithin = time.Minute
	// drainFor is how long standard error is still read after the report.
	drainFor = 2 * time.Second
)

// A Shell runs sh -c Bootstrap on a machine, with these streams. It returns when that has ended
// and its output is written, or soon after ctx ends. It must not wait for a Read of stdin.
// Its error is used only to explain a script that gave no report.
type Shell func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) error

// OverStreams implements Machine.Exec for an engine that has standard input and binary-safe output.
func OverStreams(ctx context.Context, e Exec, shell Shell) (report string, err error) {
	nonce := rand.Text()
	out := &frame{to: e.Stdout, errors: e.Stderr, end: []byte("\x00" + nonce), ready: make(chan struct{}), done: make(chan struct{})}
	defer out.close()
	stdin, feed := io.Pipe()
	defer stdin.Close()
	// After the report, the shell is left to end by itself.
	running, abandon := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan error, 1)
	go func() {
		defer abandon()
		ended <- shell(running, stdin, out, writerFunc(out.writeError))
	}()

	select {
	case <-out.ready:
	case err := <-ended:
		return "", fmt.Errorf("%w: %w", ErrNotRun, out.explain(err))
	case <-time.After(readyWithin):
		abandon()
		return "", fmt.Errorf("%w: no shell started within %v", ErrNotRun, readyWithin)
	case <-ctx.Done():
		abandon()
		return "", fmt.Errorf("%w: %w", ErrNotRun, ctx.Err())
	}
	go func() {
		script := `finish() { printf '\000%s%s\000' ` + nonce + ` "$1"; exit 0; }` + "\n" + e.Script
		if _, err := io.WriteString(feed, oneLine(script)); err == nil && e.Stdin != nil {
			_, _ = io.Copy(feed, e.Stdin)
		}
		feed.Close()
	}()

	select {
	case <-out.done:
		time.AfterFunc(drainFor, abandon)
		if e.Stderr != nil {
			<-ended
		}
	case err := <-ended:
		select {
		case <-out.done:
		default:
			return "", out.explain(err)
		}
	case <-ctx.Done():
		abandon()
		return "", ctx.Err()
	}
	return out.report, nil
}

// oneLine is a line that runs script. The shell's own IFS supplies the newlines.
func oneLine(script string) string {
	return "h_nl=${IFS#??}; eval " + strings.ReplaceAll(Quote(script), "\n", `'"$h_nl"'`) + " # end\n"
}

// A frame passes on the output that lies between the sign of readiness and the report.
type frame struct {
	end         []byte
	ready, done chan struct{}
	report      string

	mu              sync.Mutex
	to              io.Writer
	began, finished bool
	held            []byte // what may be the start of a mark

	errorsMu  sync.Mutex
	errors    io.Writer
	complaint []byte // the start of standard error
}

// maxReport bounds what is held back for a report.
const maxReport = 16 << 10

// Write never fails: a script must not block because its output has nowhere to go.
func (f *frame) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.finished {
		return len(p), nil
	}
	data := append(f.held, p...)
	if !f.began { // a login shell may print first
		var rest []byte
		if _, rest, f.began = bytes.Cut(data, []byte(ready)); !f.began {
			f.held = bytes.Clone(data[max(0, len(data)-len(ready)):])
			return len(p), nil
		}
		data = rest
		close(f.ready)
	}
	at := bytes.Index(data, f.end)
	if at < 0 {
		if at = bytes.LastIndexByte(data, 0); at < 0 || !bytes.HasPrefix(f.end, data[at:]) {
			at = len(data)
		}
	}
	if at > 0 {
		_, _ = f.to.Write(data[:at])
	}
	f.held = append(data[:0], data[at:]...)
	if rest, marked := bytes.CutPrefix(f.held, f.end); marked {
		if report, _, whole := bytes.Cut(rest, []byte{0}); whole || len(report) > maxReport {
			f.report, f.finished = string(report), true
			close(f.done)
		}
	}
	return len(p), nil
}

func (f *frame) writeError(p []byte) (int, error) {
	f.errorsMu.Lock()
	defer f.errorsMu.Unlock()
	select {
	case <-f.ready:
	default: // the engine's own complaint, or a login shell's
		f.complaint = append(f.complaint, p[:min(len(p), max(0, 1000-len(f.complaint)))]...)
		return len(p), nil
	}
	if f.errors != nil {
		_, _ = f.errors.Write(p)
	}
	return len(p), nil
}

func (f *frame) explain(err error) error {
	f.errorsMu.Lock()
	defer f.errorsMu.Unlock()
	err = cmp.Or(err, errors.New("the shell ended early"))
	if complaint := bytes.TrimSpace(f.complaint); len(complaint) > 0 {
		return fmt.Errorf("%s (%w)", complaint, err)
	}
	return err
}

func (f *frame) close() {
	f.errorsMu.Lock()
	f.errors = nil
	f.errorsMu.Unlock()
	f.mu.Lock()
	f.finished = true
	f.mu.Unlock()
}
