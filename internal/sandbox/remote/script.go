package remote

import (
	"fmt"
	"slices"
	"strings"
	"time"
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
