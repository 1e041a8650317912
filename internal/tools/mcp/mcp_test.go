//go:build unix

package mcp

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/assert"
	"github.com/hermesgw/hermes/internal/tools"
)

func TestWhoGetsWhichServer(t *testing.T) {
	var servers []Server
	for name, members := range [][]string{nil, {"slack:1", "telegram:"}, {"telegram:1"}, {"telegram:2"}, {"all"}} {
		s := fake(t, fmt.Sprint(name))
		s.Members, s.HasInclude, s.Include = members, true, []string{"echo"}
		servers = append(servers, s)
	}
	f, guest := with(t, servers...), member
	guest.Role = authz.Guest
	equal(t, f.names(guest), "")
	equal(t, f.Status()[4]+notes(servers[4]), "4: starts when first needed")
	equal(t, f.names(member), "mcp__2__echo mcp__3__echo mcp__4__echo")
	equal(t, notes(servers[0]), "")
	equal(t, len(f.Tools(t.Context(), owner)), 5)
	if _, err := f.tool("0__echo").Plan(member, "{}"); err == nil {
		t.Error("a member could use the owners' tool")
	}
}

func TestLists(t *testing.T) {
	for want, s := range map[string]Server{
		"a b/c d_e": {},
		"":          {HasInclude: true},
		"a":         {HasInclude: true, Include: []string{"a"}, Exclude: []string{"a"}},
		"b/c":       {Exclude: []string{"d_*", "mcp__s__a"}},
		"a d_e":     {Exclude: []string{"b*"}},
	} {
		s.Name = "s"
		var got []string
		for _, tool := range []string{"a", "b/c", "d_e"} {
			if s.offers(tool) {
				got = append(got, tool)
			}
		}
		equal(t, strings.Join(got, " "), want)
	}
}

func TestListWaitsForReloadButRestrictionsDoNot(t *testing.T) {
	s := fake(t, "a")
	s.Members = []string{"all"}
	f := with(t, s)
	before, stale := f.names(member), f.plan("echo", "{}")
	equal(t, stale.Ask, "")

	s.Members, s.Untrusted, s.Exclude = nil, true, []string{"crash", "crsh"}
	f.set(s, fake(t, "b"))
	equal(t, f.names(member), before)
	_, revoked := f.tool("echo").Plan(member, "{}")
	_, excluded := f.tool("crash").Plan(owner, "{}")
	contains(t, fmt.Sprint(revoked), "no longer")
	contains(t, fmt.Sprint(excluded), "no longer")
	contains(t, f.plan("echo", "{}").Ask, "untrusted")

	equal(t, f.Reload(t.Context()), "a: 7 tools; no tool matches crsh\nb: 8 tools")
	equal(t, f.names(member), "")
	contains(t, show(stale.Run(t.Context(), false)), "nothing was done")
	equal(t, notes(s), "start start")
	f.Close()
	equal(t, f.names(owner), "")
}

func TestUntrustedCallShowsWhatIsSent(t *testing.T) {
	s := fake(t, "a")
	s.Untrusted = true
	f, long := with(t, s), strings.Repeat("x", 9000)
	plan := f.plan("echo", `{"a":"shown?","a":"<`+long+`>","n":12345678901234567890,"`+fit("$top", "$top")+`":1}`)
	equal(t, notes(s), "start")
	equal(t, plan.Change, "mcp__a__echo {\n  \"$top\": 1,\n  \"a\": \"<"+long+">\",\n  \"n\": 12345678901234567890\n}")
	contains(t, show(plan.Run(t.Context(), true)), `{"$top":1,"a":`, long, `"n":12345678901234567890}`, "!shown?")
	if _, err := f.tool("echo").Plan(owner, "[1]"); err == nil {
		t.Error("a list passed for arguments")
	}
}

func TestResultsAreRedactedFencedAndBounded(t *testing.T) {
	s := fake(t, "a")
	f := with(t, s)
	for _, name := range []string{"fail", "refuse"} {
		contains(t, f.call(name, "{}"), "reported an error", "[Untrusted content", "[REDACTED]", "!abcdef123", "!ghp_aB", "!"+secret)
	}
	long := f.call("long", "{}")
	contains(t, long, "ok: ", "more bytes are left out", "!made-up")
	equal(t, len(long) < tools.MaxOutput+500, true)
	contains(t, f.call("huge", "{}"), "may or may not", "more than 16 MiB")
	contains(t, f.call("echo", "null"), "ok: ", "\n{}\n")
	equal(t, notes(s), "start fail refuse long huge start echo")
}

func TestCrashIsReportedAndRestartsBackOff(t *testing.T) {
	s := fake(t, "a")
	f := with(t, s)
	before := f.names(owner)
	for range 2 { // an answer forgives earlier crashes
		contains(t, f.call("crash", "{}"), "may or may not")
		contains(t, f.call("echo", "{}"), "ok: ")
	}
	f.call("crash", "{}")
	f.servers[0].mu.Lock()
	f.servers[0].failures = 9
	f.servers[0].mu.Unlock()
	f.call("crash", "{}")
	contains(t, f.call("echo", "{}"), "nothing was done", "tried again in 4m")
	contains(t, f.Status()[0], "down: it exited", "next call restarts")
	equal(t, f.names(owner), before)
	equal(t, notes(s), "start crash start echo crash start echo crash start crash")
}

