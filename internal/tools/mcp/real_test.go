//go:build unix

package mcp

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/assert"
)

func need(t testing.TB, program string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal(err)
		}
		t.Skipf("%s is not on PATH; install npm's @modelcontextprotocol/%s", program, strings.TrimPrefix(program, "mcp-"))
	}
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	return path
}

func useEverything(t *testing.T, f *fixture) {
	contains(t, f.call("echo", `{"message":"héllo `+secret+`"}`), "ok: [Untrusted content", "Echo: héllo [REDACTED]")
	contains(t, f.call("get-sum", `{"a":2,"b":40}`), "42")
	contains(t, f.call("get-sum", `{"a":"x"}`), "reported an error")
	contains(t, f.call("get-tiny-image", "{}"), "bytes of image/png")
	contains(t, f.call("get-resource-links", `{"count":1}`), "demo://")
	contains(t, f.call("get-resource-reference", "{}"), "plaintext resource")
	contains(t, f.names(owner), "!sampling", "!elicitation", "!roots")
}

func TestEverythingOverStdio(t *testing.T) {
	need(t, "mcp-server-everything")
	f := with(t, Server{Name: "e", Command: "mcp-server-everything", Env: map[string]string{"OWN": "given"}})
	useEverything(t, f)
	contains(t, f.call("get-env", "{}"), `"OWN": "given"`, "XDG_DATA_HOME", "PATH", "!OPENAI", "!EDITOR")
}

func TestEverythingOverHTTP(t *testing.T) {
	for mode, path := range map[string]string{"streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(mode, func(t *testing.T) {
			program := need(t, "mcp-server-everything")
			// Given a port it would listen on every interface, so it gets a socket, with a proxy in front.
			dir := t.TempDir()
			proxy := httptest.NewServer(&httputil.ReverseProxy{
				Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "localhost" },
				Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
					return net.Dial("unix", filepath.Join(dir, "s"))
				}},
				ErrorLog: log.New(io.Discard, "", 0),
			})
			t.Cleanup(proxy.Close)
			kill := listen(t, program, mode, dir)
			f := with(t, Server{Name: "e", URL: proxy.URL + path})
			useEverything(t, f)
			kill()
			listen(t, program, mode, dir)
			contains(t, f.call("get-sum", `{"a":1,"b":2}`), "is 3")
		})
	}
}

func listen(t *testing.T, program, mode, dir string) (kill func()) {
	_ = os.Remove(filepath.Join(dir, "s"))
	cmd := exec.Command(program, mode)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "PORT=./s"}
	stderr, err := cmd.StderrPipe()
	assert.NoError(t, err)
	assert.NoError(t, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(kill)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if strings.Contains(lines.Text(), "on port") {
			return kill
		}
	}
	t.Fatal("the server did not start")
	return nil
}

func TestFilesystem(t *testing.T) {
	need(t, "mcp-server-filesystem")
	dir, other := t.TempDir(), t.TempDir()
	f := with(t, Server{Name: "fs", Command: "mcp-server-filesystem", Args: []string{dir}, Exclude: []string{"move_*"}})
	contains(t, f.names(owner), "mcp__fs__edit_file", "!move_file")
	contains(t, string(f.tool("edit_file").Describe().Parameters), `"required":["newText","oldText"]`, "!$schema")
	contains(t, f.call("write_file", `{"path":"`+dir+`/a","content":"written"}`), "ok: ")
	contains(t, f.call("read_text_file", `{"path":"`+dir+`/a"}`), "\nwritten\n")
	contains(t, f.call("list_directory", `{"path":"`+other+`"}`), "reported an error", "denied")
}

func BenchmarkFilesystem(b *testing.B) {
	dir := b.TempDir()
	f := with(b, Server{Name: "fs", Command: need(b, "mcp-server-filesystem"), Args: []string{dir}})
	for _, lines := range []int{10, 2500, 25_000} {
		text := strings.Repeat("one more line of an ordinary text file.\n", lines)
		assert.NoError(b, os.WriteFile(dir+"/a", []byte(text), 0o600))
		b.Run(fmt.Sprint(len(text), " bytes"), func(b *testing.B) {
			plan := f.plan("read_text_file", `{"path":"`+dir+`/a"}`)
			b.ReportAllocs()
			for b.Loop() {
				equal(b, plan.Run(b.Context(), false).Error, "")
			}
		})
	}
}
