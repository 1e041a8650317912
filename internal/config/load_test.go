package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/hermesgw/hermes/internal/assert"
)

func TestHome(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	cwd, err := os.Getwd()
	assert.NoError(t, err)
	for value, want := range map[string]string{"": "/home/ann/.hermes", "~/h": "/home/ann/h", "/a/b/": "/a/b", "h": filepath.Join(cwd, "h")} {
		t.Setenv("HERMES_HOME", value)
		got, err := Home()
		assert.NoError(t, err)
		equal(t, got, want)
	}
}

func TestDefaults(t *testing.T) {
	s := setup{}.load(t)
	equal(t, s.Access, Access{Platforms: map[string]PlatformAccess{
		"telegram": {PairStrangers: true}, "discord": {PairStrangers: true}, "slack": {PairStrangers: true}, "whatsapp": {}, "email": {},
	}})
	equal(t, s.Telegram, Telegram{APIURL: "https://api.telegram.org", SendRate: 30})
	equal(t, s.Agent, Agent{MaxTurns: 90})
	equal(t, s.Approvals, Approvals{Mode: "smart", Approvers: "self", Timeout: 300 * time.Second, ConfirmSlash: true, ConfirmMCPReload: true})
	equal(t, s.Terminal.Sandbox, Sandbox{Enabled: true})
	equal(t, s.Security, Security{Tirith: Tirith{Enabled: true, Path: "tirith", Timeout: 5 * time.Second, FailOpen: true}})
	equal(t, s.Terminal.Disabled+warnings(s), "")
	assert.Contains(t, s.ModelProblem, "OPENROUTER_API_KEY", "~/.hermes/.env")
}

func TestPrecedenceAndSources(t *testing.T) {
	s := setup{
		yaml:   "telegram:\n  token: from-yaml\n  allow_from: [1]\napprovals:\n  mode: off\n",
		dotenv: "TELEGRAM_BOT_TOKEN=from-dotenv\nGATEWAY_ALLOW_ALL_USERS=\n",
		env:    "TELEGRAM_BOT_TOKEN=from-env TELEGRAM_ALLOWED_USERS=2 HERMES_YOLO_MODE=Yes GATEWAY_ALLOW_ALL_USERS=true",
	}.load(t)
	equal(t, s.Telegram.Token, "from-dotenv")
	equal(t, os.Getenv("TELEGRAM_BOT_TOKEN"), "from-env")
	equal(t, s.Access.Platforms["telegram"].Allowed, []string{"2"})
	equal(t, s.Access.AllowAll, false)
	equal(t, s.Approvals.YOLO, true)
	for name, want := range map[string]string{
		"TELEGRAM_BOT_TOKEN": "~/.hermes/.env", "telegram.token": "~/.hermes/.env", "HERMES_YOLO_MODE": "environment",
		"approvals.mode": "config.yaml:5", "approvals.timeout": "default",
	} {
		equal(t, s.Source(name), want)
	}
	for _, v := range []Value{{"TELEGRAM_BOT_TOKEN", mask, "~/.hermes/.env"}, {"approvals.mode", "off", "config.yaml:5"}, {"agent.max_turns", "90", "default"}} {
		equal(t, slices.Contains(s.Values(), v), true)
	}
	assert.Contains(t, warnings(s), "config.yaml:3: telegram.allow_from has no effect", "GATEWAY_ALLOW_ALL_USERS is blank")
}

// show returns a setting as Values lists it.
func show(s *Settings, name string) string {
	i := slices.IndexFunc(s.keys, func(k *key) bool { return slices.Contains(k.names, name) })
	return s.keys[i].field.show()
}

