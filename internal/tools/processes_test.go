package tools

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/internal/store"
)

func TestBackgroundDialogue(t *testing.T) {
	for _, pty := range []bool{false, true} {
		w := newWorkbench(t)
		id := w.start(runArgs{Command: `printf 'Go on? '; read -r a; echo "got $a"; cat >rest; exit 3`, PTY: pty})
		w.await(id, "Go on? ")
		w.holds(w.call(runArgs{Action: "list"}).Output, id+" has been running")
		w.call(runArgs{Action: "write", ID: id, Data: "it's"})
		w.call(runArgs{Action: "submit", ID: id, Data: " fine"})
		w.await(id, "got it's fine\n")
		w.call(runArgs{Action: "close", ID: id})
		if r := w.call(runArgs{Action: "wait", ID: id}); r.ExitCode == nil || *r.ExitCode != 3 {
			t.Errorf("pty %t: %+v", pty, r)
		}
		w.holds(w.call(runArgs{Action: "submit", ID: id}).Error, "takes no input")
		w.processes.watchers.Wait()
		if len(w.reports) > 0 {
			t.Errorf("a collected end was reported: %+v", <-w.reports)
		}
	}
}

func TestShellOnATerminal(t *testing.T) {
	w := newWorkbench(t)
	id := w.start(runArgs{Command: "bash --norc", PTY: true})
	w.holds(w.call(runArgs{Action: "submit", ID: id, Data: "for i in 1 2; do"}).Note, "held back")
	w.call(runArgs{Action: "submit", ID: id, Data: "echo n$i; done; (echo a$i; exec sleep 600)"})
	w.await(id, "n1\nn2\na2\n")
	w.call(runArgs{Action: "write", ID: id, Data: "\x03"})
	w.call(runArgs{Action: "submit", ID: id, Data: "echo code $?"})
	w.await(id, "code 130")
	w.holds(w.call(runArgs{Action: "kill", ID: id}).Note, "was killed")
}

func TestForegroundTerminalIsPlainAndMasked(t *testing.T) {
	w := newWorkbench(t)
	r := w.call(runArgs{PTY: true, Command: `test -t 1 && cat && printf '\e]0;t\a\e[1;31mred\e[0m\n1%%\r2%%\n` + longSecret + `\n'`})
	if want := "red\n1%\n2%\n[REDACTED]\n"; r.Output != want {
		t.Errorf("got %+v, want %q", r, want)
	}
}

func TestEndsAreReported(t *testing.T) {
	w := newWorkbench(t)
	w.processes.grace = 0
	for _, notify := range []bool{false, true} {
		id := w.start(runArgs{Command: "echo $((6*7000001)); exit 2", Notify: notify})
		got := <-w.reports
		w.holds(got.text, id+" ended with exit code 2")
		if got.chat != "room" || got.user != "ann" || got.wake != notify || strings.Contains(got.text, "42000006") != notify {
			t.Errorf("notify %t: %+v", notify, got)
		}
	}
	w.start(runArgs{Command: "sleep 600", Timeout: 1})
	w.holds((<-w.reports).text, "time limit")
}

func TestRecoverReportsOnce(t *testing.T) {
	w := newWorkbench(t)
	id := w.start(runArgs{Command: "sleep 600", Notify: true})
	w.shutDown()
	w.holds(w.call(runArgs{Command: "true", Background: true}).Error, "stopping")
	w.boot()
	w.start(runArgs{Command: "sleep 601"})
	w.must(w.processes.Recover())
	w.must(w.processes.Recover())
	if len(w.reports) != 1 {
		t.Fatalf("%d reports", len(w.reports))
	}
	w.holds((<-w.reports).text, id+" was killed when the gateway stopped")
}

func TestProcessesBelongToTheirConversation(t *testing.T) {
	w := newWorkbench(t)
	first := w.caller
	id := w.start(runArgs{Command: "sleep 600"})
	for range maxRunning - 1 {
		w.start(runArgs{Command: "sleep 600"})
	}
	w.holds(w.call(runArgs{Command: "true", Background: true}).Error, "already has 8")
	w.caller.Owner = false
	w.holds(w.call(runArgs{Action: "submit", ID: id, Data: "y"}).Error, "no process")
	w.caller.ID, w.caller.Owner = "chat2", true
	w.holds(w.call(runArgs{Action: "list"}).Output, "no background")
	w.holds(w.call(runArgs{Action: "kill", ID: id}).Error, "no process")
	kept := w.start(runArgs{Command: "sleep 600"})

	released := w.processes.of(first.ID)
	w.must(w.db.Update(func(tx *store.Tx) { w.processes.Release(tx, first.ID) }))
	for _, p := range released {
		<-p.done
	}
	w.holds(w.call(runArgs{Action: "poll", ID: kept}).Note, "still running")
	w.shutDown()
	w.boot()
	w.must(w.processes.Recover())
	if len(w.reports) != 1 {
		t.Fatalf("%d reports", len(w.reports))
	}
	w.holds((<-w.reports).text, kept)
}

