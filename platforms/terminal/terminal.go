// Package terminal is the chat of the person who started the program: a Console at a
// keyboard, a Pipe for scripts, and a Query for one question.
package terminal

import (
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/hermesgw/hermes/platforms"
)

// Name is the platform's id and that of its one user.
const Name = "terminal"

const (
	maxMessage = 4 << 20
	// stopWait bounds the wait for work to stop when the person leaves.
	stopWait = 3 * time.Second
)

// Options configure an adapter.
type Options struct {
	// Chat is the id of the one chat. Empty means Name.
	Chat    string
	In, Out *os.File
	// Decode, if set, wraps an input that is read line by line.
	Decode func(io.Reader) io.Reader
	// Commands are what Tab completes.
	Commands []platforms.Command
	// State reads the conversation's state. It is called ten times a second.
	State func() State
	// Deletion is nil where the conversation cannot be deleted.
	Deletion *Deletion
	// Failed, if set, is told when the input cannot be read.
	Failed func(error)
}

// State is what the gateway knows of the conversation.
type State struct {
	Unanswered int  // messages
	Parked     bool // the first of them waits for an approval
	YOLO       bool
}

func (s State) working() bool { return s.Unanswered > 0 && !s.Parked }

// New gives a Console where that is Interactive, and else a Pipe.
func New(o Options) platforms.Adapter {
	if Interactive(o.In, o.Out) {
		return newConsole(o)
	}
	return newPipe(o)
}

// Interactive reports whether the input and the output are a capable terminal. Nothing else
// should write to that while a Console runs.
func Interactive(in, out *os.File) bool { return isScreen(out) && term.IsTerminal(int(in.Fd())) }

func isScreen(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

func fatal(failed func(error), err error) error {
	if failed != nil {
		failed(err)
	}
	return &platforms.FatalError{Err: err}
}

// Warn prints a line that must not be overlooked, in red where that is wanted.
func Warn(to *os.File, text string) {
	_, _ = io.WriteString(to, paletteOf(to).paint(red, disarm(text))+"\n") // there is nowhere else to say it
}
