package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hermesgw/hermes/internal/assert"
)

func TestRealMCPServersAreAddedTriedAndRemoved(t *testing.T) {
	need(t, "mcp-server-everything")
	need(t, "mcp-server-filesystem")
	const yaml = "# mine\nmcp_servers:\n  # resting\n  off: {command: x, enabled: false}\n  odd: {command: x, trsut: full}\n"
	b := startBot(t, yaml)
	output, _ := b.Try("made-up-piped\n", "mcp", "add", "all", "--command", "mcp-server-everything", "--env", "MODE=a b", "REGION=eu", "--env", "API_TOKEN")
	wantAll(t, output, "✓ all: ", "get-sum", "Saved all in .env and config.yaml")
	wantAll(t, b.Run("mcp", "add", "files", "--command", "mcp-server-filesystem", "--args", b.Work), "read_text_file")
	wantAll(t, homeFile(b.Gateway, "config.yaml"), "# mine", "# resting", "!made-up")
	wantAll(t, b.Run("mcp", "ls"), "mcp-server-filesystem "+b.Work, "disabled", "left out")

	b.Run("config", "set", "mcp_servers.files.tools.exclude", `["write_*", "nothing"]`)
	wantAll(t, b.Run("mcp", "test", "files"), "read_text_file", "no tool matches nothing", "!write_file")
	b.refused("off is disabled", "mcp", "test", "off")
	b.refused("has that name already", "mcp", "add", "off", "--command", "x")
	b.refused("there is no MCP server files.args", "mcp", "remove", "files.args")

	b.Run("mcp", "rm", "files")
	b.use(owner, "mcp__all__get-env", "{}", `"REGION": "eu"`)
	b.Run("mcp", "remove", "all")
	if dotenv, config := homeFile(b.Gateway, ".env"), homeFile(b.Gateway, "config.yaml"); dotenv != "" || !strings.HasSuffix(config, yaml) {
		t.Errorf("what is left is:\n%s%s", dotenv, config)
	}
}

func TestAnMCPServerIsSavedOnlyIfItAnswers(t *testing.T) {
	b := newBot(t)
	server := sdk.NewServer(&sdk.Implementation{Name: "wiki"}, nil)
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+goodKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(site.Close)
	for args, want := range map[string]string{
		"x":                                  "either --command or --url",
		"x y --command z":                    "give one name",
		"a.b --command z":                    "letters, digits",
		"x --command z --env a.b=1":          "letters, digits",
		"x --command z --env a=1 A=2":        "only in their case",
		"x --command z --env A=${UNSET}":     "which is not set",
		"x --command z --env made-up-secret": "has no value",
		"x --command made-up-absent":         "not on PATH",
		"x --command false":                  "status 1",
		"x --url localhost":                  "http://",
		"x --url " + site.URL:                "x is down",
		"x --auth oauth --url " + site.URL:   "OAuth is not supported",
		"x --auth header --url " + site.URL:  "needs a token",
	} {
		b.refused(want, strings.Fields("mcp add "+args)...)
	}
	wantAll(t, homeFile(b.Gateway, "config.yaml")+homeFile(b.Gateway, ".env")+b.Run("mcp", "list"), "No MCP server", "!mcp_servers", "!MCP_")

	output, _ := b.Try("bearer "+goodKey+"\r\n", "mcp", "add", "wiki", "--url", site.URL, "--auth", "header")
	wantAll(t, output, "✓ wiki: 0 tools", "Saved wiki", "!"+goodKey)
	wantAll(t, homeFile(b.Gateway, "config.yaml"), "Authorization", "!"+goodKey)
	wantAll(t, b.Run("mcp", "test", "wiki"), "✓ wiki")
}

func TestAnMCPServersArgumentsAreItsOwn(t *testing.T) {
	b := newBot(t)
	wantAll(t, b.Run("mcp", "add", "--help"), "--connect-timeout")
	assert.NoError(t, os.MkdirAll(filepath.Join(b.Home, "profiles", "work"), 0o700))
	b.Run("-p", "work", "mcp", "add", "x", "--no-check", "--command", "./run", "--args", "-p", "other", "--help", `a "b", #c`, "--token", goodKey)
	wantAll(t, homeFile(b.Gateway, "profiles/work/config.yaml"), filepath.Join(b.Work, "run"), `["-p", "other", "--help", "a \"b\", #c", "--token", "${`, "!"+goodKey)
	wantAll(t, homeFile(b.Gateway, "profiles/work/.env"), goodKey)
	wantAll(t, b.Run("-p", "work", "mcp", "list")+b.Run("-p", "work", "mcp", "remove", "x"), "--token", "!"+goodKey)
	wantAll(t, homeFile(b.Gateway, "profiles/work/.env"), "!"+goodKey)
}

func TestMCPServersWithLikeNamesStayApart(t *testing.T) {
	b := newBot(t)
	b.Run("mcp", "add", "wiki", "--no-check", "--command", "x", "--env", "KEY=made-up-first")
	b.Run("mcp", "add", "wiki_env_key", "--no-check", "--command", "x", "--env", "B=made-up-second")
	b.refused("has that name already", "mcp", "add", "Wiki", "--no-check", "--command", "x")
	b.Run("mcp", "remove", "wiki")
	wantAll(t, homeFile(b.Gateway, ".env"), "!made-up-first", "made-up-second")
}
