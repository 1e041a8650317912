package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/sandbox"
)

const (
	// killedCode is what a shell reports for SIGKILL.
	killedCode = 137
	// killWithin is how long each step of ending a command may take.
	killWithin = 20 * time.Second
	// watchdogGrace is how long after its timeout the machine itself ends a command.
	watchdogGrace = 5 * time.Second
)

// endAll defines a function that kills the processes whose environment has the mark $1, those
// of the session $2, and the descendants of both. It stops them first, so that none can fork
// or be orphaned out of sight. It looks until two rounds find no more, as a process shows no
// environment while it starts a program.
const endAll = `end_all() {
  h_found= h_new= h_known=${2:-none}
  for h_round in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; do
    h_last=$h_new h_new=
    for h_file in $(grep -sl "HERMES_JOB=$1" /proc/[0-9]*/environ
        grep -slE "\) [^Z] ($h_known|[0-9]+ [0-9]+ ($h_known)) [^)]*\$" /proc/[0-9]*/stat); do
      h_one=${h_file#/proc/}; h_one=${h_one%/*}
      case "$h_found " in *" $h_one "*) continue;; esac
      h_new=1 h_found="$h_found $h_one" h_known="$h_known|$h_one"
      kill -STOP $h_one
    done
    [ "$h_new$h_last" ] || break
  done
  kill -KILL $h_found ${2:+-$2}
} 2>/dev/null
`

// EndAll is a script that kills every command of an Options.Run, or with "-" and a Spec.Name added, of one machine.
// An Engine whose machines outlive a crash runs it in Sweep.
func EndAll(run string) string { return endAll + "end_all " + Quote(run+"-") + "; finish ok" }

// command runs a command as the leader of a session, whose number it prints first. It looks
// for strays only among the processes that have started since, if those are few.
// The blanks are: the check of the folder, where errors go, the environment, the program, the mark and the watchdog.
const command = `exec 3>&1 4>&%[2]d 2>/dev/null
%[1]s
h_leader=$(read -r h_pid h_rest </proc/self/stat; echo $h_pid; echo $h_pid >&3
  %[6]s
  %[3]s
  exec %[4]s >&3 2>&4 3>&- 4>&-)
h_code=$? h_found= h_pid=0
set -- $h_leader; h_leader=$1; kill $2
read -r h_rest h_rest h_rest h_rest h_pid </proc/loadavg
set --
if [ $h_pid -lt $h_leader ] || [ $h_pid -gt $((h_leader + 50)) ]; then set -- /proc/[0-9]*/environ; h_pid=0; fi
while [ $h_pid -gt $h_leader ]; do [ -e /proc/$h_pid ] && set -- "$@" /proc/$h_pid/environ; h_pid=$((h_pid - 1)); done
if kill -0 -$h_leader || { [ $# != 0 ] && grep -sq HERMES_JOB=%[5]s "$@"; }; then end_all %[5]s $h_leader; fi
finish "$h_code${h_found:+ strays}"`

// watchdog keeps a timeout that the gateway no longer can, and prints its own number. An open
// file of /proc is unreadable once its process has gone, so the leader's number is never a successor's.
// The blanks are the seconds and the mark.
const watchdog = `( (trap '' HUP; trap 'kill -KILL $!; exit' TERM; sleep %d & wait $! || exit
    read -r h_alive h_rest <&5; end_all %s $h_alive) >/dev/null 3>&- 4>&- & echo $! ) 5</proc/$h_pid/stat`

// Run implements sandbox.Runner. A job without a timeout runs until ctx ends.
func (b *Backend) Run(ctx context.Context, job sandbox.Job) (result sandbox.Result, err error) {
	if strings.ContainsRune(job.Command+job.Dir, 0) {
		return result, errors.New("the command holds a NUL byte")
	} else if err := ctx.Err(); err != nil {
		return result, err
	}
	if job.Dir == "" {
		place, err := b.Locate(job.Session, "")
		if err != nil {
			return result, err
		}
		job.Dir = place.Dir
	}
	v, err := b.view(job.Session)
	if err != nil {
		return result, err
	}
	err = v.use(ctx, func(m *machine) (err error) {
		if err := v.syncCredentials(ctx, m); err != nil {
			return err
		}
		l := &launched{view: v, machine: m, job: job, mark: b.opts.Run + "-" + v.spec.Name + "-" + rand.Text(), began: make(chan struct{})}
		result, err = l.run(ctx)
		return err
	})
	return result, err
}

// A launched is one command on a machine.
type launched struct {
	*view
	machine *machine
	job     sandbox.Job
	mark    string

	// began is closed when leader, the first line of the output, is whole.
	began  chan struct{}
	leader []byte
}

type outcome struct {
	report string
	err    error
}

func (l *launched) run(ctx context.Context) (sandbox.Result, error) {
	// The script outlives ctx, so that it can be seen to end.
	running, abandon := context.WithCancel(context.WithoutCancel(ctx))
	var end outcome
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		e := Exec{Script: l.script(), Stdin: l.job.Input, Stdout: l}
		if !l.job.Terminal {
			e.Stderr = l.job.Errors
		}
		if console := l.console(); console != nil {
			end.report, end.err = l.onConsole(running, console, e)
		} else {
			end.report, end.err = l.machine.exec(running, e)
		}
	}()
	defer func() { abandon(); <-ended }()

	var timeout <-chan time.Time
	for began := l.began; ; began = nil {
		select {
		case <-began:
			if l.job.Timeout > 0 {
				timeout = time.After(l.job.Timeout)
			}
			continue
		case <-ended:
			return l.result(end)
		case <-timeout:
		case <-ctx.Done():
		}
		break
	}
	select {
	case <-l.began:
	case <-ended:
	case <-time.After(killWithin):
	}
	if err := l.kill(); err != nil {
		return sandbox.Result{}, fmt.Errorf("the command could not be ended on %s, and may still be running: %s", l.layout.Name, err.Error())
	}
	select {
	case <-ended:
	case <-time.After(drainFor):
	}
	return sandbox.Result{ExitCode: killedCode, TimedOut: ctx.Err() == nil}, ctx.Err()
}

