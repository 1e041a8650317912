// Package vercel runs commands in Vercel Sandbox, through its REST API.
package vercel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/sandbox/cloud"
	"github.com/hermesgw/hermes/internal/sandbox/remote"
)

const (
	defaultURL = "https://vercel.com/api"
	// longestStart is the longest timeout that every plan lets a sandbox start with.
	longestStart = 45 * time.Minute
)

// Options configure an Engine.
type Options struct {
	cloud.Options
	Token, Team, Project string
	// Runtime, if set, is used in place of the image.
	Runtime string
	// URL may be empty.
	URL string
	Log *slog.Logger
}

// An Engine implements remote.Engine.
type Engine struct {
	opts Options
	api  cloud.API
}

// New returns an Engine. It makes no request.
func New(opts Options) *Engine {
	opts.URL = strings.TrimSuffix(cmp.Or(opts.URL, defaultURL), "/")
	opts.Image = cmp.Or(opts.Runtime, opts.Image)
	return &Engine{opts: opts, api: cloud.API{Service: "Vercel", Keys: "VERCEL_TOKEN, VERCEL_TEAM_ID and VERCEL_PROJECT_ID", Token: opts.Token}}
}

// A sandbox has a name and files. Each time that it runs is a session.
type sandbox struct {
	Name, Status, CurrentSessionID string
	Persistent                     bool
	Tags                           map[string]string
}

type session struct {
	ID, Status         string
	StartedAt, Timeout int64 // in milliseconds
	NetworkPolicy      policy
}

type policy struct {
	Mode string `json:"mode"`
}

type state struct {
	Sandbox sandbox
	Session session
	Resumed bool
}

func (e *Engine) request(method, path string, query url.Values) cloud.Request {
	address := e.opts.URL + path + "?teamId=" + url.QueryEscape(e.opts.Team)
	if query != nil {
		address += "&" + query.Encode()
	}
	return cloud.Request{Method: method, URL: address}
}

func (e *Engine) named(method, name string, query url.Values) cloud.Request {
	query.Set("projectId", e.opts.Project)
	return e.request(method, "/v2/sandboxes/"+url.PathEscape(name), query)
}

func (e *Engine) inSession(id, action string) cloud.Request {
	return e.request(http.MethodPost, "/v2/sandboxes/sessions/"+url.PathEscape(id)+"/"+action, nil)
}

func (e *Engine) policy(spec remote.Spec) policy {
	if e.opts.Online(spec) {
		return policy{"allow-all"}
	}
	return policy{"deny-all"}
}

// Layout implements remote.Engine.
func (e *Engine) Layout(spec remote.Spec) (remote.Layout, error) {
	return e.opts.Describe("vercel_sandbox", spec), nil
}

// Start implements remote.Engine.
func (e *Engine) Start(ctx context.Context, spec remote.Spec) (remote.Machine, error) {
	s, fresh, err := e.bringUp(ctx, spec)
	if err != nil {
		return nil, err
	}
	began := time.UnixMilli(s.Session.StartedAt)
	if fresh { // then the two clocks need not agree
		began = time.Now()
	}
	s.Sandbox.CurrentSessionID = s.Session.ID
	m := &machine{Engine: e, sandbox: s.Sandbox, deadline: began.Add(time.Duration(s.Session.Timeout) * time.Millisecond)}
	if want := e.policy(spec); want != s.Session.NetworkPolicy {
		r := e.inSession(s.Session.ID, "network-policy")
		r.JSON = want
		if err := e.api.Call(ctx, r, nil); err != nil {
			return nil, errors.Join(fmt.Errorf("applying terminal.sandbox.network: %w", err), m.Stop(ctx))
		}
	}
	return m, nil
}

// bringUp creates or resumes a sandbox, and waits until it runs. fresh says that this began its session.
func (e *Engine) bringUp(ctx context.Context, spec remote.Spec) (s state, fresh bool, err error) {
	name := e.opts.Name(spec)
	err = cloud.Until(ctx, func() (bool, error) {
		s = state{}
		err := e.api.Call(ctx, e.named(http.MethodGet, name, url.Values{"resume": {"true"}}), &s)
		switch refusal := cloud.Refused(err); {
		case refusal.Status == http.StatusNotFound:
			fresh, err = true, e.create(ctx, spec, &s)
		case refusal.Code == "snapshot_not_found":
			if e.opts.Persistent {
				e.opts.Log.Warn("Vercel no longer has a sandbox's files, so it starts empty", "sandbox", name)
			}
			err = e.remove(ctx, name)
		case isStopping(refusal):
			err = nil
		case s.Session.Status == "failed" || s.Session.Status == "aborted":
			err = fmt.Errorf("the sandbox %s did not start; see Vercel's dashboard", name)
		}
		fresh = fresh || s.Resumed
		return s.Session.Status == "running", err
	})
	return s, fresh, err
}

