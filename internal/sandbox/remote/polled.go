package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/clock"
)

// A Cloud is a machine that has neither standard input nor binary-safe output.
type Cloud interface {
	// Run runs a command with sh -c and returns its standard output, with or without standard
	// error. The command holds no secret, ends within 30 seconds, prints at most 3 MB of ASCII,
	// and may leave a detached process. Its exit code does not matter. Run must not retry a
	// request that may have arrived.
	Run(ctx context.Context, command string) (output string, err error)
	// Upload creates a file directly in /tmp, which the user of Run can read.
	Upload(ctx context.Context, path string, data []byte) error
}

// ErrTurnedAway marks an error of Cloud.Run after which it is certain that the service ran nothing.
// It says nothing of a script that an earlier Run has launched, and so is not ErrNotRun.
var ErrTurnedAway = errors.New("the request was turned away")

const (
	// pollSize is the most that one poll fetches of each stream.
	pollSize = 1 << 20
	// maxUpload is the largest piece of input.
	maxUpload = 4 << 20
	// pollAttempts lets a long command outlive a short outage. A poll starts nothing.
	pollAttempts = 4
)

// RetryPause is the wait after a poll that failed, which grows with each failure. Tests shorten it.
var RetryPause = 200 * time.Millisecond

// launch starts the uploaded script, detached. Its output goes to files, and its input comes
// from the uploads whose names arrive on the pipe "next". The second setsid forks, as it leads a
// group: with & instead, every command would ignore SIGINT.
const launch = `mkdir -m 700 "$d" && mkfifo "$d/next" && : >"$d/1" && : >"$d/2" || exit
exec 9<>"$d/next"
pid=$(setsid setsid sh "$d.sh" </dev/null 2>/dev/null); echo "$pid" >"$d/pid"
`

// detached wraps a script. $0 is the uploaded file.
const detached = `echo $$; exec >/dev/null; h_job=${0%%.sh}; rm -f "$0"
finish() { printf '%%s\n' "$1" >"$h_job/report"; exit 0; }
while read -r h_piece <&9 && [ "$h_piece" ]; do cat "$h_piece"; rm -f "$h_piece"; done |
{ (eval %s) 9>&- >>"$h_job/1" 2>>"$h_job/2"; : >"$h_job/done"; echo >&9; }
`

// poll waits up to ten seconds for news, and prints a state and the new output of each stream.
const poll = `read -r pid <"$d/pid" || { echo "hermes:lost:::"; exit; }
n=0 state=running
while [ $n -lt 60 ] && [ ! -e "$d/done" ] && kill -0 "$pid" 2>/dev/null; do
  [ $n -ge 3 ] && [ $(($(wc -c <"$d/1") + $(wc -c <"$d/2"))) -gt $((a + b)) ] && break
  n=$((n + 1)); if [ $n -lt 12 ]; then sleep 0.01; else sleep 0.2; fi
done
if [ -e "$d/done" ] || ! kill -0 "$pid" 2>/dev/null; then
  [ $(($(wc -c <"$d/1") - a)) -gt $size ] || [ $(($(wc -c <"$d/2") - b)) -gt $size ] || state=ended
fi
printf 'hermes:%s:' $state
tail -c +$((a + 1)) "$d/1" | head -c $size | base64; printf :
tail -c +$((b + 1)) "$d/2" | head -c $size | base64; printf :
[ $state = running ] || { base64 <"$d/report"; rm -rf "$d" "$d".*; }
printf :`