// console is nil unless the job wants a terminal and the engine gives one.
func (l *launched) console() Console {
	if console, ok := l.machine.Machine.(Console); ok && l.job.Terminal {
		return console
	}
	return nil
}

func (l *launched) result(end outcome) (sandbox.Result, error) {
	switch {
	case errors.Is(end.err, ErrNotRun):
		return sandbox.Result{}, end.err
	case end.err != nil:
		rest := "Whatever was left of it has been ended"
		if l.kill() != nil {
			rest = "It may still be running"
		}
		return sandbox.Result{}, fmt.Errorf("contact with the command was lost on %s (%w), so its outcome is unknown: "+
			"it may have run in part or in full. %s. It was not run again", l.layout.Name, end.err, rest)
	}
	number, strays := strings.CutSuffix(end.report, " strays")
	code, err := strconv.Atoi(number)
	if err != nil {
		return sandbox.Result{}, fmt.Errorf("starting the command: %s", end.report)
	}
	return sandbox.Result{ExitCode: code, Strays: strays}, nil
}

// kill ends the command with all that it started. A machine that is too full of processes
// for that is stopped, if it is the conversation's own.
func (l *launched) kill() error {
	leader := ""
	select {
	case <-l.began:
		if pid, err := strconv.Atoi(string(bytes.TrimSpace(l.leader))); err == nil && pid > 1 {
			leader = strconv.Itoa(pid)
		}
	default:
	}
	if l.machine.doubted.Load() {
		leader = "" // the number may be another process's by now
	}
	ctx, cancel := context.WithTimeout(context.Background(), killWithin)
	defer cancel()
	err := l.use(ctx, func(m *machine) error {
		_, err := m.exec(ctx, Exec{Script: endAll + "end_all " + l.mark + " " + leader + "; finish ok"})
		return err
	})
	if l.life.Err() != nil {
		return nil // Close ends it
	} else if err != nil && l.layout.Isolated {
		ctx, cancel := context.WithTimeout(context.Background(), stopWithin)
		defer cancel()
		l.machine.doubted.Store(true)
		return l.machine.Stop(ctx)
	}
	return err
}

// Write takes the script's output.
func (l *launched) Write(p []byte) (int, error) {
	rest := p
	select {
	case <-l.began:
	default:
		line, after, whole := bytes.Cut(p, []byte("\n"))
		l.leader, rest = append(l.leader, line[:min(len(line), 20-len(l.leader))]...), after
		if whole {
			close(l.began)
		}
	}
	if len(rest) > 0 {
		_, _ = cmp.Or(l.job.Output, io.Discard).Write(rest)
	}
	return len(p), nil
}

func (l *launched) script() string {
	dir, shell := Quote(l.job.Dir), Quote(l.machine.shell)
	checks := "cd " + dir + " || finish " + Quote("workdir '"+strings.ReplaceAll(l.job.Dir, "\n", " ")+"' is not an existing folder")
	if strings.HasSuffix(l.job.Dir, strings.TrimPrefix(l.layout.Dir, "~")) { // a command may have removed the workspace
		checks = "[ -d " + dir + " ] || mkdir -p " + dir + "; " + checks
	}
	text := l.job.Command
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		text = " " + text // or the shell would take it for an option
	}
	program, errorsTo := shell+" -c "+Quote(text), 1
	switch {
	case l.console() != nil: // it stays in the terminal's session, where Ctrl-C reaches this script too
		checks += "\ntrap : INT QUIT; " + setTerminal
	case l.job.Terminal:
		checks += "\n" + borrowTerminal(program)
		program = `setsid "$@"`
	case l.job.Errors != nil:
		program, errorsTo = "setsid "+program, 2
	default:
		program = "setsid " + program
	}
	watch := ""
	if l.job.Timeout > 0 {
		watch = fmt.Sprintf(watchdog, (l.job.Timeout+watchdogGrace)/time.Second, l.mark)
	}
	return endAll + fmt.Sprintf(command, checks, errorsTo, l.environment(), program, l.mark, watch)
}

// environment is a command of the shell's own, so no value shows in a list of processes.
// Nothing is inherited from the gateway.
func (l *launched) environment() string {
	pairs := []string{"HOME=" + l.machine.home, "HERMES_HOME=" + l.machine.credentials}
	if l.job.Terminal { // what it prints is read as plain text
		pairs = append(pairs, "TERM=dumb", "PAGER=cat")
	}
	export := []string{"export"}
	for _, pair := range slices.Concat(pairs, l.settings.Passthrough, l.job.Session.Env, []string{"HERMES_JOB=" + l.mark}) {
		if name, _, ok := strings.Cut(pair, "="); ok && isName(name) && !strings.HasPrefix(name, "BUZZ_") && !strings.ContainsRune(pair, 0) {
			export = append(export, Quote(pair))
		}
	}
	return strings.Join(export, " ")
}

func isName(name string) bool {
	const letters = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return name != "" && strings.ContainsRune(letters, rune(name[0])) && strings.Trim(name, letters+"0123456789") == ""
}
