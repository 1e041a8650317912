package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/tools"
)

const (
	longestRest = 5 * time.Minute
	hungRest    = time.Minute // the least after a start that timed out, since each try costs a wait
)

var errStopped = errors.New("it was stopped by a reload or a shutdown")

// A server is one Server from one Reload to the next, through any number of links.
type server struct {
	Server
	options *Options
	life    context.Context
	end     context.CancelFunc

	listed    chan struct{} // closed after the first try to connect, which fixes the next two
	tools     []tools.Tool
	unmatched []string // the entries of its list that name no tool

	mu       sync.Mutex
	latest   *attempt // nil before the first
	failures int      // since a call was last answered
	restsTo  time.Time
}

// An attempt is one try to connect, and the life of the link that it made.
type attempt struct {
	settled chan struct{} // closed once it has a link or a problem
	gone    chan struct{} // closed once nothing is left of it
	ctx     context.Context
	drop    context.CancelFunc
	stderr  tail

	// Guarded by the server's mu.
	link    *link
	problem error // why it failed, or how the link was lost
}

func newServer(settings Server, o *Options) *server {
	s := &server{Server: settings, options: o, listed: make(chan struct{})}
	s.Timeout, s.ConnectTimeout = cmp.Or(s.Timeout, 2*time.Minute), cmp.Or(s.ConnectTimeout, time.Minute)
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// begin makes the first attempt, unless there has been one.
func (s *server) begin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil {
		s.try()
	}
}

// try needs mu.
func (s *server) try() {
	a, previous := &attempt{settled: make(chan struct{}), gone: make(chan struct{})}, s.latest
	a.ctx, a.drop = context.WithCancel(s.life)
	s.latest = a
	go s.run(a, previous)
}

func (s *server) run(a, previous *attempt) {
	defer close(a.gone)
	if previous != nil {
		<-previous.gone
	}
	l, err := s.connect(a.ctx, &a.stderr)
	if err != nil {
		s.fail(a, err)
	} else {
		s.mu.Lock()
		a.link = l
		s.mu.Unlock()
	}
	if previous == nil {
		if err == nil {
			s.adopt(l.tools)
		}
		close(s.listed)
	}
	close(a.settled)
	if err != nil {
		return
	}
	go func() {
		_ = l.session.Wait() // its error may quote a message
		s.fail(a, errLost)
	}()
	<-a.ctx.Done()
	l.close()
}

func (s *server) adopt(listed []*sdk.Tool) {
	slices.SortStableFunc(listed, func(a, b *sdk.Tool) int { return strings.Compare(a.Name, b.Name) })
	listed = slices.CompactFunc(listed, func(a, b *sdk.Tool) bool { return a.Name == b.Name })
	for _, t := range listed {
		if s.offers(t.Name) {
			s.tools = append(s.tools, newTool(s, t))
		}
	}
	for _, pattern := range s.patterns() {
		if !slices.ContainsFunc(listed, func(t *sdk.Tool) bool { return s.matches(pattern, t.Name) }) {
			s.unmatched = append(s.unmatched, pattern)
			s.options.Log.Warn("an MCP server has no such tool; correct its list", "server", s.Name, "entry", pattern)
		}
	}
	s.options.Log.Info("an MCP server is connected", "server", s.Name, "tools", len(s.tools))
}

// fail ends an attempt. The first failure costs no rest, and each later one twice the last.
func (s *server) fail(a *attempt, problem error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer a.drop()
	if a.problem != nil {
		return
	}
	if s.life.Err() != nil {
		a.problem = errStopped
		return
	}
	a.problem = problem
	rest := time.Duration(1<<min(s.failures, 10)/2) * time.Second
	if errors.Is(problem, errSilent) && a.link == nil {
		rest = max(rest, hungRest)
	}
	s.failures, s.restsTo = s.failures+1, time.Now().Add(min(rest, longestRest))
	s.options.Log.Warn("an MCP server is down", "server", s.Name, "error", s.quote(problem.Error()))
}

func (s *server) answered() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = 0
}

// reach returns an attempt that has a link, and makes a new one if the rest is over.
func (s *server) reach(ctx context.Context) (*attempt, error) {
	s.mu.Lock()
	if s.latest.problem != nil && s.life.Err() == nil && !time.Now().Before(s.restsTo) {
		s.try()
	}
	a := s.latest
	s.mu.Unlock()
	select {
	case <-a.settled:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return nil, errStopped
	}
	if a.problem != nil {
		return nil, fmt.Errorf("%w; it can be tried again in %v", a.problem, max(time.Until(s.restsTo).Round(time.Second), time.Second))
	}
	return a, nil
}

// ready is reach, and finds out before a call is sent whether an idle HTTP session has expired.
func (s *server) ready(ctx context.Context) (*attempt, error) {
	a, err := s.reach(ctx)
	if err != nil || a.link.session.ID() == "" || a.link.calls.Load() > 0 {
		return a, err
	}
	s.check(ctx, a)
	return s.reach(ctx)
}

// check drops a link that no longer answers.
func (s *server) check(ctx context.Context, a *attempt) {
	if err := a.link.probe(ctx, s.Timeout); err != nil && ctx.Err() == nil {
		s.fail(a, err)
	}
}

func (s *server) stop() {
	s.mu.Lock()
	s.end()
	a := s.latest
	s.mu.Unlock()
	if a != nil {
		<-a.gone
	}
}

func (s *server) status() (line string, toolCount int) {
	select {
	case <-s.listed:
	default:
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.latest == nil {
			return "starts when first needed", 0
		}
		return "starting", 0
	}
	line, down := s.state()
	if down && len(s.tools) == 0 {
		line += " Mend it, then send /reload-mcp."
	} else if down {
		line += " The next call restarts it."
	}
	return line, len(s.tools)
}

// state describes a server whose first try to connect is over.
func (s *server) state() (line string, down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.latest
	if a.problem != nil {
		line = "down: " + s.quote(a.problem.Error()) + "."
		if last := a.stderr.last(s.options.Redactor); last != "" {
			line += " Its log ends: " + last
		}
		return line, true
	}
	line = prose.Count(len(s.tools), "tool")
	if len(s.unmatched) > 0 {
		line += "; no tool matches " + strings.Join(s.unmatched, ", ")
	}
	return line, false
}

// quote makes one short line, with no secret, of text that the server may have written.
func (s *server) quote(text string) string {
	return oneLine(prose.Cut(s.options.Redactor.Output(text), maxQuote))
}
