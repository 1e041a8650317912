package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/hermestest"
)

func exits(t *testing.T, g *hermestest.Gateway, want int, args ...string) string {
	t.Helper()
	output, code := g.Try("", args...)
	if code != want {
		t.Errorf("hermes %s: exit code %d, want %d\n%s", strings.Join(args, " "), code, want, output)
	}
	return output
}

func TestConfigSetTellsWhatIsInForce(t *testing.T) {
	b := startBot(t, "", "TERMINAL_TIMEOUT=5")
	b.Env = append(b.Env, "TERMINAL_TIMEOUT=") // only the gateway has it
	contains(t, b.Run("config", "set", "terminal.timeout", "9"), "TERMINAL_TIMEOUT, from the running gateway's environment, overrides it")
	contains(t, b.Run("config", "set", "approvals.mode", "off"), "Approvals are off")
	b.ask(owner, "/status", "Approvals: off")
	contains(t, b.Run("config", "unset", "approvals.mode"), "was: off")

	const token = "2:made-up-second-token"
	output, _ := b.Try(token+"\r\n", "config", "set", "telegram.token")
	output += b.Run("config", "get", "TELEGRAM_BOT_TOKEN") + b.Run("config", "show", "--json")
	contains(t, output, "Saved TELEGRAM_BOT_TOKEN in .env", "restart the gateway", "********")
	info, err := os.Stat(strings.TrimSpace(b.Run("config", "path", "--env")))
	if err != nil || info.Mode() != 0o600 || strings.Contains(output, token) {
		t.Errorf("%v, %v:\n%s", info, err, output)
	}
}

func TestConfigEditKeepsBothTheFileAndTheEdit(t *testing.T) {
	t.Parallel()
	g := hermestest.New(t)
	edit := func(script string, code int) string {
		g.Env = append(g.Env, "EDITOR=f() { "+script+"; }; f")
		return exits(t, g, code, "config", "edit")
	}
	g.Append("config.yaml", "approvals:\n  mode: manual\n")
	contains(t, edit(`echo '  deny: [mine' >>"$1"`, 1), "config.yaml:", "Your edit is kept")
	exits(t, g, 0, "config", "check")
	g.Run("config", "set", "agent.max_turns", "5")
	contains(t, edit(`echo '    ]' >>"$1"`, 1), "Going on from", "changed by something else")
	contains(t, edit(`echo 'aprovals: 1' >>"$1"`, 0), "Saved config.yaml", "unknown key aprovals")
	contains(t, g.Run("config", "get", "approvals.deny"), `["mine"]`)
	exits(t, g, 3, "config", "check")

	g.Append("config.yaml", "broken: [\n")
	exits(t, g, 1, "config", "check")
	contains(t, exits(t, g, 1, "status"), "It would not start")
	edit(`echo 'timezone: UTC' >"$1"`, 0)
	exits(t, g, 0, "config", "check")
	if left, _ := filepath.Glob(filepath.Join(g.Home, "*edit*")); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

func TestLookingAtAnEmptyHomeMakesNoDatabase(t *testing.T) {
	b := newBot(t)
	for _, command := range []string{"pairing list", "cron list", "cron status", "webhook list", "audit", "audit verify", "approvals suggest"} {
		if b.Run(strings.Fields(command)...); hasDatabase(b.Home) {
			t.Fatalf("%s made a database", command)
		}
	}
}

func TestStatusAndLogsAcrossARestart(t *testing.T) {
	b := newBot(t)
	b.Append("config.yaml", "approvals:\n  mode: manual\n")
	contains(t, exits(t, b.Gateway, 1, "status", "--json"), `"running": false`, "Platforms: telegram")
	if hasDatabase(b.Home) {
		t.Error("status made a database")
	}
	b.Start()
	b.ask(owner, "!rm -rf build", question)
	b.Stop()
	contains(t, exits(t, b.Gateway, 1, "status"), "Not running", "1 approval", "gateway stopped")
	if errs := b.Run("logs", "--level", "ERROR", "--since", "1h"); errs != "" {
		t.Errorf("errors: %s", errs)
	}

	follow := b.Command("logs", "-f", "-n", "1")
	pipe, _ := follow.StdoutPipe()
	if err := follow.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = follow.Process.Kill(), follow.Wait() }()
	lines := bufio.NewScanner(pipe)
	lines.Scan()
	contains(t, lines.Text(), "gateway stopped")
	if err := os.Rename(filepath.Join(b.Home, "logs/gateway.log"), filepath.Join(b.Home, "logs/gateway-2026-05-01T10-00-00.000.log")); err != nil {
		t.Fatal(err)
	}
	b.Start()
	for lines.Scan() {
		if strings.Contains(lines.Text(), "gateway started") {
			return
		}
	}
	t.Error("the log was not followed into its new file")
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	g := hermestest.New(t)
	contains(t, g.Run("--version"), "hermes version ")
	contains(t, g.Run("__complete", "config", "set", "approvals.mode", ""), "manual")
	contains(t, g.Run("__complete", "config", "set", "terminal.backend", ""), "docker")
	contains(t, g.Run("__complete", "send", "--to", "dis"), "discord")
	g.Env = append(g.Env, "PATH="+filepath.Dir(g.Command().Path)+":"+os.Getenv("PATH"))
	// Each shell's own script asks the binary. The stand-ins are for what needs a line editor.
	for shell, script := range map[string]string{
		"fish": `hermes completion fish | source; complete -C "$LINE"`,
		"bash": `source <(hermes completion bash); _init_completion() { words=($LINE); cword=$((${#words[@]} - 1)); cur=${words[cword]}; }
			compopt() { :; }; __start_hermes; echo "${COMPREPLY[@]}"`,
		"zsh": `compdef() { :; }; source <(hermes completion zsh); _describe() { echo $completions; }; words=(${=LINE}); CURRENT=$#words; _hermes`,
	} {
		t.Run(shell, func(t *testing.T) {
			for line, want := range map[string]string{"hermes config get approvals.mo": "approvals.mode", "hermes pairing revoke tel": "telegram"} {
				cmd := exec.Command(need(t, shell), "-c", script)
				cmd.Env = append([]string{"LINE=" + line}, g.Env...)
				output, _ := cmd.CombinedOutput()
				contains(t, string(output), want)
			}
		})
	}
}
