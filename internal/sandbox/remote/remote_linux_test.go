package remote_test

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/sandbox/remote"
	"github.com/hermesgw/hermes/internal/sandbox/sandboxtest"
)

func TestSuiteOverStreams(t *testing.T) {
	t.Parallel()
	sandboxtest.Need(t, "python3")
	h := newHost(t, "/usr/bin")
	sandboxtest.Run(t, sandboxtest.Subject{Open: h.open, Break: h.disconnect, Shared: true})
}

func TestSuiteOverFilesWithBusybox(t *testing.T) {
	t.Parallel()
	h := newHost(t, sandboxtest.Busybox(t, t.TempDir())+"/bin")
	h.polled = true
	sandboxtest.Run(t, sandboxtest.Subject{Open: h.open, Break: h.disconnect, Shared: true, NoTerminal: true})
}

func TestSuiteWithScriptForATerminal(t *testing.T) {
	t.Parallel()
	bin := sandboxtest.Busybox(t, t.TempDir()) + "/bin"
	if err := os.Symlink(sandboxtest.Need(t, "script"), bin+"/script"); err != nil {
		t.Fatal(err)
	}
	h := newHost(t, bin)
	sandboxtest.Run(t, sandboxtest.Subject{Open: h.open, Break: h.disconnect, Shared: true})
}

func shellOn(t testing.TB, h *host, home string, settings remote.Settings) sandboxtest.Shell {
	h.run = rand.Text()
	backend := remote.New(remote.Options{Engine: h, Run: h.run, HermesHome: home, Settings: func() remote.Settings { return settings }})
	t.Cleanup(func() { backend.Close() })
	return sandboxtest.Shell{TB: t, Backend: backend, Session: sandbox.Session{ID: "a", Owner: true}}
}

func TestATimeoutHoldsWithoutTheGateway(t *testing.T) {
	t.Parallel()
	h := newHost(t, sandboxtest.Busybox(t, t.TempDir())+"/bin")
	h.polled = true
	shellOn(t, h, t.TempDir(), remote.Settings{}).ExpectTimeoutAfter(h.cut)
}

func TestAMachineRunsOnlyWhileItIsUsed(t *testing.T) {
	t.Parallel()
	h := newHost(t, "/usr/bin")
	s := shellOn(t, h, t.TempDir(), remote.Settings{Idle: time.Millisecond})
	if s.Backend.Folder(s.Session) == "" || s.Backend.Confinement(s.Session).Mode != sandbox.Elsewhere || h.starts.Load() != 0 {
		t.Error("describing a machine started it")
	}
	input, feed := io.Pipe()
	var output sandboxtest.Output
	go func() {
		_, _, _ = s.Try(t.Context(), sandbox.Job{Command: "echo began; cat", Input: input, Output: &output})
	}()
	output.Await(t, "began")
	stops := h.stops.Load()
	s.Expect("true", "")
	s.Expect("sleep 0.05", "")
	if h.stops.Load() != stops {
		t.Error("the machine was stopped under a command")
	}
	feed.Close()
	sandboxtest.Eventually(t, "the stop", func() bool { return h.stops.Load() == h.starts.Load() })
	s.Expect("echo again", "again\n")
}

func TestTheRecordLastsWhileAMachineMayRun(t *testing.T) {
	h, record := newHost(t, "/usr/bin"), t.TempDir()+"/used/record"
	h.run = rand.Text()
	for _, step := range []struct{ down, afterCrash, stays bool }{{false, false, false}, {true, false, false}, {true, true, true}, {false, true, false}} {
		if step.afterCrash {
			if err := os.WriteFile(record, nil, 0o600); err != nil || !remote.Abandoned(record) {
				t.Fatal("a record that nobody holds is not abandoned", err)
			}
		}
		if h.disconnect(); step.down {
			h.cut()
		}
		backend := remote.New(remote.Options{Engine: h, Record: record})
		if err := backend.Sweep(t.Context()); (err != nil) != step.down || remote.Abandoned(record) {
			t.Errorf("%+v: the sweep gave %v, or the record is not held", step, err)
		}
		if err := backend.Close(); err != nil || remote.Abandoned(record) != step.stays {
			t.Errorf("%+v: closing gave %v, or the wrong record", step, err)
		}
	}
}

