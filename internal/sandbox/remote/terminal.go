package remote

import (
	"context"
	_ "embed"
	"io"
	"strings"
)

// A Console is a Machine whose engine can give a script a terminal, so that it needs no program for that.
type Console interface {
	// Console is a Shell on a terminal that starts out raw.
	Console() Shell
}

//go:embed terminal.py
var terminalProgram string

// borrowTerminal is shell code that sets "$@" to a command that runs program on a terminal.
func borrowTerminal(program string) string {
	return "if command -v python3 >/dev/null; then set -- python3 -I -c " + Quote(terminalProgram) + " " + program +
		"\nelif command -v script >/dev/null; then set -- script -qefc " + Quote(setTerminal+"exec "+program) + " /dev/null" +
		"\nelse finish 'a terminal needs python3 or script on the machine; run it without pty'; fi"
}

const setTerminal = "stty sane rows 40 cols 200; "

// onConsole runs the script on the engine's terminal. Input waits until that has been set up.
func (l *launched) onConsole(ctx context.Context, console Console, e Exec) (string, error) {
	typed := []io.Reader{readerFunc(func([]byte) (int, error) {
		select {
		case <-l.began:
		case <-ctx.Done():
		}
		return 0, io.EOF
	})}
	if e.Stdin != nil {
		typed = append(typed, e.Stdin)
	}
	e.Stdin = io.MultiReader(append(typed, strings.NewReader("\x04\x04"))...) // the first may only end a line
	report, err := OverStreams(ctx, e, console.Console())
	return report, l.machine.note(ctx, err)
}
