package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/cron"
	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
)

func (b *bot) jobs() (all []cron.Job) {
	b.t.Helper()
	if err := json.Unmarshal([]byte(b.Run("cron", "list", "--json")), &all); err != nil {
		b.t.Fatal(err)
	}
	return all
}

func (b *bot) waitJobs(state cron.State) []cron.Job {
	b.t.Helper()
	b.Wait("all jobs to be "+string(state), func() bool {
		return !slices.ContainsFunc(b.jobs(), func(j cron.Job) bool { return j.State != state })
	})
	b.WaitIdle()
	return b.jobs()
}

func (b *bot) homeFile(name, content string) {
	b.t.Helper()
	if err := os.MkdirAll(filepath.Dir(filepath.Join(b.Home, name)), 0o700); err != nil {
		b.t.Fatal(err)
	}
	b.Append(name, content)
}

func TestCronCommandsWithAndWithoutADaemon(t *testing.T) {
	b := newBot(t, "HERMES_TIMEZONE=asia/tokyo")
	const theirs = `{"jobs": [{"id": "aaaaaaaaaaaa", "name": "Old", "prompt": "say: imported", "schedule": {"kind": "interval", "minutes": 1}}]}`
	b.homeFile("cron/jobs.json", theirs)
	contains(t, b.Run("cron", "list"), "jobs.json: 1", "aaaaaaaaaaaa [paused] Old")
	contains(t, b.Run("cron", "create", "weekdays at 9am", "say: first\x1b[2J", "--name", "news", "--deliver", "telegram:100"), "09:00:00 JST", "not running", "<U+001B>")
	contains(t, b.Run("cron", "edit", "news", "--prompt", "say: second"), "say: second")
	b.homeFile("skills/digest/SKILL.md", "---\ndescription: Sums up.\n---\nBe brief.")
	contains(t, b.Run("cron", "edit", "Old", "--skill", "digest"), "Skills: digest")
	b.Run("cron", "pause", "news")
	b.Run("cron", "run", "news")
	for args, want := range map[string]int{"create|0 0 30 2 *|x": 1, "create|in 1h|x|--deliver|slack": 1, "create|in 1h|x|--skill|none": 1, "create|in|1h|x": 2, "pause": 2, "remove|../x": 1} {
		if output, code := b.Try("", append([]string{"cron"}, strings.Split(args, "|")...)...); code != want {
			t.Errorf("%s: exit %d, want %d: %s", args, code, want, output)
		}
	}

	b.Start()
	contains(t, b.telegram.WaitText(owner, "second").Text, "⏰", "news")
	b.telegram.WaitText(owner, "jobs.json: 1")
	contains(t, b.Run("cron", "resume", "news"), "[scheduled]", "ok")
	contains(t, b.Run("cron", "status"), "is running", "Asia/Tokyo", "1 scheduled, 1 paused")
	b.Run("cron", "remove", "news")
	contains(t, b.Run("chat", "-q", "/cron add in 1h from the terminal"), "is created")
	if all := b.jobs(); len(all) != 2 || all[0].Prompt != "from the terminal" {
		t.Errorf("jobs: %+v", all)
	}
}

func TestCronTickRunsWhatIsDueOnceAndHearsNobody(t *testing.T) {
	b := newBot(t)
	b.Run("cron", "create", "every 1h", "say: not due", "--deliver", "telegram:100")
	b.Run("cron", "create", "in 1s", "run: echo due", "--deliver", "telegram:100")
	b.telegram.Say(owner, "for the gateway")
	time.Sleep(time.Second)
	if output := b.Run("cron", "tick") + b.Run("cron", "tick"); output != "" {
		t.Errorf("it printed %s", output)
	}
	b.expect(owner, "", 1)
	b.expect(owner, "result:\ndue", 1)
	b.after(func() { b.Start() }, owner, "ack for the gateway")
	b.Run("cron", "tick")
	b.settle()
	b.expect(owner, "", 2)
}

func TestCronInChat(t *testing.T) {
	b := startBot(t, "platform_toolsets:\n  cron: [terminal, cronjob]\n")
	b.call(llm.Call{Name: "cronjob", Arguments: `{"action":"create","schedule":"in 1s","prompt":"run: echo MARKER; cat ` + b.Home + `/gateway.token"}`})
	if answer := b.ask(alice, "remind me", "⏰").Text; !strings.Contains(answer, "result:") || !strings.Contains(answer, "cat: ") {
		t.Errorf("a member's job was not confined: %s", answer)
	}
	for _, r := range b.Model.Requests() {
		if strings.Contains(r.System, "scheduled job") && (slices.Contains(r.Tools, "cronjob_manage") || slices.Contains(r.Tools, "read_file")) {
			t.Errorf("a job was offered %v", r.Tools)
		}
	}
	b.ask(alice, "/cron", "MARKER")
	b.ask(bob, "/cron", "no scheduled jobs")
	b.ask(owner, "/cron list", "(private)")
	b.after(func() { b.telegram.SayIn(team, 0, alice, "/cron") }, team, "no scheduled jobs")
	b.ask(bob, "/cron add every 1m say: x", "at most every 5m")
	b.ask(bob, "/cron add in 1s say: x --deliver telegram:101", "delivers only")
	b.ask(bob, "/cron add in 1s run: chmod -R 777 .", "cron_mode")
	b.ask(bob, "/cron add in 1s say: [SILENT]", "is created")
	b.waitJobs(cron.Completed)
	b.expect(bob, "⏰", 1)
	b.expect(owner, "MARKER", 0)
}

