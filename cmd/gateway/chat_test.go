package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
)

const (
	inputMark      = "❯"
	approvalChoice = "Choice [o/s/a/D]:"
	confirmChoice  = "Choice [o/a/C]:"
)

func newChatHome(t *testing.T, env ...string) *hermestest.Gateway {
	t.Parallel()
	g := hermestest.New(t, append([]string{"TERM=xterm", "TERMINAL_CWD=/usr"}, env...)...)
	g.Append("config.yaml", "approvals:\n  mode: manual\n")
	return g
}

// A window is the binary in a pseudo-terminal.
type window struct {
	t         *testing.T
	home      *hermestest.Gateway
	cmd       *exec.Cmd
	keys, tty *os.File
	found     *term.State
	exited    chan struct{}

	mu     sync.Mutex
	output []byte
	seen   int // how much of the text earlier expectations have used
}

func openWindow(t *testing.T, home *hermestest.Gateway, args ...string) *window {
	t.Helper()
	w := startWindow(t, home, args...)
	w.home.Wait("the input line", func() bool { return strings.Contains(w.text(), inputMark) })
	return w
}

func startWindow(t *testing.T, home *hermestest.Gateway, args ...string) *window {
	t.Helper()
	keys, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	w := &window{t: t, home: home, cmd: home.Command(args...), keys: keys, tty: tty, exited: make(chan struct{})}
	w.found = w.mode()
	w.cmd.Stdin, w.cmd.Stdout, w.cmd.Stderr = tty, tty, tty
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := pty.Setsize(keys, &pty.Winsize{Cols: 200, Rows: 40}); err != nil {
		t.Fatal(err)
	}
	if err := w.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = io.Copy(w, keys) }()
	go func() { _ = w.cmd.Wait(); close(w.exited) }()
	t.Cleanup(func() {
		_ = w.cmd.Process.Kill()
		<-w.exited
		tty.Close()
		keys.Close()
		if t.Failed() {
			t.Logf("the terminal got:\n%s", w.text())
		}
	})
	return w
}

func (w *window) mode() *term.State {
	state, err := term.GetState(int(w.tty.Fd()))
	if err != nil {
		w.t.Fatal(err)
	}
	return state
}

func (w *window) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.output = append(w.output, p...)
	return len(p), nil
}

func (w *window) raw() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return string(w.output)
}

var escapes = regexp.MustCompile(`\x1b\[[0-9;?]*([a-zA-Z]|$)|\r`)

func (w *window) text() string { return escapes.ReplaceAllString(w.raw(), "") }

// expect waits for each text to appear after the one before.
func (w *window) expect(texts ...string) {
	w.t.Helper()
	for _, text := range texts {
		w.home.Wait(text, func() bool {
			i := strings.Index(w.text()[w.seen:], text)
			if i >= 0 {
				w.seen += i + len(text)
			}
			return i >= 0
		})
	}
}

// press types keys, and then expects texts.
func (w *window) press(keys string, texts ...string) {
	w.t.Helper()
	if _, err := w.keys.WriteString(keys); err != nil {
		w.t.Fatal(err)
	}
	w.expect(texts...)
}

// ends expects success, and the terminal as it was found.
func (w *window) ends() {
	w.t.Helper()
	w.home.Wait("the chat to end", func() bool {
		select {
		case <-w.exited:
			return true
		default:
			return false
		}
	})
	w.home.Wait("pastes to be plain again", func() bool { return strings.Contains(w.raw(), "\x1b[?2004l") })
	if !w.cmd.ProcessState.Success() || !reflect.DeepEqual(w.mode(), w.found) {
		w.t.Fatalf("the chat ended with %v, and left the terminal as %+v", w.cmd.ProcessState, w.mode())
	}
}

func TestChatRestoresTheTerminalOnEveryWayOut(t *testing.T) {
	g := newChatHome(t)
	for _, keys := range []string{"\x03", "\x04", "/quit\r", "/exit\r"} {
		w := openWindow(t, g)
		w.press(keys)
		w.ends()
	}
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		w := openWindow(t, g, "chat")
		if err := w.cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		w.ends()
	}
}

