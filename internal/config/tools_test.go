package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/internal/assert"
	"github.com/hermesgw/hermes/internal/tools/mcp"
)

func TestMCPServers(t *testing.T) {
	s := setup{dotenv: "GH=from-dotenv-123", yaml: `
mcp_servers:
  web.one:
    url: https://h/mcp/?api_key=in-the-query
    headers: {Authorization: Bearer in-a-header}
    transport: sse
    trust: untrusted
    tools: {include: [], prompts: false}
    members: ["Telegram:1", "*"]
  off: {command: x, enabled: false}
  withheld: {command: x}
  files:
    command: npx
    args: [-y, " a, b ", "", 8080, --token, after-a-flag, --api-key=with-a-flag, "postgres://u:in-a-url@h/db"]
    env: {TOKEN: "${GH}"}
    timeout: 5
    tools: {exclude: [rm]}
agent: {disabled_toolsets: [mcp-withheld]}`}.load(t)
	equal(t, warnings(s), "")
	equal(t, s.MCP, []mcp.Server{{
		Name: "files", Command: "npx", Env: map[string]string{"TOKEN": "from-dotenv-123"}, Exclude: []string{"rm"},
		Args:    []string{"-y", " a, b ", "", "8080", "--token", "after-a-flag", "--api-key=with-a-flag", "postgres://u:in-a-url@h/db"},
		Timeout: 5 * time.Second, ConnectTimeout: time.Minute,
	}, {
		Name: "web.one", URL: "https://h/mcp/?api_key=in-the-query", Headers: map[string]string{"Authorization": "Bearer in-a-header"},
		Timeout: 2 * time.Minute, ConnectTimeout: time.Minute, Include: []string{}, HasInclude: true, Untrusted: true, Members: []string{"telegram:1", "all"},
	}})
	for secret := range strings.FieldsSeq("from-dotenv-123 in-the-query in-a-header after-a-flag with-a-flag in-a-url") {
		if !slices.Contains(s.Secrets, secret) || strings.Contains(fmt.Sprint(s.Values()), secret) {
			t.Errorf("%s is not kept secret", secret)
		}
	}
}

func TestMalformedMCPServerIsLeftOut(t *testing.T) {
	for server, want := range map[string]string{
		"npx":                                  "is a section",
		"[a]":                                  "is a section",
		"":                                     "either command or url",
		"{command: a, url: 'http://h'}":        "either command or url",
		"{command: a, trust: no}":              "trust is malformed",
		"{command: a, enabled: nope}":          "enabled is malformed",
		"{command: a, args: -y b}":             "args is malformed",
		"{command: a, env: {A: '${NO_SUCH}'}}": "env is malformed",
		"{command: a, tools: [b]}":             "tools is a section",
		"{command: a, tools: {exlude: [b]}}":   "nearest known key is tools.exclude",
		"{command: a, tools: {exclude: 'b['}}": "pattern",
		"{command: a, disabled: true}":         "unknown key",
	} {
		s := setup{yaml: "mcp_servers:\n  bad: " + server + "\n  good: {command: a}"}.load(t)
		assert.Contains(t, warnings(s), "config.yaml:2: the MCP server bad is left out", want)
		equal(t, len(s.MCP), 1)
	}
	s := setup{yaml: "mcp_servers: [{command: a}]"}.load(t)
	equal(t, len(s.MCP), 0)
	assert.Contains(t, warnings(s), "no MCP server is used")
}

func TestOffers(t *testing.T) {
	const servers = "\nmcp_servers: {a: {command: x}, b: {command: x}}"
	for _, c := range []struct{ yaml, telegram, terminal, warning string }{
		{"", ourToolsets, ourToolsets, ""},
		{"platform_toolsets: {telegram: [web, file], cli: []}", "file web", "", ""},
		{"platform_toolsets: {telegram: [hermes-telegram], cli: [safe, mcp]}", ourToolsets, "web vision mcp", ""},
		{"platform_toolsets: {telegram: [web], cli: [web, file]}\nagent: {disabled_toolsets: [Web]}", "", "file", ""},
		{"agent: {disabled_toolsets: all}", "", "", ""},
		{"platform_toolsets: {telegram: [terminal], cli: [file]}\nagent: {disabled_toolsets: termnal}", "", "file", "taken as terminal"},
		{"platform_toolsets: {telegram: [a], cli: [a, mcp-b]}" + servers, "", "mcp", "telegram leaves out the MCP servers"},
		{"platform_toolsets: {telegram: [mcp, no_mcp], cli: [mcp]}" + servers, "", "mcp", ""},
	} {
		s := setup{yaml: c.yaml}.load(t)
		for platform, want := range map[string]string{"telegram": c.telegram, "terminal": c.terminal} {
			offered := slices.DeleteFunc(strings.Fields(ourToolsets), func(name string) bool { return !s.Offers(platform, name) })
			equal(t, strings.Join(offered, " "), want)
		}
		equal(t, len(s.Warnings) > 0, c.warning != "")
		assert.Contains(t, warnings(s), c.warning)
	}
}