func TestValueForms(t *testing.T) {
	for _, c := range []struct {
		setup
		key, want, warning string
	}{
		{setup{yaml: "approvals: {mode: MANUAL}"}, "approvals.mode", "manual", ""},
		{setup{yaml: "approvals: {mode: false}"}, "approvals.mode", "off", ""},
		{setup{yaml: "approvals.timeout: 5m"}, "approvals.timeout", "300", ""},
		{setup{yaml: "approvals:\n  timeout: ${env:WAIT}", env: "WAIT=7"}, "approvals.timeout", "7", ""},
		{setup{yaml: "approvals:\n  deny: ['echo ${HOME}, $X']"}, "approvals.deny", `["echo ${HOME}, $X"]`, ""},
		{setup{yaml: "approvals:\n  deny: '[Rr]m *'"}, "approvals.deny", `["[Rr]m *"]`, ""},
		{setup{yaml: "approvals:\n  deny: rm {a,b}"}, "approvals.deny", `["rm {a,b}"]`, "one pattern"},
		{setup{yaml: "approvals:\n  <<: [{mode: off, timeout: 9}]\n  mode: manual"}, "approvals.timeout", "9", ""},
		{setup{yaml: "approvals:\n  <<: {mode: off}\n  mode: manual"}, "approvals.mode", "manual", ""},
		{setup{yaml: "---\napprovals:\n---\n"}, "approvals.mode", "smart", ""},
		{setup{yaml: `command_allowlist: '["rm", "a,b"]'`}, "command_allowlist", `["rm", "a,b"]`, "inside a string"},
		{setup{yaml: "command_allowlist: rm"}, "command_allowlist", `[]`, "must be a list"},
		{setup{yaml: "command_allowlist: [rm, {a: b}, 7, '']"}, "command_allowlist", `["rm"]`, "entry 2 is ignored"},
		{setup{yaml: "telegram: {allow_from: 12345678901234567890123}"}, "telegram.allow_from", `["12345678901234567890123"]`, ""},
		{setup{yaml: "platforms: {telegram: {extra: {allow_from: '1, 2,'}}}"}, "telegram.allow_from", `["1", "2"]`, ""},
		{setup{yaml: "gateway: {platforms: {telegram: {extra: {allow_from: ['${IDS}', 3]}}}}", dotenv: "IDS=1,2"}, "telegram.allow_from", `["1", "2", "3"]`, ""},
		{setup{dotenv: `TELEGRAM_ALLOWED_USERS=["1", 2]`}, "telegram.allow_from", `["1", "2"]`, ""},
		{setup{yaml: "telegram: {extra: {base_url: 'http://h:81/bot'}}"}, "TELEGRAM_API_URL", "http://h:81", ""},
		{setup{env: "TELEGRAM_SEND_RATE=0"}, "TELEGRAM_SEND_RATE", "0", ""},
		{setup{env: "TELEGRAM_SEND_RATE=NaN"}, "TELEGRAM_SEND_RATE", "30", "must be a number"},
		{setup{env: "HERMES_WRITE_SAFE_ROOT=/a/::/b"}, "HERMES_WRITE_SAFE_ROOT", `["/a", "/b"]`, ""},
		{setup{yaml: "terminal: {cwd: .}"}, "terminal.cwd", "", ""},
		{setup{yaml: "terminal: {sandbox: {write: [/srv, tmp, '${NO_SUCH}/']}}"}, "terminal.sandbox.write", `[]`, "${NO_SUCH}"},

		// What cannot be honoured switches off what it guards.
		{setup{yaml: "approvals: {mode: of}"}, "approvals.mode", "manual", "using manual"},
		{setup{yaml: "approvals: {smart_policy: [a]}"}, "approvals.mode", "manual", "until"},
		{setup{yaml: "approvals: {cron_mode: yes}"}, "approvals.cron_mode", "deny", "deny, approve"},
		{setup{yaml: "terminal: {sandbox: {network: closed}}"}, "terminal.sandbox.network", "none", "using none"},
		{setup{yaml: "terminal: {sandbox: {enabled: nope}}"}, "terminal.sandbox.enabled", "true", "true or false"},
		{setup{yaml: "unauthorized_dm_behavior: drop"}, "unauthorized_dm_behavior", "ignore", "using ignore"},
		{setup{yaml: "security: {tirith_fail_open: never}"}, "security.tirith_fail_open", "false", "using false"},
		{setup{yaml: "security: {website_blocklist: {enabled: y, domains: a.com}}"}, "security.website_blocklist.domains", `["a.com"]`, "using true"},
		{setup{yaml: "security: {website_blocklist: {domains: a.com}}"}, "security.website_blocklist.domains", `[]`, "no effect until"},
		{setup{env: "TELEGRAM_BOT_TOKEN=1:a TELEGRAM_API_URL=localhost:81"}, "telegram.enabled", "false", "before Telegram can start"},
	} {
		t.Run(c.yaml+c.dotenv+c.env, func(t *testing.T) {
			s := c.load(t)
			equal(t, show(s, c.key), c.want)
			equal(t, len(s.Warnings) > 0, c.warning != "")
			assert.Contains(t, warnings(s), c.warning)
		})
	}
}