func TestChatStreamsAboveWhatIsBeingTyped(t *testing.T) {
	for _, args := range [][]string{{"chat"}, {"gateway", "run"}} {
		t.Run(args[0], func(t *testing.T) {
			g, steps := newChatHome(t, "NO_COLOR=1"), make(chan string, 1)
			g.Model.Script(func(r llmtest.Request) llmtest.Response {
				if r.Last().Text == "go on" {
					return llmtest.Response{Steps: steps}
				}
				return hermestest.Obey(r)
			})
			w := openWindow(t, g, args...)
			w.press("go on\r", "working")
			w.press("\x1b[200~你好\r!second line\x1b[201~", "!second line")
			steps <- "**First** words \x1b[2J "
			w.expect("First words", "!second line")
			close(steps)
			w.press("\r", "ack 你好")
			if n := g.Model.Asked("你好\n!second line"); n != 1 {
				t.Errorf("the paste reached the model whole %d times", n)
			}
			if found := regexp.MustCompile(`\x1b\[([0-9;]*m|2J)`).FindString(w.raw()); found != "" {
				t.Errorf("the terminal got %q", found)
			}
			w.press("\x04")
			w.ends()
		})
	}
}

func TestChatAsksAndResumesAWaitingApproval(t *testing.T) {
	g := newChatHome(t)
	const command = "run: rm -rf old; echo ran >> log\r"
	w := openWindow(t, g)
	w.press(command, "┃   rm -rf old; echo ran >> log", "[o]nce | [s]ession | [a]lways | [d]eny", approvalChoice)
	w.press("\r", "denied", "DENIED")
	w.press(command+"\x1b[200~yes\r", "[d]eny") // a paste that began before the prompt
	w.press("\x1b[201~\r", "does not count", approvalChoice)
	w.press("\x04")
	w.ends()

	w = openWindow(t, g)
	w.expect("┃   rm -rf old", approvalChoice)
	if got := g.WorkFile("log"); got != "" {
		t.Fatalf("the command ran unapproved: %q", got)
	}
	w.press("s\r", "approved for this session", "result:")
	w.press(command, "result:")
	if got := g.WorkFile("log"); got != "ran\nran\n" {
		t.Errorf("the log holds %q", got)
	}
}

func TestChatStopsWorkAtCtrlCAndOnLeaving(t *testing.T) {
	g := newChatHome(t)
	w := openWindow(t, g)
	w.press("run: sleep 600\r", "terminal sleep 600")
	w.press("\x03", "Stopped.")
	w.press("run: rm -rf old\r", approvalChoice)
	w.press("\x03", "cancelled", "Stopped.")
	w.press("run: sleep 601\r", "terminal sleep 601")
	w.press("\x04", "Stopped.")
	w.ends()
}

func TestChatShowsYOLO(t *testing.T) {
	const mark, banner = "⚠ YOLO " + inputMark, "\x1b[1;31m⚠ "
	for name, prepare := range map[string]func(*testing.T, *hermestest.Gateway){
		"flag": func(*testing.T, *hermestest.Gateway) {},
		"variable": func(_ *testing.T, g *hermestest.Gateway) {
			g.Env = append(g.Env, "HERMES_YOLO_MODE=1")
		},
		"mode": func(t *testing.T, g *hermestest.Gateway) {
			if err := os.WriteFile(filepath.Join(g.Home, "config.yaml"), []byte("approvals: {mode: off}"), 0o600); err != nil {
				t.Fatal(err)
			}
		},
		"command": func(t *testing.T, g *hermestest.Gateway) {
			w := openWindow(t, g)
			if strings.Contains(w.text(), "⚠") {
				t.Error("YOLO shows while it is off")
			}
			w.press("/yolo\r", mark)
			w.press("\x04")
			w.ends()
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newChatHome(t)
			prepare(t, g)
			w := openWindow(t, g, "--yolo="+strconv.FormatBool(name == "flag"))
			w.expect("prompts are skipped", mark)
			if !regexp.MustCompile(regexp.QuoteMeta(banner) + "[^\x1b]*prompts are skipped").MatchString(w.raw()) {
				t.Error("the banner is not red")
			}
		})
	}
}

// lastAsked is the body of the model's latest request.
func lastAsked(g *hermestest.Gateway) string {
	requests := g.Model.Requests()
	return requests[len(requests)-1].Body
}

func TestChatDeletesOnlyOnceConfirmed(t *testing.T) {
	g := newChatHome(t)
	w := openWindow(t, g)
	w.press("pelican\r", "ack pelican")
	w.press("/quit --delete\r", confirmChoice)
	w.press("\r", "Nothing was deleted.")
	w.press("/quit\r")
	w.ends()

	w = openWindow(t, g)
	if w.press("again\r", "ack again"); !strings.Contains(lastAsked(g), "pelican") {
		t.Error("the conversation did not resume")
	}
	w.press("/exit --delete\r", confirmChoice)
	w.press("a\r", "is deleted")
	w.ends()

	w = openWindow(t, g)
	if w.press("anew\r", "ack anew"); strings.Contains(lastAsked(g), "pelican") {
		t.Error("the conversation outlived its deletion")
	}
	w.press("/quit --delete\r", "is deleted")
	w.ends()
}

