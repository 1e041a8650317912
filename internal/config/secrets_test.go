package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/assert"
)

func TestSecrets(t *testing.T) {
	s := setup{
		env: "OPENAI_API_KEY=shadowed-key SLACK_BOT_TOKEN=xoxb-later LAB=lab-secret",
		dotenv: `OPENAI_API_KEY=sk-openai
TELEGRAM_BOT_TOKEN=123:abc
TELEGRAM_ALLOWED_USERS=123456789,123:abc
NEVER_HEARD_OF=plum-orbit-velvet
PGPASSWORD=1234
AWS_SECRET_ACCESS_KEY=/abc/defghijk
DATABASE_URL=postgres://ann:p%40ssword@db/x
MYSQL_URL=ann:pw@tcp(db)/x
HOOK=https://hooks.example/T1/Ab1Ab1Ab1Ab1Ab1Ab1Ab1Ab1
OLLAMA_API_KEY=ollama
HERMES_MODEL=some-long-model
MODEL_FAST=vendor/another-model
NODE_ENV=production
MAX_TOKENS=100000
MY_CHAT=-1001234567890
NOTES=/srv/some/notes
TERMINAL_SSH_KEY=~/.ssh/id_ed25519
DOCS=https://example.com/some/page?lang=en
USE_AUTH=false
`,
		yaml: `model: {api_key: yaml-key, base_url: "https://u:url-password@h/v1?key=query-key"}
providers:
  lab: {key_env: LAB, extra_headers: {Authorization: Bearer header-key, X-Odd: odd-header-key, X-Title: Some Long Title}}
discord: {token: discord-token}
mcp_servers: {a: {env: {THING: mcp-secret, TOKEN: "${NO_SUCH}"}}}
security: {redact_secrets: true}
`}.load(t)
	want := strings.Fields(`shadowed-key xoxb-later lab-secret sk-openai 123:abc plum-orbit-velvet 1234 /abc/defghijk
		p@ssword p%40ssword ann:pw@tcp(db)/x Ab1Ab1Ab1Ab1Ab1Ab1Ab1Ab1 yaml-key url-password query-key header-key
		odd-header-key discord-token mcp-secret`)
	equal(t, s.Secrets, longestFirst(want))
	shown := fmt.Sprint(s.Values(), s.Warnings, s.ModelProblem)
	for _, secret := range want {
		if strings.Contains(shown, secret) {
			t.Errorf("%q is shown in %s", secret, shown)
		}
	}
}

func TestAKeyOfTheKeyboardIsNoSecret(t *testing.T) {
	equal(t, setup{yaml: "voice: {record_key: ctrl+b, api_key: made-up}"}.load(t).Secrets, []string{"made-up"})
}

func TestAnMCPServersKeyMayBeInItsPath(t *testing.T) {
	const key = "0a1b2c3d-0a1b-2c3d-4e5f-0a1b2c3d4e5f"
	s := setup{yaml: "mcp_servers: {a: {url: 'https://mcp.example/v1/" + key + "/mcp?lang=en'}}"}.load(t)
	equal(t, s.Secrets, []string{key})
	equal(t, s.ShowAddress(s.MCP[0].URL), "https://mcp.example/v1/"+mask+"/mcp?lang=en")
}

func TestChildEnvironment(t *testing.T) {
	s := setup{
		env: `KEPT=1 GITHUB_TOKEN=users-own OPENAI_API_KEY=sk-openai COPY=x-sk-openai-x LAB=lab-secret DISCORD_BOT_TOKEN=d
			SIGNAL_ALLOWED_USERS=1 GATEWAY_OWNERS=telegram:1 EXA_API_KEY=e BUZZ_KEY=b LOADED=twice HERMES_YOLO_MODE=1`,
		dotenv: "LOADED=twice\nTENOR_API_KEY=tenor\nPRIVATE=1\nPATH=/from/dotenv\n",
		yaml:   "providers: {lab: {key_env: LAB}}\nterminal: {env_passthrough: [TENOR_API_KEY, OPENAI_API_KEY, LAB, BUZZ_KEY, NO_SUCH]}",
	}.load(t)
	for _, pair := range []string{"KEPT=1", "GITHUB_TOKEN=users-own", "PATH=" + os.Getenv("PATH")} {
		equal(t, slices.Contains(s.Terminal.Environ, pair), true)
	}
	for _, pair := range s.Terminal.Environ {
		name, _, _ := strings.Cut(pair, "=")
		if hasWord(`OPENAI_API_KEY COPY LAB DISCORD_BOT_TOKEN SIGNAL_ALLOWED_USERS GATEWAY_OWNERS EXA_API_KEY BUZZ_KEY
			LOADED HERMES_YOLO_MODE TENOR_API_KEY PRIVATE`, name) {
			t.Errorf("children inherit %s", name)
		}
	}
	equal(t, s.Terminal.Passthrough, []string{"TENOR_API_KEY=tenor"})
	assert.Contains(t, warnings(s), "leaves out OPENAI_API_KEY", "leaves out LAB", "leaves out BUZZ_KEY")
}

func TestCredentialFiles(t *testing.T) {
	home := setup{dotenv: "A=1", yaml: "terminal: {credential_files: [ok.json, later.json, .env, ./Config.yaml, soft, hard, ../outside, out, dir]}"}.home(t)
	write(t, home, "ok.json", "{}")
	write(t, home, "../outside", "")
	assert.NoError(t, os.Symlink(".env", filepath.Join(home, "soft")))
	assert.NoError(t, os.Link(filepath.Join(home, ".env"), filepath.Join(home, "hard")))
	assert.NoError(t, os.Symlink("../outside", filepath.Join(home, "out")))
	assert.NoError(t, os.Mkdir(filepath.Join(home, "dir"), 0o700))
	l, err := Open(home)
	assert.NoError(t, err)
	equal(t, l.Current().Terminal.CredentialFiles, []string{filepath.Join(home, "ok.json")})
	equal(t, len(l.Current().Warnings), 8)
	write(t, home, "later.json", "{}")
	equal(t, len(l.Current().Terminal.CredentialFiles), 2)
}

func TestUnsupportedBackendDisablesCommands(t *testing.T) {
	for _, s := range []setup{{yaml: "terminal: {backend: moon}", env: "TERMINAL_ENV=local"}, {yaml: "terminal: {backend: [a]}"}, {env: "TERMINAL_ENV=moon"}} {
		assert.Contains(t, s.load(t).Terminal.Disabled, "not supported")
	}
}

func TestWhatIsPassedFromTheEnvironmentIsSecret(t *testing.T) {
	l := setup{
		env:  "ODD=plum-orbit-velvet NODE_ENV=production FOR_SKILL=pear-orbit-velvet SKILL_REGION=europe-west UNUSED=kiwi-orbit-velvet",
		yaml: "terminal: {env_passthrough: [ODD, NODE_ENV]}",
	}.open(t)
	equal(t, l.Current().Secrets, []string{"plum-orbit-velvet"})
	value, _ := l.SkillVariable("FOR_SKILL")
	equal(t, value, "pear-orbit-velvet")
	known := l.Current()
	l.SkillVariable("FOR_SKILL")
	l.SkillVariable("SKILL_REGION")
	equal(t, l.Current() == known, true)
	write(t, l.home, "config.yaml", "")
	equal(t, l.Current().Secrets, []string{"pear-orbit-velvet", "plum-orbit-velvet"})
}
