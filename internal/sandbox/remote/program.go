package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"

	"github.com/hermesgw/hermes/internal/prose"
)

// A Program is an engine's command-line program.
type Program struct {
	Path    string
	Environ []string
}

func (p Program) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Path, args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = p.Environ, "/", time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C at the gateway's terminal is not for it
	return cmd
}

// Output runs the program. Its error gives the program's own words.
func (p Program) Output(ctx context.Context, args ...string) (string, error) {
	var complaint bytes.Buffer
	cmd := p.command(ctx, args)
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		words := prose.OneLine(complaint.String())
		return "", fmt.Errorf("%s %s: %s", filepath.Base(p.Path), args[0], cmp.Or(words[max(0, len(words)-600):], err.Error()))
	}
	return strings.TrimSpace(string(output)), nil
}

// Shell runs the program with these arguments, followed by sh -c Bootstrap.
func (p Program) Shell(args ...string) Shell {
	return func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) error {
		cmd := p.command(ctx, slices.Concat(args, []string{"/bin/sh", "-c", Bootstrap}))
		input, err1 := cmd.StdinPipe()
		output, err2 := cmd.StdoutPipe()
		complaints, err3 := cmd.StderrPipe()
		if err := cmp.Or(err1, err2, err3); err != nil {
			return err
		} else if err := cmd.Start(); err != nil {
			return err
		}
		go func() {
			_, _ = io.Copy(input, stdin)
			input.Close()
		}()
		// Wait would cut off a slow reader, so it comes last.
		defer context.AfterFunc(ctx, func() { output.Close(); complaints.Close() })()
		var copies sync.WaitGroup
		copies.Go(func() { _, _ = io.Copy(stderr, complaints) })
		_, _ = io.Copy(stdout, output)
		copies.Wait()
		return cmd.Wait()
	}
}

// Console is Shell for arguments that make the program pass on the terminal that it is given.
func (p Program) Console(args ...string) Shell {
	return func(ctx context.Context, stdin io.Reader, stdout, _ io.Writer) error {
		cmd := p.command(ctx, slices.Concat(args, []string{"/bin/sh", "-c", "stty raw -echo; " + Bootstrap}))
		terminal, err := pty.Start(cmd)
		if err != nil {
			return err
		}
		defer terminal.Close()
		go func() { _, _ = io.Copy(terminal, stdin) }()
		_, _ = io.Copy(stdout, terminal) // it ends when the program has
		return cmd.Wait()
	}
}

// FindProgram gives the first of the names that is installed, or else the first, which will then fail to run.
func FindProgram(names ...string) string {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return names[0]
}