func TestSearchService(t *testing.T) {
	const keys = " TAVILY_API_KEY=tv BRAVE_SEARCH_API_KEY=br"
	for _, c := range []struct {
		setup
		want    Web
		warning string
	}{
		{setup{}, Web{}, ""},
		{setup{env: "SEARXNG_URL=http://s/" + keys}, Web{Backend: "searxng", URL: "http://s"}, ""},
		{setup{env: keys}, Web{Backend: "tavily", APIKey: "tv"}, ""},
		{setup{env: keys, yaml: "web: {backend: brave-free}"}, Web{Backend: "brave", APIKey: "br"}, ""},
		{setup{env: "SEARXNG_URL=s:8080" + keys}, Web{}, "SEARXNG_URL must be an address"},
		{setup{env: keys, yaml: "web: {backend: searxng}"}, Web{}, "needs SEARXNG_URL"},
		{setup{env: keys, yaml: "web: {backend: ddgs}"}, Web{}, "not supported"},
		{setup{env: "EXA_API_KEY=ex PARALLEL_API_KEY=pa"}, Web{Backend: "exa", APIKey: "ex"}, ""},
		{setup{env: "PARALLEL_API_KEY=pa" + keys, yaml: "web: {backend: parallel}"}, Web{Backend: "parallel", APIKey: "pa"}, ""},
		{setup{env: "FIRECRAWL_API_KEY=fc"}, Web{Backend: "firecrawl", APIKey: "fc"}, ""},
		{setup{env: "FIRECRAWL_API_URL=http://f/"}, Web{Backend: "firecrawl", URL: "http://f"}, ""},
		{setup{env: "FIRECRAWL_API_KEY=fc FIRECRAWL_API_URL=f:3002"}, Web{}, "FIRECRAWL_API_URL must be an address"},
		{setup{env: keys, yaml: "web: {backend: firecrawl}"}, Web{}, "needs FIRECRAWL_API_KEY"},
	} {
		t.Run(c.yaml+c.env, func(t *testing.T) {
			s := c.load(t)
			equal(t, s.Web, c.want)
			equal(t, len(s.Warnings) > 0, c.warning != "")
			assert.Contains(t, warnings(s), c.warning)
		})
	}
}

func TestSearchKeysAreTheGatewaysOwn(t *testing.T) {
	for _, name := range []string{"EXA_API_KEY", "PARALLEL_API_KEY", "FIRECRAWL_API_KEY"} {
		s := setup{env: name + "=made-up-key"}.load(t)
		_, given := s.SkillVariable(name)
		equal(t, given, false)
		equal(t, s.Secrets, []string{"made-up-key"})
	}
}

func TestMemoryCompressionAndBrowser(t *testing.T) {
	s := setup{yaml: "memory: {memory_enabled: nope, nudge_interval: 1}\ncompression: {threshold: 50}\nbrowser: {executable_path: ~/c}"}.load(t)
	equal(t, s.Memory, Memory{UserProfile: true})
	equal(t, s.Compression, Compression{Enabled: true, Threshold: 0.5, ProtectLast: 20})
	equal(t, s.Browser.Path, filepath.Join(os.Getenv("HOME"), "c"))
	equal(t, s.Unsupported, []string{"memory.nudge_interval"})
	assert.Contains(t, warnings(s), "compression.threshold must be")
}