func TestUnconfinedProcessNeedsAnOwnerForAllInput(t *testing.T) {
	w := newWorkbench(t)
	plan, err := w.plan(runArgs{Command: "cat", Background: true, PTY: true})
	w.must(err)
	id := w.started(plan.Run(t.Context(), true))
	for _, args := range []runArgs{{Action: "submit", Data: "y"}, {Action: "submit"}, {Action: "write", Data: "\x1a"}, {Action: "close"}} {
		args.ID = id
		plan, err := w.plan(args)
		w.must(err)
		if v := verdictOn(t, plan.Command, plan.Place, plan.LeaveSandbox); v.Decision != approval.Ask || !v.Unconfined {
			t.Errorf("%v: %+v", args, v)
		}
		w.holds(plan.Command, "cat")
		w.holds(plan.Run(t.Context(), false).Error, "an owner must approve")
		if r := plan.Run(t.Context(), true); r.Error != "" {
			t.Errorf("%v: %+v", args, r)
		}
	}
}

func TestInputIsSentOnlyAsJudged(t *testing.T) {
	w := newWorkbench(t)
	id := w.start(runArgs{Command: "sleep 600"})
	stale, err := w.plan(runArgs{Action: "submit", ID: id, Data: "b"})
	w.call(runArgs{Action: "write", ID: id, Data: "a"})
	w.holds(w.finish(stale, err).Error, "Other input")

	var r Result
	for i := 0; r.Error == "" && i < 200; i++ {
		r = w.call(runArgs{Action: "submit", ID: id, Data: strings.Repeat("x", 15_000)})
	}
	w.holds(r.Error, "not reading")
}

func TestLogIsBounded(t *testing.T) {
	w := newWorkbench(t)
	id := w.start(runArgs{Command: "seq 300000"})
	r := w.call(runArgs{Action: "wait", ID: id})
	if len(r.Output) > MaxOutput+100 || !strings.HasSuffix(r.Output, "\n300000\n") || len(w.processes.all[0].log.kept.text) > 2*logSize {
		t.Errorf("%d bytes: %.100q", len(r.Output), r.Output)
	}
	for want, args := range map[string]runArgs{"299999\n300000\n": {Limit: 2}, "290001\n": {Offset: new(290_000), Limit: 1}, "": {Action: "poll"}} {
		if args.ID = id; args.Action == "" {
			args.Action = "log"
		}
		if got := w.call(args).Output; got != want {
			t.Errorf("%v: got %.100q, want %q", args, got, want)
		}
	}
}

func TestPollingNeverShowsASecretInParts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := newProcessLog(testRedactor())
		var seen string
		for text := "key " + plumSecret + "\r\nand " + kiwiSecret + " too"; text != ""; {
			n := rapid.IntRange(1, len(text)).Draw(t, "n")
			_, _ = log.Write([]byte(text[:n]))
			text, seen = text[n:], seen+log.news()
		}
		log.close()
		seen += log.news()
		if strings.Contains(seen, plumSecret[:8]) || strings.Contains(seen, kiwiSecret[:8]) || !strings.HasSuffix(seen, "and [REDACTED] too") {
			t.Fatal(seen)
		}
	})
}

func BenchmarkProcess(b *testing.B) {
	for _, lines := range []int{10, 100_000, 1_000_000} {
		w, id := newWorkbench(b), ""
		for _, c := range []struct {
			name string
			call func() Result
		}{
			{"run", func() Result {
				id = w.start(runArgs{Command: fmt.Sprintf("yes 'compiling one more file of the project' | head -n %d", lines)})
				return w.call(runArgs{Action: "wait", ID: id})
			}},
			{"log", func() Result { return w.call(runArgs{Action: "log", ID: id}) }},
		} {
			b.Run(fmt.Sprintf("%s/%d lines", c.name, lines), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					w.holds(c.call().Output, "compiling")
				}
			})
		}
	}
}