// OverFiles implements Machine.Exec for a Cloud. A short script costs one Upload and one Run.
func OverFiles(ctx context.Context, e Exec, cloud Cloud) (report string, err error) {
	p := &polled{Exec: e, cloud: cloud, dir: "/tmp/.hermes-" + rand.Text()}
	if err := cloud.Upload(ctx, p.dir+".sh", fmt.Appendf(nil, detached, Quote(e.Script))); err != nil {
		return "", fmt.Errorf("%w: %w", ErrNotRun, err)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	first := launch + "echo >&9\n"
	if e.Stdin != nil {
		first = launch
		go func() {
			if err := p.feed(ctx); err != nil {
				fail(fmt.Errorf("sending input: %w", err))
			}
		}()
	}
	ended, err := p.poll(ctx, first)
	if errors.Is(err, ErrTurnedAway) {
		go p.discard(context.WithoutCancel(ctx))
		return "", fmt.Errorf("%w: %w", ErrNotRun, err)
	}
	var missed error // why the poll before the last failed, which best explains a script that is gone
	for failures := 0; !ended && ctx.Err() == nil; ended, err = p.poll(ctx, "") {
		missed = err
		if err == nil {
			failures = 0
		} else if failures++; failures == pollAttempts {
			break
		}
		_ = clock.Sleep(ctx, time.Duration(failures*failures)*RetryPause) // the next poll fails if ctx has ended
	}
	if ended && err != nil {
		return "", cmp.Or(missed, err)
	}
	if ended {
		return p.report, nil
	}
	go p.discard(context.WithoutCancel(ctx))
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return "", err
}

type polled struct {
	Exec
	cloud  Cloud
	dir    string
	read   [2]int
	report string
}

func (p *polled) run(ctx context.Context, command string) (string, error) {
	return p.cloud.Run(ctx, "exec 2>/dev/null; d="+p.dir+"\n"+command)
}

func (p *polled) poll(ctx context.Context, first string) (ended bool, err error) {
	output, err := p.run(ctx, fmt.Sprintf("%sa=%d b=%d size=%d\n%s", first, p.read[0], p.read[1], pollSize, poll))
	if err != nil {
		return false, err
	}
	state, parts, err := parsePoll(output)
	if err != nil {
		return false, err
	}
	for i, to := range []io.Writer{p.Stdout, p.Stderr} {
		p.read[i] += len(parts[i])
		if to != nil && len(parts[i]) > 0 {
			_, _ = to.Write(parts[i])
		}
	}
	var whole bool
	if p.report, whole = strings.CutSuffix(string(parts[2]), "\n"); state != "running" && !whole {
		return true, errors.New("the shell ended early")
	}
	return state != "running", nil
}

// parsePoll gives the state, and then standard output, standard error and the report.
func parsePoll(output string) (state string, parts [3][]byte, err error) {
	_, answer, _ := strings.Cut(output, "hermes:")
	fields := strings.SplitN(answer, ":", 5)
	if len(fields) == 4 && fields[0] == "lost" {
		return fields[0], parts, nil
	}
	if len(fields) != 5 {
		return "", parts, errors.New("the machine's answer is cut short; its /tmp may be full")
	}
	for i := range parts {
		if parts[i], err = base64.StdEncoding.DecodeString(fields[i+1]); err != nil {
			return "", parts, fmt.Errorf("the machine's answer is garbled: %w", err)
		}
	}
	return fields[0], parts, nil
}

// feed uploads the input as it comes.
func (p *polled) feed(ctx context.Context) error {
	// The first piece may overtake the launch. A job that has ended takes no more.
	const announce = `n=0; while [ ! -s "$d/pid" ] && [ $n -lt 400 ]; do n=$((n + 1)); sleep 0.05; done
[ -p "$d/next" ] && printf '%s' 1<>"$d/next" || rm -f "$d".*`
	buffer := make([]byte, 32<<10)
	for i := 0; ; i++ {
		n, end := p.Stdin.Read(buffer)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		names := ""
		if n > 0 {
			piece := fmt.Sprintf("%s.%d", p.dir, i)
			if err := p.cloud.Upload(ctx, piece, buffer[:n]); err != nil {
				return err
			}
			names = piece + `\n`
		}
		if end != nil {
			names += `\n`
		}
		if _, err := p.run(ctx, fmt.Sprintf(announce, names)); err != nil || end != nil {
			return err
		}
		if n == len(buffer) && n < maxUpload {
			buffer = make([]byte, min(16*n, maxUpload))
		}
	}
}

// discard ends the input of a script that nobody waits for, and removes its files.
func (p *polled) discard(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	_, _ = p.run(ctx, `[ -p "$d/next" ] && echo 1<>"$d/next"; rm -rf "$d" "$d".*`)
}
