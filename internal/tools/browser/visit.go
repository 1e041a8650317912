package browser

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hermesgw/hermes/internal/netguard"
	"github.com/hermesgw/hermes/internal/tools/web"
)

const (
	maxTabs     = 4
	maxNotices  = 10
	maxFailures = 256
	maxConsole  = 100
)

var errNoPage = errors.New("no page is open, or it was closed when idle; call browser_navigate first")

// A visit is one conversation's use of the browser: a browser context, which keeps its cookies
// and storage apart and in memory, with a proxy of its own, so that refusals reach only it.
type visit struct {
	conversation string
	ctx          context.Context // ends when the visit is dropped
	cancel       context.CancelFunc

	// Guarded by Browser.mu.
	calls  int
	used   time.Time
	expiry *time.Timer

	// Guarded by turn, which a call holds.
	turn      lock
	browser   *chromium
	contextID string
	stopProxy func()
	lastRef   int

	// Guarded by mu, as is the state of the tabs. Events change them.
	mu       sync.Mutex
	tabs     []*tab           // the last is the current one
	notices  []string         // for the next result
	failures map[string]error // by host, since the call began
	console  []string
}

func newVisit(conversation string) *visit {
	ctx, cancel := context.WithCancel(context.Background())
	return &visit{conversation: conversation, ctx: ctx, cancel: cancel, turn: newLock(), failures: map[string]error{}}
}

// open gives the visit a context in c.
func (v *visit) open(ctx context.Context, c *chromium, guard *netguard.Guard) error {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("cannot start the browser's proxy: %w", err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := guard.ServeReportingProxy(l, v.failed); err != nil {
			v.notify("The browser's proxy stopped: %v", err)
		}
	})
	stopProxy := func() {
		l.Close()
		serving.Wait()
	}
	created, err := call[struct{ BrowserContextID string }](ctx, c.session, "Target.createBrowserContext",
		params{"proxyServer": "http://" + l.Addr().String(), "proxyBypassList": noBypass})
	if err != nil {
		stopProxy()
		return err
	}
	v.browser, v.contextID, v.stopProxy = c, created.BrowserContextID, stopProxy
	c.mu.Lock()
	c.visits[v.contextID] = v
	c.mu.Unlock()
	err = c.do(ctx, "Browser.setDownloadBehavior", params{"behavior": "deny", "browserContextId": v.contextID})
	if err != nil {
		v.close()
	}
	return err
}

// close undoes open.
func (v *visit) close() {
	c := v.browser
	if c == nil {
		return
	}
	c.mu.Lock()
	delete(c.visits, v.contextID)
	c.mu.Unlock()
	c.insist("Target.disposeBrowserContext", params{"browserContextId": v.contextID})
	v.stopProxy()
	v.browser = nil
	v.mu.Lock()
	defer v.mu.Unlock()
	v.tabs = nil
}

// current gives the tab that calls act on, or nil.
func (v *visit) current() *tab {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.tabs) == 0 {
		return nil
	}
	return v.tabs[len(v.tabs)-1]
}

// ensureTab opens a tab if there is none.
func (v *visit) ensureTab(ctx context.Context) error {
	if v.current() != nil {
		return nil
	}
	err := v.browser.do(ctx, "Target.createTarget", params{"url": "about:blank", "browserContextId": v.contextID})
	for err == nil && v.current() == nil {
		err = pause(ctx)
	}
	return err
}

// add makes a tab the current one, if there is room for it.
func (v *visit) add(t *tab) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.tabs) == maxTabs {
		return false
	}
	v.tabs = append(v.tabs, t)
	return true
}

// remove forgets a tab, and ends the call that is using it.
func (v *visit) remove(t *tab, why error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.tabs = slices.DeleteFunc(v.tabs, func(other *tab) bool { return other == t })
	t.cancel(why)
}

func (v *visit) closeTab(t *tab) {
	v.remove(t, errTabClosed)
	v.browser.insist("Target.closeTarget", params{"targetId": t.target})
}

// failed takes the proxy's reports.
func (v *visit) failed(host string, err error) {
	if errors.Is(err, netguard.ErrRefused) {
		v.notify("A request was %v.", err)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.failures) == maxFailures {
		clear(v.failures)
	}
	v.failures[host] = web.Cause(err)
}

// notify adds a line to the next result.
func (v *visit) notify(format string, args ...any) {
	notice := fmt.Sprintf(format, args...)
	v.mu.Lock()
	defer v.mu.Unlock()
	if !slices.Contains(v.notices, notice) {
		v.notices = keepLast(v.notices, notice, maxNotices)
	}
}

func (v *visit) takeNotices() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	notices := v.notices
	v.notices = nil
	return notices
}

// keepLast appends to a list of at most limit lines. A line is cut well past what is shown of
// it, so that the redactor sees whole any secret that would show in part.
func keepLast(lines []string, line string, limit int) []string {
	if len(lines) == limit {
		lines = slices.Delete(lines, 0, 1)
	}
	return append(lines, fmt.Sprintf("%.8000s", line))
}

// settle waits until the current tab is quiet. Loading that outlasts limit is stopped.
func (v *visit) settle(ctx context.Context, limit time.Duration) error {
	for began := time.Now(); ; {
		if err := pause(ctx); err != nil {
			return err
		}
		t := v.current()
		if t == nil {
			return nil
		}
		loading, fetching := t.busy()
		switch waited := time.Since(began); {
		case loading && waited > limit:
			v.notify("The page was still loading, and was stopped.")
			return t.do(ctx, "Page.stopLoading", nil)
		case !loading && waited > quietTime && (!fetching || waited > min(limit, 2*requestWait)):
			return nil
		}
	}
}

// pause is one step of waiting for events.
func pause(ctx context.Context) error {
	select {
	case <-time.After(20 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
