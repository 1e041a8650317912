package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	width, height = 1280, 800

	quietTime   = 150 * time.Millisecond // without loading, after which a page counts as settled
	requestWait = 2 * time.Second        // for scripts' requests, some of which never end
	maxRequests = 256
)

// A tab is a page in a visit.
type tab struct {
	session
	visit  *visit
	target string          // also the ID of its main frame
	ctx    context.Context // ends when the tab does
	cancel context.CancelCauseFunc

	// Guarded by visit.mu.
	url         string
	unreachable string // the address that failed, if Chromium's error page is showing
	status      int
	nextStatus  int // of a document that is not showing yet
	loading     bool
	requests    map[string]time.Time // when each unfinished one began
	active      time.Time
	refs        map[int]element

	// Guarded by visit.turn.
	frames map[string]session // of frames that run in other processes
}

func newTab(v *visit, s session, target string) *tab {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &tab{
		session: s, visit: v, target: target, ctx: ctx, cancel: cancel,
		url: "about:blank", active: time.Now(), requests: map[string]time.Time{}, frames: map[string]session{},
	}
}

// isWebPage reports whether an address is on the web, or of a page's own making.
func isWebPage(address string) bool {
	scheme, rest, _ := strings.Cut(address, ":")
	return slices.Contains([]string{"http", "https", "blob", "data", "javascript"}, scheme) ||
		scheme == "about" && (strings.HasPrefix(rest, "blank") || rest == "srcdoc")
}

// check fails unless the tab shows a web page that the policy still allows. Chromium's error
// pages are out of bounds too: their buttons and scripts can override a bad certificate.
func (t *tab) check(allowed func(*url.URL) error) error {
	t.visit.mu.Lock()
	defer t.visit.mu.Unlock()
	address := cmp.Or(t.unreachable, t.url)
	if !isWebPage(address) {
		return errors.New("the page went to an address that is not http or https, which is refused; use browser_back or browser_navigate")
	}
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		// The proxy's own answer to a plain http request shows as a page.
		fromProxy := t.unreachable != "" || t.status == 403 || t.status == 502
		if err := t.visit.failures[u.Hostname()]; err != nil && fromProxy {
			return err
		}
		if err := allowed(u); err != nil {
			return err
		}
	}
	if t.unreachable != "" {
		return fmt.Errorf("%w%s; use browser_back or browser_navigate", errNotLoaded, t.statusText())
	}
	return nil
}

var errNotLoaded = errors.New("the page could not be loaded")

// statusText names a status that is not a success. The caller holds visit.mu.
func (t *tab) statusText() string {
	if t.status < 400 {
		return ""
	}
	return fmt.Sprintf(" (HTTP status %d)", t.status)
}

func (t *tab) navigate(ctx context.Context, address string) error {
	t.visit.mu.Lock()
	others := slices.DeleteFunc(slices.Clone(t.visit.tabs), func(other *tab) bool { return other == t })
	t.visit.mu.Unlock()
	for _, other := range others {
		t.visit.closeTab(other)
	}
	result, err := call[struct {
		ErrorText  string
		IsDownload bool
	}](ctx, t.session, "Page.navigate", params{"url": address})
	switch {
	case err != nil:
		return err
	case result.IsDownload:
		return errors.New("that address is a download, and the browser saves no files")
	case result.ErrorText != "":
		return fmt.Errorf("%w: %s", errNotLoaded, result.ErrorText)
	}
	return nil
}

// back goes back in the tab's history, or from its start to the tab before.
func (t *tab) back(ctx context.Context) error {
	history, err := call[struct {
		CurrentIndex int
		Entries      []struct {
			ID  int
			URL string
		}
	}](ctx, t.session, "Page.getNavigationHistory", nil)
	if err != nil {
		return err
	}
	if i := history.CurrentIndex - 1; i >= 0 && i < len(history.Entries) && history.Entries[i].URL != "about:blank" {
		return t.do(ctx, "Page.navigateToHistoryEntry", params{"entryId": history.Entries[i].ID})
	}
	t.visit.mu.Lock()
	alone := len(t.visit.tabs) == 1
	t.visit.mu.Unlock()
	if alone {
		return errors.New("there is no earlier page")
	}
	t.visit.closeTab(t)
	return nil
}

func (t *tab) busy() (loading, fetching bool) {
	t.visit.mu.Lock()
	defer t.visit.mu.Unlock()
	for id, began := range t.requests {
		if time.Since(began) > requestWait {
			delete(t.requests, id)
		}
	}
	return t.loading, len(t.requests) > 0 || time.Since(t.active) < quietTime
}
