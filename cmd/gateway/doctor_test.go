package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/install/installtest"
)

// examine gives doctor's findings as lines of "status check: detail remedy".
func examine(t *testing.T, g *hermestest.Gateway, wantCode int, flags ...string) string {
	t.Helper()
	cmd := g.Command(append([]string{"doctor", "--json"}, flags...)...)
	data, _ := cmd.Output()
	var report struct {
		OK       bool
		Findings []finding
	}
	if err := json.Unmarshal(data, &report); err != nil || cmd.ProcessState.ExitCode() != wantCode || report.OK != (wantCode == 0) {
		t.Fatalf("%v, %v:\n%s", cmd.ProcessState, err, data)
	}
	var lines strings.Builder
	for _, f := range report.Findings {
		if (f.Status == gradeWarning || f.Status == gradeFailure) && len(f.Remedy) == 0 {
			t.Errorf("%+v has no remedy", f)
		}
		fmt.Fprintf(&lines, "%s %s: %s %s\n", f.Status, f.Check, f.Detail, strings.Join(f.Remedy, " "))
	}
	return lines.String()
}

func plant(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(path, mode); err != nil {
		t.Fatal(err)
	}
}

func TestDoctorOnAHealthyHome(t *testing.T) {
	b := newBot(t)
	b.Append(".env", "MINE=1\n")
	b.Append("config.yaml", "approvals:\n  mode: manual\n")
	wantAll(t, examine(t, b.Gateway, 0, "--offline"), "skipped model", "skipped telegram", "ok database: There is none yet")
	if n := len(b.Model.Requests()) + len(b.telegram.Requests("getMe")); n > 0 || homeFile(b.Gateway, databaseName) != "" {
		t.Fatalf("--offline made %d requests, or a database", n)
	}
	b.Start()
	b.ask(stranger, "hello", "code")
	found := examine(t, b.Gateway, 0)
	wantAll(t, found, "ok model", "ok telegram", "ok gateway", "ok database", "ok sandbox: As an owner's", "ok sandbox: As a member's", "strangers: 1;", "Requests that wait: 1")
	for point := range strings.FieldsSeq("allowlist backend limits secrets pairing commands cwd user logs updates") {
		wantAll(t, found, " "+point+": ")
	}
	wantAll(t, found, "note backups")
	b.Run("backup")
	b.Stop()
	wantAll(t, examine(t, b.Gateway, 0, "--offline"), "ok database: Every record", "ok backups", "ok secrets")
	for _, pattern := range []string{".probe*", "scratch/*/.probe*", "workspaces/doctor*"} {
		if left, _ := filepath.Glob(filepath.Join(b.Home, pattern)); len(left) > 0 {
			t.Fatalf("the probe left %v", left)
		}
	}
}

func TestDoctorOnANeglectedHome(t *testing.T) {
	b := newBot(t, "TELEGRAM_BOT_TOKEN=1:made-up-revoked", "GATEWAY_OWNERS=", "TELEGRAM_ALLOW_ALL_USERS=true", "TERMINAL_CWD=/")
	const settings = "aprovals: {}\nhoncho: {enabled: true}\ncommand_allowlist: ['*']\nterminal:\n  sandbox:\n    enabled: false\nsecurity:\n  tirith_fail_open: false\nmodel:\n  api_key: made-up-inline-key\n"
	dotenv, config := filepath.Join(b.Home, ".env"), filepath.Join(b.Home, "config.yaml")
	plant(t, config, settings, 0o666)
	plant(t, dotenv, "MINE=1\n", 0o644)
	plant(t, filepath.Join(b.Home, databaseName), strings.Repeat("no database", 4096), 0o600)
	errorAt := func(at time.Time) string { return "time=" + at.Format(time.RFC3339Nano) + " level=ERROR msg=x\n" }
	dropped := "time=" + time.Now().Format(time.RFC3339) + ` level=WARN msg="dropped a mail" platform=email uid=7 from=ann@people.example reason="DMARC failed"`
	plant(t, filepath.Join(b.Home, "logs", "gateway.log"), errorAt(time.Now().AddDate(0, -1, 0))+errorAt(time.Now())+dropped, 0o600)
	wantAll(t, examine(t, b.Gateway, 1),
		"unknown key aprovals", "from-hermes: Settings that have no effect", "honcho", "failure telegram: Telegram answered 401", "failure database", "failure tirith",
		"THE SANDBOX IS OFF for owners: a probe could read a secret in the gateway's home, create a file there, read .env, read gateway.db, write .env, write config.yaml",
		"ok sandbox: As a member's", "warning allowlist", "warning commands", "warning cwd", "errors: 1.",
		`last week: 1. The latest was from ann@people.example reason="DMARC failed"`,
		".env has mode 0644", "config.yaml has mode 0666", "config.yaml holds a secret on line 10", "!made-up-")
	if modeOf(t, dotenv) != 0o644 || homeFile(b.Gateway, "config.yaml") != settings {
		t.Fatal("doctor changed a file unasked")
	}

	plant(t, config, "approvals: [", 0o666)
	wantAll(t, examine(t, b.Gateway, 1, "--fix"), "failure settings: config.yaml", "fixed secrets")
	if modeOf(t, dotenv) != 0o600 || modeOf(t, config) != 0o644 {
		t.Fatalf("the modes are %v and %v", modeOf(t, dotenv), modeOf(t, config))
	}
}

