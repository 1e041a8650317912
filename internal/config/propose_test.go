package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermesgw/hermes/internal/assert"
)

// change sets "NAME VALUE" or unsets "NAME", and gives both files with a | between them.
func change(l *Live, command string) (string, error) {
	name, value, sets := strings.Cut(command, " ")
	p, err := l.ProposeUnset(name)
	if sets {
		p, err = l.ProposeSet(name, value)
	}
	if err == nil {
		err = l.Write(p.Changes)
	}
	config, _ := os.ReadFile(filepath.Join(l.home, configName))
	dotenv, _ := os.ReadFile(filepath.Join(l.home, dotenvFile))
	return string(config) + "|" + string(dotenv), err
}

func TestSetAndUnsetTouchNothingElse(t *testing.T) {
	for _, c := range []struct{ before, command, after string }{
		{"approvals:\n    mode: smart   # a\n\n# b\n|", "Approvals.Mode off", "approvals:\n    mode: \"off\"   # a\n\n# b\n|"},
		{"approvals:\n\n  timeout: # a\n|", "approvals.timeout 9", "approvals:\n\n  timeout: 9 # a\n|"},
		{"approvals:\n  deny:\n  - a\n\n  mode: off\n|", `approvals.deny [b, 'c, d']`, "approvals:\n  deny: [\"b\", \"c, d\"]\n\n  mode: off\n|"},
		{"model: a\n\n# b\n|", "model.provider x", "model:\n  provider: \"x\"\n  default: \"a\"\n\n# b\n|"},
		{"model:\n  provider: x\n|", "model b", "model:\n  default: \"b\"\n  provider: x\n|"},
		{"platforms:\n  slack:\n    enabled: true\n|", "slack.enabled false", "platforms:\n  slack:\n    enabled: false\n|"},
		{"|", "whatsapp.reply_prefix [bot]", "whatsapp:\n  reply_prefix: \"[bot]\"\n|"},
		{"|", "streaming.cursor ", "streaming:\n  cursor: \"\"\n|"},
		{"|export TERMINAL_TIMEOUT='5'  # a\r\n", "TERMINAL_TIMEOUT 6", "|export TERMINAL_TIMEOUT=6  # a\r\n"},
		{"telegram:\n  token: 1:old\n|", "telegram.token 1:new-key", "|TELEGRAM_BOT_TOKEN=1:new-key\n"},
		{"|", "model.api_key made-up", "model:\n  api_key: \"${MODEL_API_KEY}\"\n|MODEL_API_KEY=made-up\n"},
		{"|MODEL_API_KEY=mine\n", "model.api_key made-up", "model:\n  api_key: \"${MODEL_API_KEY_2}\"\n|MODEL_API_KEY=mine\nMODEL_API_KEY_2=made-up\n"},
		{"|", "approvals.deny https://a:secret@b", "approvals:\n  deny: \"https://a:secret@b\"\n|"},
		{"|", "GITHUB_TOKEN it's", "|GITHUB_TOKEN=\"it's\"\n"},

		{"# a\nterminal:\n  timeout: 1\n\nx: 1\n|TERMINAL_TIMEOUT=2\nA=b\nTERMINAL_TIMEOUT=3", "terminal.timeout", "# a\n\nx: 1\n|A=b\n"},
		{"model:\n  api_key: ${MODEL_API_KEY}\n  default: a\n|MODEL_API_KEY=made-up\n", "model", "|"},
		{"fallback_providers:\n- model: a\n  provider: b\n\n- c\n|", "fallback_providers.0", "fallback_providers:\n\n- c\n|"},
		{"aprovals: 1\n\nx: 1\n|", "aprovals", "\nx: 1\n|"},
	} {
		config, dotenv, _ := strings.Cut(c.before, "|")
		got, err := change(setup{yaml: config, dotenv: dotenv}.open(t), c.command)
		assert.NoError(t, err)
		equal(t, got, c.after)
	}
}

