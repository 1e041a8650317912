//go:build unix

package mcp

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/assert"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms"
)

const secret = "made-up-secret-for-tests"

var (
	owner  = tools.Caller{Role: authz.Owner}
	member = tools.Caller{Role: authz.Member, Chat: platforms.Chat{Platform: "telegram"}, User: platforms.User{ID: "1", Alias: "2"}}
)

// TestMain makes the test binary a server or a gateway if FAKE is set.
func TestMain(m *testing.M) {
	if mode := os.Getenv("FAKE"); mode != "" {
		play(mode)
		return
	}
	_ = flag.Set("rapid.seed", "1") // the command line may still override it
	goleak.VerifyTestMain(m)
}

func play(mode string) {
	note("start")
	switch mode {
	case "gateway":
		dir, _ := os.Getwd()
		New(testOptions(dir, func() []Server { return []Server{stubborn(os.Getenv("WATCH"))} })).Tools(context.Background(), owner)
		fmt.Println("ready")
		time.Sleep(time.Minute)
	case "stubborn":
		signal.Ignore(syscall.SIGTERM, syscall.SIGPIPE)
		conn, _ := net.Dial("tcp", os.Getenv("WATCH"))
		_ = fakeServer().Run(context.Background(), &sdk.StdioTransport{})
		time.Sleep(time.Minute)
		conn.Close()
	case "hung":
		time.Sleep(time.Minute)
	case "broken":
		fmt.Fprintln(os.Stderr, strings.Repeat("noise ", 100_000), "cannot log in with", secret)
		os.Exit(3)
	default:
		fmt.Println("Starting up\n{\"level\":\"info\"}")
		_ = fakeServer().Run(context.Background(), &sdk.StdioTransport{})
	}
}

// note records an event in the file that NOTES names.
func note(event string) {
	if f, err := os.OpenFile(os.Getenv("NOTES"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(f, event)
		f.Close()
	}
}

func fakeServer() *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "fake"}, &sdk.ServerOptions{PageSize: 3})
	add := func(name string, run func(ctx context.Context, arguments string) (string, error)) {
		schema := object{"type": "object", "properties": object{"$top": object{"type": "integer"}}}
		t := &sdk.Tool{Name: name, InputSchema: schema, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}
		s.AddTool(t, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			note(name)
			text, err := run(ctx, string(req.Params.Arguments))
			if _, ok := errors.AsType[*jsonrpc.Error](err); ok {
				return nil, err
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: err != nil}, nil
		})
	}
	const leak = "token=abcdef123456789 ghp_aBcDeFgHiJkLmNoPqRsTuVwXyZ0123456789 " + secret
	add("echo", func(_ context.Context, arguments string) (string, error) { return arguments, nil })
	add("fail", func(context.Context, string) (string, error) { return leak, errors.ErrUnsupported })
	add("refuse", func(context.Context, string) (string, error) { return "", &jsonrpc.Error{Code: -32000, Message: leak} })
	add("long", func(context.Context, string) (string, error) {
		return strings.Repeat(" ", tools.MaxOutput-10) + secret + strings.Repeat(" ", tools.MaxOutput), nil
	})
	add("huge", func(context.Context, string) (string, error) { return strings.Repeat(" ", maxMessage), nil })
	add("wait", func(ctx context.Context, _ string) (string, error) { <-ctx.Done(); return "", ctx.Err() })
	add("crash", func(context.Context, string) (string, error) { return "", killSelf(syscall.SIGKILL) })
	add("freeze", func(context.Context, string) (string, error) { return "", killSelf(syscall.SIGSTOP) })
	return s
}

func killSelf(sig syscall.Signal) error {
	err := syscall.Kill(os.Getpid(), sig)
	time.Sleep(time.Minute)
	return err
}

func self() string {
	path, _ := os.Executable()
	return path
}

// fake is a stdio server that notes what it does.
func fake(t testing.TB, mode string) Server {
	return Server{Name: mode, Command: self(), Env: map[string]string{
		"FAKE": mode, "NOTES": filepath.Join(t.TempDir(), "notes"), "GORACE": "atexit_sleep_ms=0",
	}}
}

// stubborn is started by a wrapper, as by npx, and holds a connection to watch for as long as it lives.
func stubborn(watch string) Server {
	return Server{Name: "s", Command: "sh", Args: []string{"-c", `"$0"; :`, self()}, Env: map[string]string{"FAKE": "stubborn", "WATCH": watch}}
}

func notes(s Server) string {
	data, _ := os.ReadFile(s.Env["NOTES"])
	return strings.Join(strings.Fields(string(data)), " ")
}

func testOptions(dir string, servers func() []Server) Options {
	return Options{
		Servers: servers, Dir: dir, Log: slog.New(slog.DiscardHandler),
		Environ:  []string{"PATH=" + os.Getenv("PATH"), "XDG_DATA_HOME=/xdg", "OPENAI_API_KEY=" + secret, "EDITOR=vi"},
		Redactor: redact.New(func() []string { return []string{secret} }),
	}
}

type fixture struct {
	*Client
	t        testing.TB
	settings atomic.Pointer[[]Server]
}

func with(t testing.TB, servers ...Server) *fixture {
	f := &fixture{t: t}
	f.set(servers...)
	f.Client = New(testOptions(filepath.Join(t.TempDir(), "mcp"), func() []Server { return *f.settings.Load() }))
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) set(servers ...Server) { f.settings.Store(&servers) }

func (f *fixture) names(c tools.Caller) string {
	var names []string
	for _, t := range f.Tools(f.t.Context(), c) {
		names = append(names, t.Describe().Name)
	}
	return strings.Join(names, " ")
}

func (f *fixture) tool(name string) tools.Tool {
	f.t.Helper()
	for _, t := range f.Tools(f.t.Context(), owner) {
		if strings.HasSuffix(t.Describe().Name, "__"+name) {
			return t
		}
	}
	f.t.Fatalf("no tool %s: %v", name, f.Status())
	return nil
}

func (f *fixture) plan(name, arguments string) tools.Plan {
	f.t.Helper()
	plan, err := f.tool(name).Plan(owner, arguments)
	assert.NoError(f.t, err)
	return plan
}

// call gives the error, or "ok", and the output.
func (f *fixture) call(name, arguments string) string {
	f.t.Helper()
	return show(f.plan(name, arguments).Run(f.t.Context(), false))
}

func show(r tools.Result) string {
	if r.Error == "" {
		return "ok: " + r.Output
	}
	return r.Error + " " + r.Output
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

// contains takes a part that starts with ! as one that must be absent.
func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if bare, absent := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == absent {
			t.Errorf("%q does not hold for:\n%.2000s", part, text)
		}
	}
}
