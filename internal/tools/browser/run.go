package browser

import (
	"context"
	"errors"
	"strings"

	"github.com/hermesgw/hermes/internal/tools"
)

const (
	maxCompact = 15_000 // bytes of the snapshot that follows an action
	maxLine    = 500    // bytes of a notice or a console message
)

var errTimeout = errors.New("the page did not answer in time, so it was closed; cookies are kept, and browser_navigate opens a new one")

// A step is what one tool does in the browser.
type step struct {
	opens  bool // it starts the browser and a tab if there are none
	leaves bool // it leaves the current page, so that page need not be a good one
	// act may change the page, or which tab is current. report follows once the page has settled.
	act    func(context.Context, *tab) error
	report func(context.Context, *tab) (string, error)
}

// run carries out a step for a conversation.
func (b *Browser) run(ctx context.Context, conversation string, s step) tools.Result {
	v, err := b.enter(conversation, s.opens)
	if err != nil {
		return b.gate.Failure(err)
	}
	defer b.leave(v)
	ctx, cancel := endingWith(ctx, v.ctx)
	defer cancel()
	if err := v.turn.take(ctx); err != nil {
		return b.gate.Failure(err)
	}
	defer v.turn.release()
	if v.ctx.Err() != nil { // dropped meanwhile, so nothing would clear away what is opened now
		return b.gate.Failure(errNoPage)
	}

	var text string
	if err = b.prepare(ctx, v, s.opens); err == nil {
		text, err = b.perform(ctx, v, s)
	}
	var result tools.Result
	if err != nil {
		result = b.gate.Failure(err)
	}
	if thrown, ok := errors.AsType[scriptError](err); ok {
		text = thrown.text
	}
	// Notices quote the page, so they go inside the fence.
	if text = strings.TrimSpace(b.lines(v.takeNotices()) + text); text != "" {
		result.Output = b.gate.Fence("the browser", text, tools.MaxOutput)
	}
	return result
}

// endingWith returns a context that also ends with other, and for the same cause.
func endingWith(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

func (b *Browser) lines(list []string) string {
	var text strings.Builder
	for _, line := range list {
		text.WriteString(b.gate.Clip(line, maxLine) + "\n")
	}
	return text.String()
}

// prepare clears away what a crash left, and with open gives the visit a browser context.
func (b *Browser) prepare(ctx context.Context, v *visit, open bool) error {
	v.mu.Lock()
	clear(v.failures)
	v.mu.Unlock()
	if v.browser != nil && !v.browser.alive() {
		v.close()
		if !open {
			return errStopped
		}
		v.notify("The browser had stopped, so earlier cookies are gone.")
	}
	if v.browser != nil || !open {
		return nil
	}
	c, err := b.running(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errStopped)
	defer cancel()
	if err = v.open(ctx, c, b.options.Guard); errors.Is(err, errStopped) {
		c.stop()
	}
	return err
}

// perform runs a step within the time limit. A page that outlasts it is closed.
func (b *Browser) perform(ctx context.Context, v *visit, s step) (text string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, b.options.Timeout, errTimeout)
	defer cancel()
	defer func() {
		switch t := v.current(); {
		case t == nil:
		case errors.Is(err, errTimeout):
			v.closeTab(t)
		case ctx.Err() != nil: // a page that is left loading would hold up the next call
			t.post("Page.stopLoading", nil)
		}
	}()
	if s.opens {
		if err := v.ensureTab(ctx); err != nil {
			return "", err
		}
	}
	if s.act != nil {
		if err := b.act(ctx, v, s); err != nil {
			return "", err
		}
	}
	report := func(ctx context.Context, t *tab) (err error) {
		text, err = s.report(ctx, t)
		return err
	}
	// A pop-up may close just after the action that it was waiting for.
	if err = b.onTab(ctx, v, true, report); s.act != nil && errors.Is(err, errTabClosed) {
		err = b.onTab(ctx, v, true, report)
	}
	return text, err
}

// act runs a step's action and waits for what it sets off.
func (b *Browser) act(ctx context.Context, v *visit, s step) error {
	err := b.onTab(ctx, v, !s.leaves, s.act)
	if errors.Is(err, errTabClosed) { // as a pop-up does when its work is done
		err = nil
	}
	if err != nil && !errors.Is(err, errNotLoaded) {
		return err
	}
	if err := v.settle(ctx, b.options.Timeout/2); err != nil {
		return err
	}
	if t := v.current(); t != nil && err != nil {
		// The proxy knows better than Chromium why a page did not load.
		if why := t.check(b.options.Guard.CheckURL); why != nil && !errors.Is(why, errNotLoaded) {
			return why
		}
	}
	return err
}

// onTab runs f on the current tab, for as long as that lives.
func (b *Browser) onTab(ctx context.Context, v *visit, check bool, f func(context.Context, *tab) error) error {
	t := v.current()
	if t == nil {
		return errNoPage
	}
	if check {
		if err := t.check(b.options.Guard.CheckURL); err != nil {
			return err
		}
	}
	ctx, cancel := endingWith(ctx, t.ctx)
	defer cancel()
	return f(ctx, t)
}