func TestCronScripts(t *testing.T) {
	b := newBot(t)
	b.homeFile("scripts/disk.sh", "\ufeffif true; then\r\necho 'disk is full'\r\nfi\r\n")
	b.homeFile("scripts/broken.sh", "echo no disk; exit 3\n")
	b.Start()
	b.Run("cron", "create", "in 1s", "--script", "disk.sh", "--no-agent", "--deliver", "telegram:101")
	b.Run("cron", "create", "in 1s", "explain it", "--script", "disk.sh")
	b.Run("cron", "create", "every 1s", "--repeat", "2", "--script", "broken.sh", "--no-agent")
	all := b.waitJobs(cron.Completed)
	b.expect(alice, "disk is full", 1)
	b.expect(owner, "exit code 3. no disk", 1)
	if n := len(b.Model.Requests()); n != 1 || b.Model.Asked("disk is full") != 1 {
		t.Errorf("the model was asked %d times", n)
	}
	for _, j := range all {
		if files, _ := filepath.Glob(filepath.Join(b.Home, "cron", "output", j.ID, "*.md")); len(files) != j.Runs {
			t.Errorf("%d runs left %v", j.Runs, files)
		}
	}
}

func TestCronDeliveryFailureIsToldOnce(t *testing.T) {
	b := startBot(t, "")
	b.telegram.Intercept(func(r telegramtest.Request) (f telegramtest.Fault) {
		if r.Chat() == bob {
			f = telegramtest.Fault{Code: 403, Description: "Forbidden: bot was blocked by the user"}
		}
		return f
	})
	b.Run("cron", "create", "every 1s", "say: hello", "--repeat", "2", "--deliver", "telegram:102")
	if j := b.waitJobs(cron.Completed)[0]; j.Last.Error != "" || !strings.Contains(j.Delivery.Error, "blocked") {
		t.Errorf("run: %+v; delivery: %+v", j.Last, j.Delivery)
	}
	b.expect(owner, "could not be delivered", 1)
}

func TestCronStopsWithAccess(t *testing.T) {
	b := startBot(t, "cron:\n  member_min_interval: 1\n")
	b.ask(stranger, "hello", "pairing")
	b.Run("pairing", "approve", "telegram", fmt.Sprint(stranger))
	b.ask(stranger, "/cron add every 1h say: tick", "is created")
	b.Run("pairing", "revoke", "telegram", fmt.Sprint(stranger))
	if j := b.jobs()[0]; j.State != cron.Paused {
		t.Errorf("after the revocation: %+v", j)
	}
	b.ask(alice, "/cron add every 1s say: tick", "⏰")
	b.Append(".env", "TELEGRAM_ALLOWED_USERS=102\n")
	for _, j := range b.waitJobs(cron.Paused) {
		contains(t, j.Reason, "no longer")
	}
}

func TestCronSpendsItsCreatorsBudget(t *testing.T) {
	b := startBot(t, "budgets:\n  member:\n    daily_tokens: 10\n")
	b.ask(bob, "hello", "ack")
	b.ask(bob, "/cron add in 1s say: never", "failed")
	if n := b.Model.Asked("never"); n > 0 {
		t.Errorf("the model was asked %d times", n)
	}
}

// Jobs fall due every 20 ms while the gateway is killed again and again.
func TestKillsAroundDueTimesNeitherSkipNorDouble(t *testing.T) {
	const count = 60
	b := startBot(t, "")
	first := time.Now().Add(2 * time.Second)
	var entries []string
	for i := range count {
		entries = append(entries, fmt.Sprintf(`{"id":"%012d","prompt":"run: echo %[1]d >> %s/ran","deliver":"telegram:100","schedule":{"kind":"once","run_at":%q}}`,
			i, b.Work, first.Add(time.Duration(i)*20*time.Millisecond).Format(time.RFC3339Nano)))
	}
	b.homeFile("cron/jobs.json", "["+strings.Join(entries, ",")+"]")
	manage := cronOf(t, b.Gateway)
	for i := range count { // unlike a new job, an imported one may be overdue on a slow machine
		manage(cron.Request{Action: "resume", Job: fmt.Sprintf("%012d", i)})
	}
	time.Sleep(time.Until(first))
	for i := range 6 {
		b.Kill()
		b.Start()
		time.Sleep(time.Duration(i) * 50 * time.Millisecond)
	}
	ran := func() []string { return strings.Fields(b.WorkFile("ran")) }
	for i, j := range b.waitJobs(cron.Completed) {
		answers := b.holding(owner, "Job "+j.ID)
		fresh := slices.DeleteFunc(slices.Clone(answers), func(m telegramtest.Message) bool { return strings.Contains(m.Text, "repeat") })
		if j.Runs != 1 || j.Last.Error != "" || len(answers) == 0 || len(fresh) > 1 {
			t.Fatalf("job %s: %d runs, the last %+v, and the answers %v", j.ID, j.Runs, j.Last, answers)
		}
		if !slices.Contains(ran(), fmt.Sprint(i)) && !strings.Contains(answers[0].Text, "interrupted") {
			t.Errorf("job %s never ran its command: %s", j.ID, answers[0].Text)
		}
	}
	if all := slices.Sorted(slices.Values(ran())); len(slices.Compact(slices.Clone(all))) != len(all) {
		t.Errorf("a command ran twice: %v", all)
	}
}

// cronOf reaches a running daemon as the command line does, without a process for each request.
func cronOf(t testing.TB, g *hermestest.Gateway) func(cron.Request) cron.Reply {
	client, err := control.Dial(g.Home)
	if err != nil {
		t.Fatal(err)
	}
	return func(r cron.Request) cron.Reply {
		reply, err := cronOp.Call(client, r)
		if err != nil {
			t.Error(err)
		}
		return reply.Reply
	}
}