func TestAdvisoriesAreToldUntilAcknowledged(t *testing.T) {
	venv := t.TempDir()
	plant(t, venv+"/bin/python3", "#!/bin/sh\ntouch "+venv+"/ran\n", 0o700)
	plant(t, venv+"/pyvenv.cfg", "", 0o600)
	plant(t, venv+"/lib/python3.12/site-packages/mistralai-2.4.6.dist-info/METADATA", "", 0o600)
	const line = "Security advisory: mistralai 2.4.6 (shai-hulud-2026-05)"
	b := startBot(t, "# mine\n", "PATH="+venv+"/bin:/usr/bin:/bin")
	b.ask(alice, "hello", "ack hello")
	b.ask(owner, "one", "ack one")
	b.ask(owner, "two", "ack two")
	b.Wait("the log entry", func() bool { return strings.Contains(homeFile(b.Gateway, "logs/gateway.log"), line) })
	b.telegram.WaitText(owner, line)
	if len(b.holding(owner, line)) != 1 || len(b.holding(alice, line)) != 0 {
		t.Fatalf("want the owner alone told, once:\n%s\n%s", b.transcript(owner), b.transcript(alice))
	}
	b.Stop()
	wantAll(t, b.Console(), line)
	wantAll(t, b.Run("chat", "-q", "hi"), line)
	wantAll(t, examine(t, b.Gateway, 1, "--offline"), "failure advisories: shai-hulud-2026-05", "GHSA-wx9m-wx4f-4cmg", "hermes doctor --ack shai-hulud-2026-05")

	if _, code := b.Try("", "doctor", "--ack", "unknown"); code != 2 {
		t.Fatalf("exit code %d", code)
	}
	b.Run("doctor", "--ack", "Shai-Hulud-2026-05")
	wantAll(t, b.Run("chat", "-q", "hi"), "!advisory")
	b.Append("config.yaml", "mcp_servers:\n  far:\n    command: "+venv+"/npx\n    args: [-y, mcp-remote@0.1.15]\n")
	wantAll(t, examine(t, b.Gateway, 0, "--offline"), "is acknowledged", "warning advisories: cve-2025-6514", "0.1.16 or later in mcp_servers.far")
	examine(t, b.Gateway, 1, "--offline", "--strict")
	if _, err := os.Stat(venv + "/ran"); err == nil {
		t.Fatal("Python was run")
	}
}

func TestDoctorOnAutomation(t *testing.T) {
	b := startBot(t, "")
	plant(t, filepath.Join(b.Home, "scripts", "bad.sh"), "#!/bin/sh\necho private words; exit 3\n", 0o700)
	b.Run("cron", "create", "every 1h", "--name", "bad", "--script", "bad.sh", "--no-agent", "--deliver", "telegram:100")
	b.Run("cron", "run", "bad")
	b.Wait("the job to fail", func() bool { return len(b.telegram.Messages(owner)) > 0 })
	wantAll(t, examine(t, b.Gateway, 0, "--offline"), "warning cron", "hermes cron show", "!private words", "ok audit", "!ports")

	b.Stop() // so these ports are never opened
	b.Env = append(b.Env, "API_SERVER_ENABLED=true", "API_SERVER_HOST=0.0.0.0", "API_SERVER_KEY=made-up-0123456789abcdef", "WEBHOOK_ENABLED=true", "WEBHOOK_HOST=127.0.0.1")
	b.Append("config.yaml", "webhook:\n  routes:\n    unsigned:\n      prompt: hello\n")
	wantAll(t, examine(t, b.Gateway, 1, "--offline"), "warning ports: The API server", "ok ports: The webhook server", "failure webhooks: The route unsigned")
}

func TestDoctorTriesABackendUnlessOffline(t *testing.T) {
	b := newBot(t, "TERMINAL_ENV=docker", "HERMES_DOCKER_BINARY=/no/docker")
	wantAll(t, examine(t, b.Gateway, 0, "--offline"), "skipped backend: docker", "skipped sandbox", "ok limits")
	wantAll(t, examine(t, b.Gateway, 1), "failure backend")
}

func TestDoctorNoticesARelease(t *testing.T) {
	release := installtest.New(t)
	release.Publish(installtest.Gateway("9.0.0"))
	b := newBot(t, "HERMES_RELEASE_URL="+release.URL)
	wantAll(t, examine(t, b.Gateway, 0), "release 9.0.0")
}

func BenchmarkUpkeepCommands(b *testing.B) {
	g := hermestest.New(b)
	for _, args := range []string{"--version", "tools", "doctor --offline"} {
		b.Run(args, func(b *testing.B) {
			for b.Loop() {
				g.Run(strings.Fields(args)...)
			}
		})
	}
}
