package cron

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/store/storetest"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
)

const day = 24 * time.Hour

func person(id string, role authz.Role) Actor {
	return Actor{Role: role, Chat: platforms.Chat{Platform: "telegram", ID: id}, User: platforms.User{ID: id}}
}

func inGroup(a Actor) Actor {
	a.Chat = platforms.Chat{Platform: "telegram", ID: "-5", Group: true}
	return a
}

var owner, alice, bob = person("1", authz.Owner), person("2", authz.Member), person("3", authz.Member)

// A rig is a scheduler on a fake clock, and the gateway around it.
type rig struct {
	*Scheduler
	t    testing.TB
	db   *storetest.DB
	home string

	mu        sync.Mutex
	skew      time.Duration // of the wall clock against the timers
	settings  Settings
	roles     map[string]authz.Role
	submitted []task.Task
	started   []time.Time
	told      []string // "chat: text", or "owners: text"
	cancelled []string
}

// simulate starts a scheduler in Warsaw at noon UTC of a date.
func simulate(t *testing.T, date string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.jump(time.Until(must(time.Parse(time.DateOnly, date)).Add(12 * time.Hour)))
		r.start()
		test(r)
	})
}

func newRig(t testing.TB) *rig {
	r := &rig{
		t: t, db: storetest.New(t), home: t.TempDir(),
		roles: map[string]authz.Role{"1": authz.Owner, "2": authz.Member, "3": authz.Member},
		settings: Settings{
			Zone: must(time.LoadLocation("Europe/Warsaw")), CatchUp: true, Heading: true,
			MaxJobs: 20_000, MemberMaxJobs: 3, MemberMinInterval: 5 * time.Minute,
		},
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *rig) start() {
	r.Scheduler = New(Options{
		DB: r.db.DB, Queue: r, Home: r.home, Trail: &audit.Trail{}, Log: slog.New(slog.DiscardHandler),
		HasSkill: func(string) bool { return true },
		Redact:   strings.NewReplacer("SECRET", "***").Replace,
		Settings: func() (s Settings) { r.locked(func() { s = r.settings }); return s },
	})
	r.clock = func() (now time.Time) { r.locked(func() { now = time.Now().Add(r.skew) }); return now }
	if err := r.Start(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
}

// restart leaves the gateway down for a while.
func (r *rig) restart(down time.Duration) {
	r.Close()
	r.db.Reopen()
	r.jump(down)
	r.start()
	synctest.Wait()
}

// jump moves the wall clock and no timer, as a suspend or a correction does.
func (r *rig) jump(d time.Duration) { r.locked(func() { r.skew += d }) }

func (r *rig) sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) waiting() (n int) {
	r.locked(func() { n = len(r.submitted) })
	return n
}

// live lets time pass, and ends each run within a minute.
func (r *rig) live(d time.Duration) {
	for ; d > 0; d -= time.Minute {
		for r.sleep(min(d, time.Minute)); r.waiting() > 0; {
			r.end(task.Result{Text: "done"})
		}
	}
}

// end concludes the oldest task, and gives it and what would be delivered.
func (r *rig) end(result task.Result) (t task.Task, markdown string) {
	r.t.Helper()
	if synctest.Wait(); r.waiting() == 0 {
		r.t.Fatal("no task was submitted")
	}
	r.locked(func() { t, r.submitted = r.submitted[0], r.submitted[1:] })
	r.db.Do(func(tx *store.Tx) { markdown = r.Ended(tx, t, result) })
	synctest.Wait()
	return t, markdown
}

// order is /cron, and must succeed.
func (r *rig) order(a Actor, text string) Reply {
	r.t.Helper()
	reply, err := r.Do(a, must(parseOrder(text)))
	if err != nil {
		r.t.Fatalf("%s: %v", text, err)
	}
	return reply
}

func (r *rig) add(a Actor, text string) (id string) {
	r.t.Helper()
	return r.order(a, "add "+text).Jobs[0].ID
}

func (r *rig) refused(a Actor, text, why string) {
	r.t.Helper()
	if _, err := r.Do(a, must(parseOrder(text))); err == nil || !strings.Contains(err.Error(), why) {
		r.t.Errorf("%.80s: got %v, want a refusal with %q", text, err, why)
	}
}

func (r *rig) job(id string) Job { return r.order(Operator(), "show "+id).Jobs[0] }

func (r *rig) runs(n int) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.started) != n {
		r.t.Fatalf("%d runs, want %d: %v", len(r.started), n, r.started)
	}
}

func (r *rig) write(name, content string) string {
	path := filepath.Join(r.home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		r.t.Fatal(err)
	}
	return path
}

func (r *rig) has(text string, wants ...string) {
	r.t.Helper()
	for _, want := range wants {
		if unwanted, not := strings.CutPrefix(want, "!"); strings.Contains(text, unwanted) == not {
			r.t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func (r *rig) onCommit(tx *store.Tx, f func()) { tx.OnCommit(func() { r.locked(f) }) }

func (r *rig) Submit(tx *store.Tx, t task.Task) {
	r.onCommit(tx, func() { r.submitted, r.started = append(r.submitted, t), append(r.started, time.Now().Add(r.skew)) })
}

func (r *rig) Cancel(tx *store.Tx, _, lane string) {
	r.onCommit(tx, func() { r.cancelled = append(r.cancelled, lane) })
}

func (r *rig) Post(tx *store.Tx, _, _ string, to platforms.Chat, markdown string) {
	r.onCommit(tx, func() { r.told = append(r.told, to.ID+": "+markdown) })
}

func (r *rig) Alert(tx *store.Tx, text string) {
	r.Post(tx, "", "", platforms.Chat{ID: "owners"}, text)
}

func (r *rig) Locate(target string) ([]platforms.Chat, error) {
	id, ok := strings.CutPrefix(target, "telegram:")
	if !ok {
		return nil, errors.New("not set up")
	}
	return []platforms.Chat{{Platform: "telegram", ID: id, Group: id[0] == '-'}}, nil
}

func (r *rig) Role(_ platforms.Chat, user platforms.User) (role authz.Role, _ error) {
	r.locked(func() { role = r.roles[user.ID] })
	return role, nil
}
