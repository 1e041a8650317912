package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/hermesgw/hermes/platforms"
)

const (
	tick = 100 * time.Millisecond
	// pastePatience is how long a paste may stall before it counts as ended.
	pastePatience = 5 * time.Second

	bracketPastes   = "\x1b[?2004h"
	unbracketPastes = "\x1b[?2004l"
)

// A Console is the chat at a keyboard: a line editor, with the replies printed above it.
type Console struct {
	chat
	opts    Options
	palette palette

	// Only Run uses these.
	keyboard keyboard
	lastKey  time.Time
	cooked   *term.State
	held     []platforms.Message // typed, and not yet taken by the gateway
	leaving  bool

	mu        sync.Mutex
	raw       bool
	screen    screen
	state     State
	input     editor
	questions []*question // the last one is being asked
	since     time.Time   // of the working mark; zero without one
	transcript
}

var _ interface {
	platforms.Editor
	platforms.Typer
	platforms.Buttons
} = (*Console)(nil)

func newConsole(o Options) *Console {
	if o.Failed == nil {
		o.Failed = func(err error) { Warn(o.Out, err.Error()) }
	}
	c := &Console{chat: chat{id: o.Chat}, opts: o, palette: paletteOf(o.Out), screen: screen{out: o.Out}}
	c.lastPart = notePart // the greeting
	return c
}

// Run implements platforms.Adapter. It returns nil once the person has left or the terminal has closed.
func (c *Console) Run(ctx context.Context, sink platforms.Sink) error {
	if err := c.takeTerminal(); err != nil {
		return fatal(c.opts.Failed, err)
	}
	defer c.releaseTerminal()
	sink.Alive()
	buffer := make([]byte, 64<<10)
	for ctx.Err() == nil {
		if err := sink.Deliver(ctx, c.held); err != nil {
			return err
		}
		c.held = nil
		if c.leaving {
			return c.stopWork(ctx, sink, c.opts.State)
		}
		n, err := c.read(buffer)
		if errors.Is(err, io.EOF) || errors.Is(err, unix.EIO) {
			return nil
		}
		if err != nil {
			return fatal(c.opts.Failed, fmt.Errorf("cannot read the terminal: %w", err))
		}
		c.step(buffer[:n])
	}
	return ctx.Err()
}

// read waits one tick for input. A plain read could not be cancelled, and macOS cannot poll a terminal.
func (c *Console) read(buffer []byte) (int, error) {
	fd := int(c.opts.In.Fd())
	for {
		var ready unix.FdSet
		ready.Set(fd)
		timeout := unix.NsecToTimeval(int64(tick))
		n, err := unix.Select(fd+1, &ready, nil, nil, &timeout)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || n == 0 {
			return 0, err
		}
		return c.opts.In.Read(buffer)
	}
}

// step takes what was typed in one tick, and brings the screen up to date.
func (c *Console) step(typed []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state = c.opts.State(); !c.state.working() {
		c.since = time.Time{}
	}
	var keys []key
	if len(typed) > 0 {
		keys, c.lastKey = c.keyboard.feed(typed), time.Now()
	} else if !c.keyboard.pasting || time.Since(c.lastKey) > pastePatience {
		keys = c.keyboard.giveUp()
		if q := c.question(); q != nil && keys == nil && !q.shown.IsZero() && min(time.Since(q.shown), time.Since(c.lastKey)) >= armAfter {
			q.armed = true
		}
	}
	for _, k := range keys {
		if !c.leaving {
			c.press(k)
		}
	}
	_ = c.refresh() // the next read finds that the terminal has closed
}

func (c *Console) takeTerminal() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.makeRaw(); err != nil {
		return fmt.Errorf("cannot use this terminal; set TERM=dumb for a plain chat: %w", err)
	}
	c.state = c.opts.State()
	_ = c.refresh() // as in step
	return nil
}

func (c *Console) releaseTerminal() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.restore()
}

func (c *Console) makeRaw() (err error) {
	if c.cooked, err = term.MakeRaw(int(c.opts.In.Fd())); err != nil {
		return err
	}
	c.raw = true
	_, _ = io.WriteString(c.opts.Out, bracketPastes) // as in step
	return nil
}

// restore leaves the terminal as it was found. Its errors mean that the terminal is gone.
func (c *Console) restore() {
	if !c.raw {
		return
	}
	c.raw = false
	_ = c.refresh()
	_, _ = io.WriteString(c.opts.Out, unbracketPastes)
	_ = term.Restore(int(c.opts.In.Fd()), c.cooked)
}

// suspend is Ctrl-Z, which a raw terminal leaves to the program.
func (c *Console) suspend() {
	c.restore()
	_ = unix.Kill(0, unix.SIGTSTP) // if it fails, the chat goes on
	time.Sleep(tick)               // the signal may stop another thread first
	c.screen.view, c.leaving = view{}, c.makeRaw() != nil
	if q := c.question(); q != nil {
		q.cover()
	}
}