func TestChatsWorkBesideTheGatewayAndEachOther(t *testing.T) {
	b := startBot(t, "", "TERM=xterm")
	first, second := openWindow(t, b.Gateway), openWindow(t, b.Gateway)
	second.expect("this one is temporary")
	first.press("pelican\r", "ack pelican")
	if second.press("heron\r", "ack heron"); strings.Contains(lastAsked(b.Gateway), "pelican") {
		t.Error("two chats share a history")
	}
	first.press("!echo $TMPDIR > first; false\r", "Exit code")
	second.press("!echo $TMPDIR > second; false\r", "Exit code")
	if one, two := b.WorkFile("first"), b.WorkFile("second"); one == "" || two == "" || one == two {
		t.Errorf("their temporary folders are %q and %q", one, two)
	}
	second.press("\x04")
	second.ends()
	if kept, _ := filepath.Glob(filepath.Join(b.Home, "chat", "*", "chat.db")); len(kept) != 1 {
		t.Errorf("the databases are %q", kept)
	}
	if b.Stored("pelican") || strings.Contains(first.text(), "level=") {
		t.Error("the chat used the gateway's database, or logged to the screen")
	}
}

func TestSingleQuery(t *testing.T) {
	g := newChatHome(t)
	query := func(wantCode int, args ...string) (stdout, stderr string) {
		t.Helper()
		var out, errs bytes.Buffer
		cmd := g.Command(args...)
		cmd.Stdout, cmd.Stderr = &out, &errs
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != wantCode || (wantCode != 0 && out.Len() > 0) {
			t.Fatalf("%q: %v\n%s%s", args, err, &out, &errs)
		}
		return out.String(), errs.String()
	}
	if out, errs := query(0, "chat", "-q", "pelican"); out != "ack pelican\n" || errs != "" {
		t.Errorf("it printed %q and %q", out, errs)
	}
	if out, _ := query(0, "-z", "run: rm -rf old; echo ran > log"); g.WorkFile("log") != "" || strings.Contains(lastAsked(g), "pelican") {
		t.Errorf("a flagged command ran, or the conversation was not fresh: %s", out)
	}
	query(2, "-z", " ")

	g.Append("config.yaml", "  single_query_mode: approve\n")
	g.Model.Script(func(r llmtest.Request) llmtest.Response {
		response := hermestest.Obey(r)
		if len(response.Calls) > 0 {
			response.Text = "An aside."
		}
		return response
	})
	if out, errs := query(0, "-z", "run: rm -rf old; echo ran | tee log"); g.WorkFile("log") != "ran\n" || !strings.HasPrefix(out, "result:") || !strings.Contains(errs, "An aside.") {
		t.Errorf("with single_query_mode approve, it printed %q and %q", out, errs)
	}

	g.Model.Script(func(llmtest.Request) llmtest.Response { return llmtest.Response{Status: 401, Body: "{}"} })
	if _, errs := query(1, "-z", "hello"); !strings.Contains(errs, "The model did not answer") {
		t.Errorf("a failed model gave %q", errs)
	}
	g.Env = append(g.Env, "OPENAI_BASE_URL=", "OPENAI_API_KEY=", "HERMES_MODEL=")
	query(1, "-z", "hello")
}

func TestPipedChat(t *testing.T) {
	g := newChatHome(t)
	output, code := g.Try("one\nrun: rm -rf old; echo ran > log\nyes\n/quit --delete\nno\n/quit\nunread\n", "chat")
	if code != 0 || !strings.HasPrefix(output, "ack one\n") || strings.ContainsAny(output, "\x1b❯") || g.WorkFile("log") != "ran\n" || g.Model.Asked("unread") > 0 {
		t.Errorf("exit code %d after\n%s", code, output)
	}
	if output, _ := g.Try("/quit --delete\nyes\n"); !strings.Contains(output, "is deleted") {
		t.Errorf("deleting gave\n%s", output)
	}
	if output, code := g.Try(strings.Repeat("x", 5<<20)); code != 1 || !strings.Contains(output, "4 MiB") {
		t.Errorf("an endless line gave exit code %d and\n%.300s", code, output)
	}
	g.Env = append(g.Env, "OPENAI_BASE_URL=", "OPENAI_API_KEY=")
	if output, code := g.Try("hello\n!echo went on\n"); code != 1 || !strings.Contains(output, "went on") {
		t.Errorf("a failed turn gave exit code %d and\n%s", code, output)
	}
}