type creation struct {
	Project       string            `json:"projectId"`
	Name          string            `json:"name"`
	Tags          map[string]string `json:"tags"`
	Image         string            `json:"image,omitempty"`
	Runtime       string            `json:"runtime,omitempty"`
	Resources     map[string]int    `json:"resources,omitempty"`
	NetworkPolicy policy            `json:"networkPolicy"`
	Timeout       int64             `json:"timeout"`
	Persistent    bool              `json:"persistent"`
	Expiration    *int              `json:"snapshotExpiration,omitempty"`
	Keep          map[string]int    `json:"keepLastSnapshots,omitempty"`
}

// create can be repeated, because a name is taken only once.
func (e *Engine) create(ctx context.Context, spec remote.Spec, result *state) error {
	o := e.opts
	c := creation{
		Project: o.Project, Name: o.Name(spec), Tags: map[string]string{cloud.RunLabel: o.Run}, Image: o.Image,
		NetworkPolicy: e.policy(spec), Timeout: min(o.Unused, longestStart).Milliseconds(), Persistent: o.Persistent,
	}
	if cpus := int(math.Ceil(o.CPU)); cpus > 1 { // Vercel offers one, or an even number
		c.Resources = map[string]int{"vcpus": cpus + cpus%2}
	} else if cpus == 1 {
		c.Resources = map[string]int{"vcpus": 1}
	}
	if o.Persistent { // the last snapshot, for ever
		c.Expiration, c.Keep = new(0), map[string]int{"count": 1}
	}
	path := "/v3/sandboxes"
	if o.Runtime != "" {
		path, c.Image, c.Runtime = "/v2/sandboxes", "", o.Runtime
	}
	r := e.request(http.MethodPost, path, nil)
	r.JSON = c
	err := e.api.Call(ctx, r, result)
	// The refusal may be of a repeat whose first try worked.
	if err != nil && e.api.Call(ctx, e.named(http.MethodGet, c.Name, url.Values{"resume": {"false"}}), result) == nil {
		return nil
	}
	return err
}

func isStopping(r *cloud.Refusal) bool {
	return r.Code == "sandbox_stopping" || r.Code == "sandbox_snapshotting"
}

func (e *Engine) remove(ctx context.Context, name string) error {
	err := e.api.Call(ctx, e.named(http.MethodDelete, name, url.Values{}), nil)
	if cloud.Refused(err).Status == http.StatusNotFound {
		return nil
	}
	return err
}

// stop has Vercel take a snapshot of a persistent sandbox, and deletes any other.
func (e *Engine) stop(ctx context.Context, s sandbox) error {
	err := e.api.Call(ctx, e.inSession(s.CurrentSessionID, "stop"), nil)
	if r := cloud.Refused(err); r.Status == http.StatusGone || r.Status == http.StatusNotFound || isStopping(r) {
		err = nil
	}
	if err != nil || s.Persistent {
		return err
	}
	return e.remove(ctx, s.Name)
}

// Sweep implements remote.Engine.
func (e *Engine) Sweep(ctx context.Context) error {
	var left []sandbox
	query := url.Values{"project": {e.opts.Project}, "tags": {cloud.RunLabel + ":" + e.opts.Run}}
	for {
		var page struct {
			Sandboxes  []sandbox
			Pagination struct{ Next string }
		}
		if err := e.api.Call(ctx, e.request(http.MethodGet, "/v2/sandboxes", query), &page); err != nil {
			return err
		}
		for _, s := range page.Sandboxes {
			if s.Tags[cloud.RunLabel] == e.opts.Run && (s.Status == "running" || s.Status == "pending" || !s.Persistent) {
				left = append(left, s)
			}
		}
		if page.Pagination.Next == "" {
			return cloud.StopAll(left, func(s sandbox) error { return e.stop(ctx, s) })
		}
		query.Set("cursor", page.Pagination.Next)
	}
}