func TestRefusalsSaveNothing(t *testing.T) {
	l := setup{env: "TERMINAL_TIMEOUT=5"}.open(t)
	for command, want := range map[string]string{
		"aprovals.mode off":                    "the nearest is approvals.mode",
		"aprovals.mode":                        "the nearest is approvals.mode",
		"OPENAI_API_KY made-up":                "the nearest is OPENAI_API_KEY",
		"approvals off":                        "is a section",
		"tts.provider edge":                    "has no effect here",
		"slack.reactions false":                "has no effect here",
		"display.busy_input_mode queue":        "has no effect here",
		"NOUS_API_KEY":                         "has no effect here",
		"fallback_providers x":                 "is a list of models",
		"approvals.mode never":                 "must be one of",
		"terminal.backend dokcer":              "must be one of local, docker",
		"TERMINAL_ENV dokcer":                  "must be one of local, docker",
		"TELEGRAM_ALLOWED_USERS 1 2":           "put commas between",
		"GATEWAY_OWNERS telegram:1;telegram:2": "put commas between",
		"terminal.timeout soon":                "number of seconds",
		"approvals.deny [a":                    "must be a list",
		"TELEGRAM_ALLOWED_USERS @ann":          "admits nobody",
		"model.default ":                       "is empty",
		"model.api_key ${NOT_SET}":             "not set",
		"HERMES_MODEL a\nB=c":                  "one line",
	} {
		files, err := change(l, command)
		assert.Contains(t, fmt.Sprint(err), want)
		equal(t, files, "|")
	}
}

func TestAnyTextReadsBackAsItWasSet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{"", "approvals: {mode: off}\n", "approvals:\n  smart_policy: |\n    a\n    # b\n  mode: off\n"}).Draw(t, "text")
		value := rapid.StringOfN(rapid.RuneFrom([]rune("a0. #:-'\"\\[{*&!\n\té")), 1, 12, -1).Filter(func(s string) bool { return s != emptyText }).Draw(t, "value")
		edited, err := Changes{"approvals.smart_policy": value}.edit(configName, text)
		if err != nil {
			t.Fatal(err)
		}
		doc, err := parseDocument(edited)
		if err != nil || doc.paths["approvals.smart_policy"].value.Value != value || (doc.paths["approvals.mode"] == nil) != (text == "") {
			t.Fatalf("%v:\n%s", err, edited)
		}
	})
}

func FuzzChanges(f *testing.F) {
	f.Add("a:\n  b:\n  - c\n# d\n", "a.b", "e")
	f.Add("A='x\ny' # z\n", "A", "")
	f.Fuzz(func(t *testing.T, text, name, value string) {
		if name == "" {
			return
		}
		edited, err := Changes{name: value}.edit(fileOf(name), text)
		if err == nil {
			assert.NoError(t, (&Copy{name: fileOf(name)}).parse([]byte(edited)))
		}
	})
}

func TestDefaultsAreShownAsDocumented(t *testing.T) {
	page := settingsManual(t)
	s, compared := setup{}.load(t), 0
	for _, row := range regexp.MustCompile("(?m)^\\| `([\\w.]+)`[^|]* \\| `([^`]+)` \\| [^|]*\\|$").FindAllStringSubmatch(string(page), -1) {
		if values, err := s.Get(row[1]); err == nil && s.loaded.byName[row[1]] != nil {
			if compared++; values[0].Value != cmp.Or(map[string]string{"on": "true"}[row[2]], row[2]) {
				t.Errorf("%s is shown as %q, and documented as %q", row[1], values[0].Value, row[2])
			}
		}
	}
	if compared < 40 {
		t.Errorf("only %d rows were compared", compared)
	}
}

func TestValuesAreShownWhereTheyWereSet(t *testing.T) {
	s := setup{env: "GATEWAY_ALLOWED_USERS=U012AB3CD GATEWAY_PACING=off DISCORD_ALLOWED_USERS=7,ann"}.load(t)
	for name, want := range map[string]string{
		"GATEWAY_ALLOWED_USERS": `["U012AB3CD"]`, "SLACK_ALLOWED_USERS": "[]", "TELEGRAM_SEND_RATE": "30", "DISCORD_ALLOWED_USERS": `["7"]`,
	} {
		values, err := s.Get(name)
		assert.NoError(t, err)
		equal(t, values[0].Value, want)
	}
}

func TestOnlyAFileOfHermesAgentsHasQuietUnknownKeys(t *testing.T) {
	const keys = "brand_new: 1\nsecurity: {brand_new: 1}\naprovals: {mode: off}\n"
	equal(t, len(setup{yaml: keys}.load(t).Warnings), 3)
	s := setup{yaml: keys + "_config_version: 50\n"}.load(t)
	equal(t, s.Unsupported, []string{"brand_new"})
	assert.Contains(t, warnings(s), "security.brand_new", "aprovals")
}
