package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
)

const hermesFixture = "testdata/hermes-home"

// hermesHome is a home as Hermes Agent leaves it: 100 is on the allowlist, and 101 and 102 are paired.
func hermesHome(t testing.TB) (*hermestest.Gateway, *telegramtest.Server) {
	server := telegramtest.New(t)
	g := hermestest.New(t, "TELEGRAM_BOT_TOKEN="+server.Token, "TELEGRAM_API_URL="+server.URL, "TELEGRAM_SEND_RATE=0")
	g.Env = append(g.Env, "OPENROUTER_BASE_URL="+g.Model.URL, "OPENAI_BASE_URL=", "HERMES_MODEL=", "TERMINAL_CWD=")
	if err := os.CopyFS(g.Home, os.DirFS(hermesFixture)); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(filepath.Join(g.Home, "dotenv"), filepath.Join(g.Home, ".env")); err != nil {
		t.Fatal(err)
	}
	return g, server
}

func hermesBot(t *testing.T) *bot {
	t.Parallel()
	g, server := hermesHome(t)
	return &bot{t: t, Gateway: g, telegram: server}
}

// instructions gives what the model was sent for a message.
func (b *bot) instructions(say func()) string {
	b.t.Helper()
	before := len(b.Model.Requests())
	say()
	b.Wait("a model call", func() bool { return len(b.Model.Requests()) > before })
	b.settle()
	sent, _ := json.Marshal(b.Model.Requests()[before:])
	return string(sent)
}

func TestAHermesHomeStartsAsItIs(t *testing.T) {
	b := hermesBot(t)
	contains(t, b.Run("config", "migrate"), "memory.owner", "hooks do not run", "auth.json", "display.skin", "stt.provider")
	exits(t, b.Gateway, 0, "config", "check")
	b.Start()
	greeting, _, _ := strings.Cut(b.Console(), "time=")
	if contains(t, greeting, "pairings: 3", "memory.owner", "have no effect here"); strings.Count(greeting, "\n") > 3 {
		t.Errorf("the start says:\n%s", greeting)
	}
	recalls := func(user int64) bool {
		t.Helper()
		sent := b.instructions(func() { b.telegram.Say(user, "hello") })
		contains(t, sent, "Speak like a gardener", "Plan the watering")
		return strings.Contains(sent, "relay four") || strings.Contains(sent, "metric units")
	}
	if recalls(owner) || recalls(alice) {
		t.Error("one of several owners got the memories")
	}
	b.ask(owner, "/whoami", "owner")

	b.Run("pairing", "approve", "--owner", "telegram", "101")
	if !recalls(alice) || recalls(owner) || recalls(bob) {
		t.Error("the only owner, and nobody else, must get the memories")
	}
	b.call(llm.Call{Name: "memory", Arguments: `{"action": "remove", "target": "memory", "old_text": "attic"}`})
	contains(t, b.instructions(func() { b.telegram.Say(alice, "forget the disk") }), "Done.")
	report, _ := b.Try("", "doctor", "--offline")
	contains(t, report, "hooks do not run")
	contains(t, b.Run("logs"), "gateway started")
	b.Stop()

	_ = fs.WalkDir(os.DirFS(hermesFixture), ".", func(name string, _ fs.DirEntry, _ error) error {
		want, _ := os.ReadFile(filepath.Join(hermesFixture, name))
		if got, _ := os.ReadFile(filepath.Join(b.Home, strings.Replace(name, "dotenv", ".env", 1))); string(got) != string(want) {
			t.Errorf("%s was changed", name)
		}
		return nil
	})
}

func TestTheOperatorChoosesWhoseMemoriesTheyAre(t *testing.T) {
	b := hermesBot(t)
	b.Run("config", "set", "memory.owner", "telegram:102,discord:7")
	b.Start()
	contains(t, b.instructions(func() { b.telegram.Say(bob, "hello") }), "relay four", "metric units")
	if sent := b.instructions(func() { b.telegram.Say(alice, "hello") }); strings.Contains(sent, "relay four") {
		t.Error("another owner got the memories")
	}
}

func TestTheRevokedAreNeverImportedAgain(t *testing.T) {
	b := hermesBot(t)
	b.Run("pairing", "revoke", "telegram", "102") // before the first start
	b.Append("pairing/discord-approved.json", `{"7": {"user_name": "Late"`)
	contains(t, b.Run("pairing", "list"), "pairing/discord-approved.json: nobody is taken from it")
	b.Start()
	contains(t, b.Console(), "pairing/discord-approved.json: nobody is taken from it: line 1")
	b.Run("pairing", "revoke", "telegram", "101")
	b.Kill()
	b.Append("pairing/discord-approved.json", "}}")
	b.Start()
	list := b.Run("pairing", "list")
	if contains(t, list, "Late", "15551234567"); strings.Contains(list, "telegram") {
		t.Errorf("the list is:\n%s", list)
	}
	if trail := b.Run("audit"); strings.Count(trail, "imported") != 4 {
		t.Errorf("the trail is:\n%s", trail)
	}
}

func TestAnImportSurvivesKills(t *testing.T) {
	const people = 2000
	b := hermesBot(t)
	var entries []string
	for id := range people {
		entries = append(entries, fmt.Sprintf(`"%d": {}`, id+1))
	}
	b.Append("pairing/discord-approved.json", "{"+strings.Join(entries, ",")+"}")
	for pause := range 10 {
		daemon := b.Command("gateway", "run")
		if err := daemon.Start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Duration(pause*pause) * 2 * time.Millisecond)
		_, _ = daemon.Process.Kill(), daemon.Wait()
	}
	grants, events := strings.Count(b.Run("pairing", "list"), "discord"), strings.Count(b.Run("audit", "--json", "--limit", "0"), "discord:")
	if grants != people || events != people {
		t.Errorf("%d grants and %d events, want %d of each", grants, events, people)
	}
}

// BenchmarkReadOnlyCommands times each from its start to its exit, on a home with some 200 keys and a full log.
func BenchmarkReadOnlyCommands(b *testing.B) {
	g, _ := hermesHome(b)
	g.Start()
	g.Stop()
	const line = "time=2026-05-01T10:00:00.000Z level=INFO msg=\"turn finished\" conversation=telegram/100 took=1.5s\n"
	g.Append("logs/hermes-gateway.log", strings.Repeat(line, 4<<20/len(line)))
	for _, mode := range []string{"alone", "daemon"} {
		if mode == "daemon" {
			g.Start()
		}
		for _, command := range []string{
			"--version", "--help", "completion bash", "__complete config get a", "status", "status --json", "health", "logs", "logs --level error",
			"config show", "config get approvals.mode", "config check", "config path", "config migrate",
			"pairing list", "approvals test ls", "approvals suggest", "audit", "audit verify", "cron list", "cron status", "skills list", "webhook list", "tools", "slack manifest", "rollback",
			"doctor --offline",
		} {
			b.Run(mode+"/"+command, func(b *testing.B) {
				var times []time.Duration
				var cpu time.Duration
				for b.Loop() {
					cmd, start := g.Command(strings.Fields(command)...), time.Now()
					output, err := cmd.CombinedOutput()
					times, cpu = append(times, time.Since(start)), cpu+cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
					if err != nil && !strings.Contains(string(output), "needs attention") && (mode == "daemon" || !strings.Contains(string(output), "no gateway")) {
						b.Fatalf("%v: %s", err, output)
					}
				}
				b.ReportMetric(cpu.Seconds()*1000/float64(len(times)), "cpu-ms")
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
				b.ReportMetric(times[0].Seconds()*1000, "best-ms")
			})
		}
	}
}