func TestBrokenFiles(t *testing.T) {
	for _, c := range []struct {
		setup
		want string
	}{
		{setup{yaml: "a: 1\napprovals:\n\tmode: off"}, "config.yaml:3: a tab"},
		{setup{yaml: "approvals:\n  deny:\n    - *hunter2"}, "config.yaml:3: a value starts with *"},
		{setup{yaml: "approvals: {deny: [a]}\napprovals: {mode: off}"}, "config.yaml:2: approvals is already set on line 1"},
		{setup{yaml: "model: a\n---\napprovals: {deny: [a]}"}, "config.yaml:2: a second document"},
		{setup{yaml: "```yaml\nmodel: m\n```"}, "config.yaml:1: a Markdown fence"},
		{setup{yaml: "approvals:\n  mode:\u00a0off\n  timeout: 5"}, "config.yaml:2: a non-breaking space"},
		{setup{yaml: "approvals:\n\u00a0\u00a0deny: [a]"}, "config.yaml:2: a non-breaking space"},
		{setup{yaml: "hunter2"}, "config.yaml:1: expected settings"},
		{setup{yaml: "a: &a {b: *a}"}, "refers to itself"},
		{setup{yaml: "a: 1\nb: caf\xe9 hunter2"}, "config.yaml:2"},
		{setup{yaml: "terminal: hunter2"}, "terminal is a section"},
		{setup{yaml: "approvals:\n  deny:\n    - echo a: hunter2"}, "config.yaml:2: approvals.deny must be a list"},
		{setup{yaml: "approvals:\n  deny:\n    - !rm hunter2"}, "approvals.deny must be a list"},
		{setup{yaml: "approvals:\n  deny:\n    - “rm *”"}, "approvals.deny must be a list"},
		{setup{yaml: "approvals:\n  ask: true"}, "approvals.ask must be a list"},
		{setup{yaml: "approvals:\n  deny: '[\"a\", \"b\"'"}, "approvals.deny must be a list"},
		{setup{yaml: "security: {website_blocklist: {enabled: true, shared_files: [gone.txt]}}"}, "gone.txt"},
		{setup{env: "HERMES_WRITE_SAFE_ROOT=:"}, "names no folder"},
		{setup{dotenv: "A=1\n\nhunter2\nB=2"}, ".env:3: expected NAME=value"},
		{setup{dotenv: "A=1\nKEY: hunter2="}, ".env:2: expected NAME=value"},
		{setup{dotenv: "set A=hunter2"}, ".env:1: expected NAME=value"},
		{setup{dotenv: "A=\"hunter2\nB=\"x\"\n"}, ".env:1: the quotes"},
		{setup{dotenv: "A='x'hunter2"}, ".env:1: the quotes"},
		{setup{dotenv: "A=“hunter2”"}, "curly quotes"},
	} {
		t.Run(c.yaml+c.dotenv+c.env, func(t *testing.T) {
			home := c.home(t)
			_, err := Open(home)
			message := strings.ReplaceAll(fmt.Sprint(err), home, "")
			assert.Contains(t, message, c.want)
			if strings.Contains(message, "hunter2") {
				t.Errorf("the error quotes a value: %s", message)
			}
		})
	}
}

