package local

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hermesgw/hermes/internal/assert"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/stamp"
)

func (w *world) awaitSpare() *launch {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		w.spare.mu.Lock()
		waiting := w.spare.waiting
		w.spare.mu.Unlock()
		if waiting != nil {
			return waiting
		}
	}
	w.t.Fatal("no spare was started")
	return nil
}

func TestASpareTakesOnlyTheNextCommandsReach(t *testing.T) {
	eachTier(t, false, func(t *testing.T, chosen *tier) {
		w := newWorld(t, chosen, "home/.hermes")
		first, second := sandbox.Session{ID: "first"}, sandbox.Session{ID: "second"}
		w.mustRun(first, "echo private > note")
		used := w.awaitSpare()
		output := w.mustRun(second, "cat "+filepath.Join(w.workspace(first), "note")+"; echo own > note; cat note")
		if used.job.Session.ID != second.ID || strings.Contains(output, "private") || !strings.HasSuffix(output, "own\n") {
			t.Errorf("the spare served %q, and the command printed %q", used.job.Session.ID, output)
		}

		// One that has died costs the next command nothing.
		dead := w.awaitSpare()
		assert.NoError(t, syscall.Kill(dead.pid, syscall.SIGKILL))
		_, _ = dead.control.Read(make([]byte, 1)) // which ends with it
		w.mustRun(first, "cat note")

		idle := w.awaitSpare()
		w.spare.dismiss(idle)
		for deadline := time.Now().Add(30 * time.Second); syscall.Kill(idle.pid, 0) == nil; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("a dismissed spare lives on")
			}
		}
	})
}

// settledSpare waits for a spare that was started on a disk at rest.
func (w *world) settledSpare(s sandbox.Session) {
	w.mustRun(s, "true")
	w.spare.dismiss(w.awaitSpare())
	time.Sleep(stamp.Tick)
	w.mustRun(s, "true")
	w.awaitSpare()
}

func TestRulesLaidAheadFollowTheDiskAndTheSettings(t *testing.T) {
	eachTier(t, false, func(t *testing.T, chosen *tier) {
		w := newWorld(t, chosen, "home/.hermes")
		w.settings.Network, w.settings.Write = "none", []string{w.path("project")}
		w.write(w.path("home/.profile"), "old")
		w.write(w.path("home/papers/a"), "")

		w.settledSpare(owner)
		w.write(w.path("home/.profile.new"), "new")
		assert.NoError(t, os.Rename(w.path("home/.profile.new"), w.path("home/.profile")))
		w.mustRun(owner, "grep -q new ~/.profile")

		w.settledSpare(owner)
		w.settings.Write = nil
		w.mustRun(owner, "! touch "+w.path("project/a"))

		w.settledSpare(owner)
		w.mustRun(member, "! cat "+w.path("home/papers/a"))

		w.settledSpare(owner)
		assert.NoError(t, os.Rename(w.path("home/papers"), w.path("home/.ssh")))
		assert.NoError(t, os.Mkdir(w.path("home/papers"), 0o700))
		w.mustRun(owner, "! cat ~/.ssh/a && touch ~/papers/b")
	})
}

func TestRulesLaidAheadOpenNoSecretByItsHardLink(t *testing.T) {
	eachTier(t, false, func(t *testing.T, chosen *tier) {
		w := newWorld(t, chosen, "home/.hermes")
		w.write(w.path("home/.hermes/.env"), "KEY=dummy")
		assert.NoError(t, os.Link(w.path("home/.hermes/.env"), w.path("home/copy")))
		w.write(w.path("home/letter"), "")
		assert.NoError(t, os.Link(w.path("home/letter"), w.path("home/notes/letter")))
		for range 3 { // a change in /tmp makes the command start afresh
			w.settledSpare(owner)
			w.mustRun(owner, "! cat ~/copy && ! cat ~/.hermes/.env && cat ~/letter")
		}
	})
}

func TestTheUsualPlaceIsThePolicys(t *testing.T) {
	for _, hermes := range []string{"home/.hermes", "home"} {
		w := newWorld(t, nil, hermes)
		for _, w.settings.Enabled = range []bool{true, true, false, false, true} {
			for _, s := range []sandbox.Session{{ID: "owner", Owner: true}, {ID: "member"}} {
				usual, err := w.Locate(s, "")
				assert.NoError(t, err)
				exact, err := w.Locate(s, ".")
				assert.NoError(t, err)
				if _, err := os.Stat(usual.Dir); err != nil || usual != exact {
					t.Errorf("%s in %s: %+v, want %+v: %v", s.ID, hermes, usual, exact, err)
				}
			}
		}
	}
}