func TestTheOwnersFolder(t *testing.T) {
	h := newHost(t, "/usr/bin")
	shellOn(t, h, t.TempDir(), remote.Settings{Cwd: "~/project"}).Expect(`mkdir ~/project; basename "$PWD"`, sandbox.FolderName("a")+"\n")
	s := shellOn(t, h, t.TempDir(), remote.Settings{Cwd: "~/project"})
	s.Expect(`basename "$PWD"`, "project\n")
	s.Session.Owner = false
	s.Expect(`basename "$PWD"`, sandbox.FolderName("a")+"\n")
}

func TestSafeRoots(t *testing.T) {
	home := t.TempDir()
	for root, allowed := range map[string]string{home: "file", "~/project": "~/project/file"} {
		s := shellOn(t, newHost(t, "/usr/bin"), home, remote.Settings{WriteSafeRoots: []string{root}})
		s.Expect("mkdir ~/project; ln -s ~ up; ln -s ~ ~/project/up", "")
		files, _ := s.Backend.Files(s.Session)
		for _, name := range []string{"file", "~/project/file", "up/file", "~/project/up/file"} {
			if err := files.WriteFile(name, nil, false); (err == nil) != (name == allowed) {
				t.Errorf("under %s, a write to %s gave %v", root, name, err)
			}
		}
	}
}

func TestACredentialFileThatBecameALinkIsRefused(t *testing.T) {
	home := t.TempDir()
	if err := errors.Join(os.WriteFile(home+"/.env", []byte("key"), 0o600), os.Symlink(".env", home+"/token.json")); err != nil {
		t.Fatal(err)
	}
	s := shellOn(t, newHost(t, "/usr/bin"), home, remote.Settings{CredentialFiles: []string{home + "/token.json"}})
	if output, _, err := s.Try(t.Context(), sandbox.Job{Command: `cat "$HERMES_HOME/token.json"`}); err == nil || output != "" {
		t.Errorf("got %q and %v", output, err)
	}
}

// readTree reads every file, as a search does, and counts the bytes.
func readTree(s sandboxtest.Shell) (size int64) {
	files, _ := s.Backend.Files(s.Session)
	err := files.Walk(".", func(e sandbox.Entry) error {
		if e.IsDir {
			return nil
		}
		file, err := e.Open()
		if err != nil {
			return err
		}
		defer file.Close()
		n, err := io.Copy(io.Discard, file)
		size += n
		return err
	})
	if err != nil {
		s.Fatal(err)
	}
	return size
}

// Each script is a round trip, which takes an engine or a cloud far longer than a file does.
func TestAWalkTakesFewScripts(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]int64{
		"for i in $(seq 3000); do echo >$i; done":    3000,
		"yes | head -c 36000000 | split -a3 -b60000": 36_000_000, // more than a batch holds
	} {
		h := newHost(t, "/usr/bin")
		s := shellOn(t, h, t.TempDir(), remote.Settings{})
		s.Expect(command, "")
		h.scripts.Store(0)
		if got := readTree(s); got != want || h.scripts.Load() > 5 {
			t.Errorf("%s: read %d bytes with %d scripts", command, got, h.scripts.Load())
		}
	}
}

func BenchmarkWalk(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			h := newHost(b, "/usr/bin")
			s := shellOn(b, h, b.TempDir(), remote.Settings{})
			s.Expect("mkdir d; for i in $(seq "+strconv.Itoa(n)+"); do echo $i >d/$i; done", "")
			h.scripts.Store(0)
			for b.Loop() {
				readTree(s)
			}
			b.ReportMetric(float64(h.scripts.Load())/float64(b.N), "scripts/op")
		})
	}
}