func TestDotenvForms(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("V=a\r\n")
	assert.NoError(t, err)
	for text, want := range map[string]string{
		"\uFEFFV=a\r\n":            "a",
		utf16:                      "a",
		"\n  export\tV = a  \n\n":  "a",
		"V=a # one # two":          "a",
		"V= # note":                "",
		"V=a$BC#d=e":               "a$BC#d=e",
		`V="a$BC # d" # note`:      "a$BC # d",
		`V=it's "x" \y`:            `it's "x" \y`,
		`V="say \"hi\""`:           `say "hi"`,
		`V="a\\"`:                  `a\`,
		`V="a\qb\n"`:               "a\\qb\n",
		"V='${W}'\nW=1":            "${W}",
		"W=1\nV=${W}-${OUTSIDE}":   "1-2",
		"V=a${NO_SUCH}":            "a${NO_SUCH}",
		"V=\"one\n# two\"\nW=3":    "one\n# two",
		"V=first\nV=second\n":      "second",
		"# V=commented\rV=old mac": "old mac",
	} {
		s := setup{yaml: "terminal: {env_passthrough: V}", dotenv: text, env: "OUTSIDE=2"}.load(t)
		equal(t, strings.TrimPrefix(strings.Join(s.Terminal.Passthrough, ""), "V="), want)
	}
}

func TestUnknownNames(t *testing.T) {
	s := setup{
		yaml: `_config_version: 12
aprovals: {mode: manual}
deny: [x]
terminal: {docker_image: a, timout: 3}
agent: {reasoning_effort: high}
matrix: {token: abcdefgh}
slack: {reactions: true}
HERMES_YOLO_MODE: 1
`,
		dotenv: "TELEGRAM_ALLOWED_USER=1\nopenai_api_key=abcd\nNOUS_API_KEY=abcd\nMY_API_KEY=abcd\nSLACK_BOT_TOKEN=\n",
	}.load(t)
	equal(t, s.Warnings, []string{
		"config.yaml:2: unknown key aprovals is ignored; the nearest known key is approvals",
		"config.yaml:3: unknown key deny is ignored; the nearest known key is approvals.deny",
		"config.yaml:4: unknown key terminal.timout is ignored; the nearest known key is terminal.timeout",
		"config.yaml:8: HERMES_YOLO_MODE is a variable and has no effect here; move it to ~/.hermes/.env",
		"~/.hermes/.env:1: unknown variable TELEGRAM_ALLOWED_USER; did you mean TELEGRAM_ALLOWED_USERS?",
		"~/.hermes/.env:2: unknown variable openai_api_key; did you mean OPENAI_API_KEY?",
	})
	assert.Contains(t, strings.Join(s.Unsupported, " "), "agent.reasoning_effort", "slack.reactions", "NOUS_API_KEY")
}

func TestAKeyThatLostItsIndentationIsNamed(t *testing.T) {
	equal(t, warnings(setup{yaml: "approvals:\nmode: manual\n"}.load(t)), "config.yaml:2: mode is ignored; indent it under approvals")
}

func TestAMisnamedSettingsFileWarns(t *testing.T) {
	home := setup{}.home(t)
	write(t, home, "config.yml", "approvals: {mode: manual}\n")
	l, err := Open(home)
	assert.NoError(t, err)
	equal(t, warnings(l.Current()), "config.yml is not read; put its settings in config.yaml")
}

// settingsManual is the reference, and the pages to whose settings it links.
func settingsManual(t *testing.T) []byte {
	page, err := os.ReadFile("../../docs/settings.md")
	assert.NoError(t, err)
	for _, link := range regexp.MustCompile(`\((\w+\.md)#[\w-]*settings\)`).FindAllSubmatch(page, -1) {
		more, err := os.ReadFile("../../docs/" + string(link[1]))
		assert.NoError(t, err)
		page = slices.Concat(page, more)
	}
	return page
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page := settingsManual(t)
	s := setup{yaml: "providers: {ID: {}}\nfallback_providers: [{}]\nmcp_servers: {ID: {}}"}.load(t)
	generic := strings.NewReplacer("telegram", "<p>", "discord", "<p>", "slack", "<p>", "whatsapp", "<p>",
		"TELEGRAM", "<P>", "DISCORD", "<P>", "SLACK", "<P>", "WHATSAPP", "<P>", "email", "<p>", "EMAIL", "<P>")
	for _, k := range s.keys {
		for _, name := range k.names {
			if strings.Contains(name, "platforms.") && !strings.HasPrefix(name, "display.") || strings.Contains(name, ".extra.") {
				continue // the page gives these as one rule
			}
			if strings.HasPrefix(name, "providers.") || strings.HasPrefix(name, "fallback_providers.") {
				name = name[strings.LastIndex(name, ".")+1:]
			}
			name = strings.TrimPrefix(name, "mcp_servers.ID.")
			if !strings.Contains(string(page), "`"+name+"`") && !strings.Contains(string(page), "`"+generic.Replace(name)+"`") {
				t.Errorf("docs/settings.md lacks `%s`", name)
			}
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("model: a\nproviders: {a: {base_url: 'http://h'}}\nfallback_providers: [{provider: a}, b]\napprovals: {deny: [x]}", "A='b'\nexport C=\"${A}\"")
	f.Add("telegram: &t {allow_from: '[1]'}\nplatforms: {telegram: {<<: *t}}\n? [a]\n: b", "=\n")
	f.Fuzz(func(t *testing.T, config, dotenv string) {
		s, err := load("/nonexistent", process{}, func(path string) ([]byte, error) {
			if filepath.Base(path) == configName {
				return []byte(config), nil
			}
			return []byte(dotenv), nil
		})
		if err == nil && (len(s.Values()) == 0 || (len(s.Models) == 0) == (s.ModelProblem == "")) {
			t.Errorf("inconsistent settings: %+v", s)
		}
	})
}