func TestWhatSkillsMayHave(t *testing.T) {
	l := setup{env: "MINE=env BUZZ_X=b", dotenv: "YOURS=file\nTAVILY_API_KEY=tavily-key\nCOPY=${TAVILY_API_KEY}"}.open(t)
	for _, dir := range []string{"memories", "chat", "browser", "tirith", "keys"} {
		assert.NoError(t, os.Mkdir(filepath.Join(l.home, dir), 0o700))
		write(t, l.home, dir+"/f", "")
	}
	write(t, l.home, "../outside", "")
	assert.NoError(t, os.Symlink(".env", filepath.Join(l.home, "link")))
	s := l.Current()
	for name, want := range map[string]string{"MINE": "env", "YOURS": "file", "BUZZ_X": "", "TAVILY_API_KEY": "", "COPY": "", "NO_SUCH": "", "": ""} {
		value, ok := s.SkillVariable(name)
		equal(t, value, want)
		equal(t, ok, want != "")
	}
	for name := range strings.FieldsSeq("memories/f chat/f browser/f tirith/f keys/../.env link ../outside keys . absent") {
		if path, ok := s.CredentialFile(name); ok || path != "" {
			t.Errorf("%s was given", name)
		}
	}
	path, _ := s.CredentialFile("keys/f")
	equal(t, path, filepath.Join(l.home, "keys", "f"))
}

func TestChoose(t *testing.T) {
	s := setup{env: "ANTHROPIC_API_KEY=an DEEPSEEK_API_KEY=de", yaml: `
model: {default: m, base_url: "http://main/v1", api_key: mk, context_length: 9}
providers: {lab: {base_url: "http://lab/v1", api_key: lk}}
fallback_providers: [{provider: vllm, base_url: "http://spare/v1", model: f}]`}.load(t)
	for spec, want := range map[string]string{
		"m":                  "http://main/v1 mk m 9",
		"qwen3:8b":           "http://main/v1 mk qwen3:8b 0",
		"deepseek-x":         "http://main/v1 mk deepseek-x 0",
		"custom:glm:9b":      "http://main/v1 mk glm:9b 0",
		"Anthropic:claude-x": "https://api.anthropic.com an claude-x 0",
		"lab:a:b":            "http://lab/v1 lk a:b 0",
		"custom:lab:a":       "http://lab/v1 lk a 0",
		"vllm:g":             "http://spare/v1  g 0",
		"openai:gpt":         "put OPENAI_API_KEY",
		"ollama:a":           "set providers.ollama.base_url",
		"lab:":               "not a model's name",
		"a b":                "not a model's name",
	} {
		if m, err := s.Choose(spec); err != nil {
			assert.Contains(t, err.Error(), want)
		} else {
			equal(t, fmt.Sprint(m.BaseURL, " ", m.APIKey, " ", m.Name, " ", m.ContextLength), want)
		}
	}
}

func TestProfile(t *testing.T) {
	root := t.TempDir()
	for _, home := range []string{root, filepath.Join(root, "profiles", "other")} {
		t.Setenv("HERMES_HOME", home)
		for name, want := range map[string]string{
			"default": root, "Work-2": filepath.Join(root, "profiles", "work-2"), "": "", "..": "", "a/../../b": "", `a\b`: "", "/a": "", "-q": "",
		} {
			got, err := Profile(name)
			equal(t, got, want)
			equal(t, err != nil, want == "")
		}
	}
}

func TestSetKeepsTheRestOfTheFile(t *testing.T) {
	const off = "mcp_reload_confirm: false"
	for before, after := range map[string]string{
		"": "approvals:\n  " + off + "\n",
		"# a\n\napprovals:\n    mode:  manual # b\n":            "# a\n\napprovals:\n    " + off + "\n    mode:  manual # b\n",
		"approvals:\r\n\r\n  mcp_reload_confirm: 'yes' # b\r\n": "approvals:\r\n\r\n  " + off + " # b\r\n",
		"approvals: {} # b\n":                                   "approvals: # b\n  " + off + "\n",
		"# a\napprovals: {mode: manual} # b\n":                  "# a\napprovals: {mode: manual, " + off + "} # b\n",
	} {
		l := setup{yaml: before}.open(t)
		assert.NoError(t, l.Write(Changes{ConfirmMCPReloadKey: "false"}))
		saved, err := os.ReadFile(filepath.Join(l.home, configName))
		assert.NoError(t, err)
		equal(t, string(saved), after)
		a := l.Current().Approvals
		equal(t, []bool{a.ConfirmSlash, a.ConfirmMCPReload}, []bool{true, false})
	}
	l := setup{yaml: "x: &a {mode: manual}\napprovals: *a\n"}.open(t)
	assert.Contains(t, fmt.Sprint(l.Write(Changes{ConfirmSlashKey: "false"})), "anchor")
}
