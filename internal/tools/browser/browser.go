// Package browser holds the browser_* tools, which drive a headless Chromium.
package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"time"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/netguard"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/tools/web"
)

const (
	maxVisits      = 8
	defaultIdle    = 10 * time.Minute
	defaultTimeout = 30 * time.Second
	availableFor   = 10 * time.Second
)

// Options configure a Browser.
type Options struct {
	Guard    *netguard.Guard
	Redactor *redact.Redactor
	// Dir takes Chromium's profile. Commands must not be able to reach it.
	Dir string
	// Path names Chromium. If it is empty, the usual names are looked up on PATH.
	Path string
	// Model gives the model that looks at screenshots.
	Model func() llm.Provider
	// Files, if set, keeps screenshots in the conversation's workspace.
	Files sandbox.FileSystem
	// Idle is how long an unused conversation keeps its pages and cookies. Zero means 10 minutes.
	Idle time.Duration
	// Timeout bounds a call's work in the browser. Zero means 30 seconds.
	Timeout time.Duration
}

// A Browser shares one Chromium among conversations. It runs while one of them uses it.
type Browser struct {
	options Options
	gate    web.Gate
	ending  sync.WaitGroup // visits that are being cleared away

	mu        sync.Mutex // never held while waiting for Chromium
	visits    map[string]*visit
	closed    bool
	available bool
	lookedUp  time.Time

	processLock lock
	process     *chromium
}

// New returns a Browser. It starts nothing.
func New(o Options) *Browser {
	o.Idle, o.Timeout = cmp.Or(o.Idle, defaultIdle), cmp.Or(o.Timeout, defaultTimeout)
	return &Browser{
		options: o, gate: web.Gate{Guard: o.Guard, Redactor: o.Redactor},
		visits: map[string]*visit{}, processLock: newLock(),
	}
}

// Available reports whether there is a Chromium to start. It looks again every few seconds.
func (b *Browser) Available() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.lookedUp) > availableFor {
		_, err := Find(b.options.Path)
		b.available, b.lookedUp = err == nil, time.Now()
	}
	return b.available
}

// Find gives the browser that the settings name or, if they name none, a Chromium on PATH.
func Find(named string) (string, error) {
	if named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("the browser that the settings name cannot be run (%w); the owner should correct its path", err)
		}
		return path, nil
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("there is no Chromium on PATH; the owner can install it (on Debian: apt install chromium), and web_extract works without it")
}

// Release implements tools.Keeper. It drops the conversation's pages, cookies and storage.
func (b *Browser) Release(tx *store.Tx, conversation string) {
	tx.OnCommit(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if v := b.visits[conversation]; v != nil {
			b.drop(v)
		}
	})
}

// Close ends the calls in progress, and returns when Chromium has gone.
func (b *Browser) Close() {
	b.mu.Lock()
	b.closed = true
	for _, v := range b.visits {
		b.drop(v)
	}
	b.mu.Unlock()
	b.ending.Wait()
}

// enter gives a conversation's visit, which is kept at least until leave. With create, it
// makes one if there is none.
func (b *Browser) enter(conversation string, create bool) (*visit, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, errors.New("the gateway is stopping")
	}
	v := b.visits[conversation]
	if v == nil {
		if !create {
			return nil, errNoPage
		}
		if len(b.visits) == maxVisits && !b.dropOldest() {
			return nil, fmt.Errorf("the browser is busy with %d other conversations; try again shortly", maxVisits)
		}
		v = newVisit(conversation)
		v.expiry = time.AfterFunc(b.options.Idle, func() { b.expire(v) })
		b.visits[conversation] = v
	}
	v.calls++
	return v, nil
}

func (b *Browser) leave(v *visit) {
	b.mu.Lock()
	defer b.mu.Unlock()
	v.calls--
	v.used = time.Now()
	if v.ctx.Err() == nil {
		v.expiry.Reset(b.options.Idle)
	}
}

func (b *Browser) expire(v *visit) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if v.ctx.Err() == nil && v.calls == 0 && time.Since(v.used) >= b.options.Idle {
		b.drop(v)
	}
}

// dropOldest drops the visit that has been idle longest, if any is idle. The caller holds mu.
func (b *Browser) dropOldest() bool {
	var oldest *visit
	for _, v := range b.visits {
		if v.calls == 0 && (oldest == nil || v.used.Before(oldest.used)) {
			oldest = v
		}
	}
	if oldest != nil {
		b.drop(oldest)
	}
	return oldest != nil
}

// drop forgets a visit at once, and clears it away in the background. The caller holds mu.
func (b *Browser) drop(v *visit) {
	delete(b.visits, v.conversation)
	v.expiry.Stop()
	v.cancel()
	b.ending.Go(func() {
		v.turn <- struct{}{}
		v.close()
		v.turn.release()
		b.stopIfUnused()
	})
}

// running gives a live Chromium, starting one if need be.
func (b *Browser) running(ctx context.Context) (*chromium, error) {
	if err := b.processLock.take(ctx); err != nil {
		return nil, err
	}
	defer b.processLock.release()
	if b.process != nil {
		if b.process.alive() {
			return b.process, nil
		}
		b.process.stop()
	}
	program, err := Find(b.options.Path)
	if err != nil {
		return nil, err
	}
	b.process, err = launch(ctx, program, b.options.Dir)
	return b.process, err
}

func (b *Browser) stopIfUnused() {
	b.processLock <- struct{}{}
	defer b.processLock.release()
	b.mu.Lock()
	unused := len(b.visits) == 0
	b.mu.Unlock()
	if unused && b.process != nil {
		b.process.stop()
		b.process = nil
	}
}

// A lock is a mutex for which one can give up waiting.
type lock chan struct{}

func newLock() lock { return make(lock, 1) }

func (l lock) take(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l lock) release() { <-l }
