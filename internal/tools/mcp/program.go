package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hermesgw/hermes/internal/pathguard"
)

const (
	safeVariables = "PATH HOME USER LANG LC_ALL TERM SHELL TMPDIR"
	// drainTime is how long the pipes of a program that has ended may stay open.
	drainTime = 200 * time.Millisecond
)

// A program is a running stdio server.
type program struct {
	stdin    io.WriteCloser
	messages io.ReadCloser
	gone     chan struct{} // closed once it and its children have been ended
	state    *os.ProcessState
}

func (l *link) openProgram(s *server, w way, stderr io.Writer) error {
	cmd, err := command(&s.Server, s.options)
	if err != nil {
		return err
	}
	cmd.Stderr = stderr
	if l.program, err = start(l.ctx, cmd); err != nil {
		return err
	}
	err = l.handshake(&sdk.IOTransport{Reader: l.program.messages, Writer: l.program.stdin, MaxLineLength: -1}, w)
	if err != nil && refusalIn(err) == nil && l.session == nil {
		l.close()
		if code := l.program.state.ExitCode(); code > 0 || code == 0 && errors.Is(err, io.EOF) {
			return fmt.Errorf("it exited with status %d while starting", code)
		}
	}
	return err
}

func command(s *Server, o *Options) (*exec.Cmd, error) {
	if !filepath.IsAbs(o.Dir) {
		return nil, errors.New("it has no working folder")
	}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, err
	}
	if info, err := os.Stat(o.Dir); err != nil || info.Mode().Perm()&0o002 != 0 {
		return nil, fmt.Errorf("anyone can write to its working folder; run chmod 700 %s", o.Dir)
	}
	dir := o.Dir
	// npx and node also run what they find in the folders above theirs.
	if !pathguard.Sheltered(dir, environment(o.Environ, nil)["HOME"]) {
		dir = "/"
	}
	variables := environment(o.Environ, s.Env)
	path, err := findProgram(s.Command, variables["PATH"])
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, s.Args...)
	cmd.Dir, cmd.WaitDelay, cmd.Env = dir, drainTime, []string{} // nil would mean "inherit"
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		cmd.Env = append(cmd.Env, name+"="+variables[name])
	}
	return cmd, nil
}

func environment(environ []string, own map[string]string) map[string]string {
	safe, variables := strings.Fields(safeVariables), map[string]string{}
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); slices.Contains(safe, name) || strings.HasPrefix(name, "XDG_") {
			variables[name] = value
		}
	}
	maps.Copy(variables, own)
	return variables
}

// findProgram searches the server's PATH, where os/exec would search ours.
func findProgram(name, path string) (string, error) {
	if filepath.Base(name) != name {
		return name, nil
	}
	for _, dir := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(found) {
			return found, nil
		}
	}
	return "", errors.New("its command is not on PATH; install it or give its full path, and put its arguments under args")
}

// start runs cmd until it exits or ctx ends. Then its children are ended too.
func start(ctx context.Context, cmd *exec.Cmd) (*program, error) {
	g, err := newGroup()
	if err != nil {
		return nil, err
	}
	g.admit(cmd)
	stdin, stdout, err := startWithPipes(cmd)
	if err != nil {
		g.kill()
		return nil, err
	}
	messages, filtered := io.Pipe()
	go filterMessages(stdout, filtered)

	p, exited := &program{stdin: stdin, messages: messages, gone: make(chan struct{})}, make(chan struct{})
	go func() {
		_ = cmd.Wait()
		p.state = cmd.ProcessState
		close(exited)
	}()
	go func() {
		defer close(p.gone)
		select {
		case <-exited:
		case <-ctx.Done():
			g.terminate()
			select {
			case <-exited:
			case <-time.After(closeGrace):
			}
		}
		g.kill()
		_ = cmd.Process.Kill() // in case it has left the group
		<-exited
		_ = stdout.SetReadDeadline(time.Now().Add(drainTime))
	}()
	return p, nil
}

// startWithPipes makes stdout itself, since Wait would close that of os/exec with a reply unread.
func startWithPipes(cmd *exec.Cmd) (stdin io.WriteCloser, stdout *os.File, err error) {
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	cmd.Stdout = theirs
	if stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stdout.Close()
	}
	return stdin, stdout, err
}

// filterMessages drops the banners and log lines that servers print among their messages,
// any of which would end the session.
func filterMessages(stdout *os.File, to *io.PipeWriter) {
	defer stdout.Close()
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); isMessage(line) {
			_, _ = to.Write(append(slices.Clip(line), '\n')) // once the session is closed, the rest is discarded
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		to.CloseWithError(fmt.Errorf("it sent a message of more than %d MiB", maxMessage>>20))
	}
	to.Close()
}

// isMessage is false also for a log line in JSON that quotes a message. Older servers may send a batch.
func isMessage(line []byte) bool {
	batch := []json.RawMessage{line}
	if bytes.HasPrefix(line, []byte("[")) {
		batch = nil
		_ = json.Unmarshal(line, &batch) // which leaves it empty for a line such as [INFO]
	}
	return len(batch) > 0 && json.Valid(line) && !slices.ContainsFunc(batch, func(message json.RawMessage) bool {
		_, err := jsonrpc.DecodeMessage(message)
		return err != nil
	})
}