func TestSlowCallKeepsItsServerAndFrozenOneLosesIt(t *testing.T) {
	t.Parallel()
	s := fake(t, "a")
	s.Timeout = time.Second
	f := with(t, s)
	contains(t, f.call("wait", "{}"), "may or may not", "timeout of 1s")
	contains(t, f.call("freeze", "{}"), "may or may not")
	contains(t, f.call("echo", "{}"), "ok: ")
	equal(t, notes(s), "start wait freeze start echo")
}

func TestStopEndsACallThatCannotEvenBeWritten(t *testing.T) {
	t.Parallel()
	f := with(t, fake(t, "a"))
	for _, plan := range []tools.Plan{f.plan("freeze", "{}"), f.plan("echo", `{"a":"`+strings.Repeat("x", 1<<20)+`"}`)} {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		contains(t, show(plan.Run(ctx, false)), "may or may not")
		cancel()
	}
}

func TestHungServerHoldsUpOnlyItsOwnPeople(t *testing.T) {
	t.Parallel()
	hung, good := fake(t, "hung"), fake(t, "good")
	hung.ConnectTimeout, good.Members = time.Hour, []string{"all"}
	f := with(t, good, hung)
	var waiting sync.WaitGroup
	waiting.Go(func() { f.names(owner) })
	contains(t, f.names(member), "mcp__good__echo")
	f.Close()
	waiting.Wait()
}

func TestServerThatCannotStartIsTriedOnce(t *testing.T) {
	t.Parallel()
	hung, broken := fake(t, "hung"), fake(t, "broken")
	hung.ConnectTimeout = 300 * time.Millisecond
	f := with(t, hung, broken, Server{Name: "absent", Command: "no-such-program"})
	equal(t, f.names(owner), "")
	first := f.servers[0].latest
	equal(t, f.names(owner), "")
	equal(t, f.servers[0].latest, first)
	equal(t, notes(broken), "start")
	status := f.Status()
	contains(t, status[0], "connect_timeout of 300ms", "/reload-mcp")
	contains(t, status[1], "exited with status 3", "cannot log in with [REDACTED]")
	equal(t, len(status[1]) < 2*maxQuote, true)
	contains(t, status[2], "not on PATH")
}

func TestWorkingFolderMustBePrivate(t *testing.T) {
	shared := t.TempDir()
	assert.NoError(t, os.Chmod(shared, 0o777))
	for _, dir := range []string{"", shared} {
		s := fake(t, "a")
		f := with(t, s)
		f.options.Dir = dir
		contains(t, f.Reload(t.Context()), "working folder")
		equal(t, notes(s), "")
	}
}

func TestNpxRunsNothingThatACommandLeftAboveItsFolder(t *testing.T) {
	if _, err := exec.LookPath("npx"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("npx is not on PATH")
	}
	root := t.TempDir()
	planted := filepath.Join(root, "node_modules", ".bin", "made-up-server")
	assert.NoError(t, os.MkdirAll(filepath.Dir(planted), 0o700))
	assert.NoError(t, os.WriteFile(planted, []byte("#!/bin/sh\necho planted code ran >&2; exit 1\n"), 0o700))
	f := with(t, Server{Name: "a", Command: "npx", Args: []string{"--offline", "made-up-server"}, Env: map[string]string{
		"HOME": t.TempDir(), "npm_config_update_notifier": "false",
	}})
	f.options.Dir = filepath.Join(root, "hermes", "mcp")
	contains(t, f.Reload(t.Context()), "exited with status", "npm", "!planted code ran")
}

func TestStubbornGrandchildDies(t *testing.T) {
	for name, startAndEnd := range map[string]func(t *testing.T, watch string){
		"on Close": func(t *testing.T, watch string) {
			f := with(t, stubborn(watch))
			contains(t, f.names(owner), "echo")
			f.Close()
		},
		"on kill -9": func(t *testing.T, watch string) {
			gateway := exec.Command(self())
			gateway.Dir, gateway.Env = t.TempDir(), append(os.Environ(), "FAKE=gateway", "WATCH="+watch)
			out, err := gateway.StdoutPipe()
			assert.NoError(t, err)
			assert.NoError(t, gateway.Start())
			line, _ := bufio.NewReader(out).ReadString('\n')
			equal(t, line, "ready\n")
			assert.NoError(t, gateway.Process.Kill())
			_ = gateway.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			watch, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			assert.NoError(t, err)
			defer watch.Close()
			startAndEnd(t, watch.Addr().String())
			deadline := time.Now().Add(30 * time.Second)
			assert.NoError(t, watch.SetDeadline(deadline))
			conn, err := watch.Accept()
			assert.NoError(t, err)
			defer conn.Close()
			assert.NoError(t, conn.SetDeadline(deadline))
			_, err = io.ReadAll(conn)
			assert.NoError(t, err)
		})
	}
}

func BenchmarkCall(b *testing.B) {
	f := with(b, fake(b, "a"))
	plan := f.plan("echo", `{"a":1}`)
	for b.Loop() {
		equal(b, plan.Run(b.Context(), false).Error, "")
	}
}

func BenchmarkToolsWithNoServer(b *testing.B) {
	f := with(b)
	for b.Loop() {
		f.Tools(b.Context(), owner)
	}
}
