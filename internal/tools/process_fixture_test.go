package tools

import (
	"encoding/json"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/sandbox/local"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

func init() {
	_ = flag.Set("rapid.seed", "1") // the command line may still override it
	_ = flag.Set("rapid.nofailfile", "true")
}

// Made-up secrets that have no known shape.
const (
	plumSecret = "plum-orchard-lantern"
	kiwiSecret = "kiwi-harbour-compass"
	longSecret = "first of three\nsecond of three\nthird of three"
)

func testRedactor() *redact.Redactor {
	return redact.New(func() []string { return []string{plumSecret, kiwiSecret, longSecret} })
}

// A workbench is the tools that run things, on the local backend, in temporary folders.
type workbench struct {
	testing.TB
	backend   *local.Backend
	db        *store.DB
	home      string
	processes *Processes
	caller    Caller
	reports   chan endReport
}

type endReport struct {
	chat, user, text string
	wake             bool
}

// runArgs are the arguments of terminal, process_manage and execute_code.
type runArgs struct {
	Command    string `json:"command,omitempty"`
	Background bool   `json:"background,omitempty"`
	PTY        bool   `json:"pty,omitempty"`
	Notify     bool   `json:"notify_on_complete,omitempty"`
	Timeout    int    `json:"timeout,omitempty"`
	Action     string `json:"action,omitempty"`
	ID         string `json:"session_id,omitempty"`
	Data       string `json:"data,omitempty"`
	Offset     *int   `json:"offset,omitempty"`
	Limit      int    `json:"limit,omitempty"`
	Code       string `json:"code,omitempty"`
}

func (a runArgs) String() string {
	encoded, _ := json.Marshal(a)
	return string(encoded)
}

func newWorkbench(t testing.TB, environ ...string) *workbench {
	w := &workbench{TB: t, home: t.TempDir(), reports: make(chan endReport, 32)}
	w.backend = local.New(local.Options{
		Home: w.home, HermesHome: filepath.Join(w.home, ".hermes"), Environ: environ,
		Settings: func() local.Settings { return local.Settings{Enabled: true} },
	})
	w.caller = Caller{
		Session: sandbox.Session{ID: "chat", Owner: true}, Role: authz.Owner,
		Chat: platforms.Chat{ID: "room"}, User: platforms.User{ID: "ann"},
	}
	if c := w.backend.Confinement(w.caller.Session); c.Mode != sandbox.Confined {
		w.lacks("the sandbox is " + c.Summary)
	}
	w.boot()
	t.Cleanup(w.shutDown)
	return w
}

func (w *workbench) lacks(what string) {
	if os.Getenv("CI") == "true" {
		w.Fatal(what)
	}
	w.Skip(what)
}

func (w *workbench) boot() {
	var err error
	w.db, err = store.Open(filepath.Join(w.home, "test.db"))
	w.must(err)
	w.processes = NewProcesses(ProcessOptions{
		DB: w.db, Runner: w.backend, Redactor: testRedactor(),
		Ended: func(tx *store.Tx, chat platforms.Chat, user platforms.User, text string, wake bool) {
			tx.OnCommit(func() { w.reports <- endReport{chat.ID, user.ID, text, wake} })
		},
	})
	w.processes.grace = time.Hour
}

func (w *workbench) shutDown() {
	w.processes.Close()
	w.must(w.db.Close())
}

func (w *workbench) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *workbench) plan(args runArgs) (Plan, error) {
	var tool Tool = w.processes
	if args.Command != "" {
		tool = Terminal{Runner: w.backend, Redactor: testRedactor(), Timeout: time.Minute, Processes: w.processes}
	}
	return tool.Plan(w.caller, args.String())
}

func (w *workbench) finish(plan Plan, err error) Result {
	if err != nil {
		return Result{Error: err.Error()}
	}
	return plan.Run(w.Context(), false)
}

func (w *workbench) call(args runArgs) Result { return w.finish(w.plan(args)) }

func (w *workbench) start(args runArgs) string {
	w.Helper()
	args.Background = true
	return w.started(w.call(args))
}

func (w *workbench) started(r Result) string {
	w.Helper()
	_, id, ok := strings.Cut(r.Output, "session_id: ")
	if !ok {
		w.Fatalf("not started: %+v", r)
	}
	return id
}

// await polls until a text has shown.
func (w *workbench) await(id, want string) {
	w.Helper()
	var seen string
	for began := time.Now(); !strings.Contains(seen, want); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			w.Fatalf("%q never came after %q", want, seen)
		}
		seen += w.call(runArgs{Action: "poll", ID: id}).Output
	}
}

func (w *workbench) holds(got, want string) {
	w.Helper()
	if !strings.Contains(got, want) {
		w.Errorf("%.500q lacks %q", got, want)
	}
}

// verdictOn asks the real policy, in manual mode. It runs nothing.
func verdictOn(t *testing.T, command string, place sandbox.Place, leave bool) approval.Verdict {
	rules := approval.Compile(approval.Settings{Deny: []string{"git push*"}})
	policy := approval.Policy{Rules: func() *approval.Rules { return rules }, Log: slog.New(slog.DiscardHandler)}
	return policy.Check(t.Context(), approval.Command{
		Text: command, Place: place, LeaveSandbox: leave, Sandbox: sandbox.Confined, Role: authz.Owner, Origin: approval.Chat, SkipReview: true,
	})
}
