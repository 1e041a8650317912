// Package daytona runs commands in Daytona sandboxes, through its REST API.
package daytona

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/hermesgw/hermes/internal/sandbox/cloud"
	"github.com/hermesgw/hermes/internal/sandbox/remote"
)

const (
	defaultURL = "https://app.daytona.io/api"
	// maxDiskGB is what an ordinary account may give one sandbox.
	maxDiskGB = 10
)

// Options configure an Engine.
type Options struct {
	cloud.Options
	Key string
	// URL and Target, the region, may be empty.
	URL, Target string
}

// An Engine implements remote.Engine.
type Engine struct {
	opts Options
	api  cloud.API
}

// New returns an Engine. It makes no request.
func New(opts Options) *Engine {
	opts.URL = strings.TrimSuffix(cmp.Or(opts.URL, defaultURL), "/")
	return &Engine{opts: opts, api: cloud.API{Service: "Daytona", Keys: "DAYTONA_API_KEY", Token: opts.Key}}
}

// A sandbox is as the API describes it.
type sandbox struct {
	ID, Name, State, ErrorReason string
	Labels                       map[string]string
	NetworkBlockAll              bool
	ToolboxProxyURL              string
}

func (e *Engine) request(method, path string) cloud.Request {
	return cloud.Request{Method: method, URL: e.opts.URL + "/sandbox" + path}
}

// about is a request about one sandbox.
func (e *Engine) about(method, nameOrID, action string) cloud.Request {
	return e.request(method, "/"+url.PathEscape(nameOrID)+action)
}

// find gives a sandbox that does not exist the state "destroyed".
func (e *Engine) find(ctx context.Context, nameOrID string) (s sandbox, err error) {
	err = e.api.Call(ctx, e.about(http.MethodGet, nameOrID, ""), &s)
	if cloud.Refused(err).Status == http.StatusNotFound {
		return sandbox{State: "destroyed"}, nil
	}
	return s, err
}

// change asks for "start" or "stop". A refusal is no error if the sandbox has left its state meanwhile.
func (e *Engine) change(ctx context.Context, s sandbox, verb string) error {
	err := e.api.Call(ctx, e.about(http.MethodPost, s.ID, "/"+verb), nil)
	if err != nil {
		if now, err := e.find(ctx, s.ID); err == nil && now.State != s.State {
			return nil
		}
	}
	return err
}

// Layout implements remote.Engine.
func (e *Engine) Layout(spec remote.Spec) (remote.Layout, error) {
	return e.opts.Describe("daytona", spec), nil
}

// Start implements remote.Engine.
func (e *Engine) Start(ctx context.Context, spec remote.Spec) (remote.Machine, error) {
	s, err := e.bringUp(ctx, spec)
	if err != nil {
		return nil, err
	}
	m := &machine{Engine: e, id: s.ID, toolbox: strings.TrimSuffix(s.ToolboxProxyURL, "/") + "/" + url.PathEscape(s.ID)}
	if offline := !e.opts.Online(spec); offline != s.NetworkBlockAll {
		r := e.about(http.MethodPost, s.ID, "/network-settings")
		r.JSON = map[string]bool{"networkBlockAll": offline}
		if err := e.api.Call(ctx, r, nil); err != nil {
			return nil, errors.Join(fmt.Errorf("applying terminal.sandbox.network: %w", err), m.Stop(ctx))
		}
	}
	return m, nil
}

// bringUp creates or wakes a sandbox, and waits until it has started.
func (e *Engine) bringUp(ctx context.Context, spec remote.Spec) (sandbox, error) {
	var s sandbox
	created := false
	err := cloud.Until(ctx, func() (_ bool, err error) {
		if s, err = e.find(ctx, e.opts.Name(spec)); err != nil {
			return false, err
		}
		switch s.State {
		case "destroyed":
			if created {
				return false, errors.New("the new sandbox was removed before it started; see Daytona's dashboard")
			}
			created, err = true, e.create(ctx, spec)
		case "stopped", "archived", "paused":
			err = e.change(ctx, s, "start")
		case "build_failed": // it has no files yet, and is in the way of another try
			err = errors.Join(fmt.Errorf("the image cannot be used: %s; check terminal.daytona_image", s.ErrorReason),
				e.api.Call(ctx, e.about(http.MethodDelete, s.ID, ""), nil))
		case "error":
			err = fmt.Errorf("the sandbox %s has failed: %s; recover or delete it in Daytona's dashboard", s.Name, s.ErrorReason)
		}
		return s.State == "started", err
	})
	return s, err
}

type creation struct {
	Name      string            `json:"name"`
	Labels    map[string]string `json:"labels"`
	Target    string            `json:"target,omitempty"`
	BuildInfo struct {
		Dockerfile string `json:"dockerfileContent"`
	} `json:"buildInfo"`
	CPU             int  `json:"cpu,omitempty"`
	MemoryGB        int  `json:"memory,omitempty"`
	DiskGB          int  `json:"disk,omitempty"`
	NetworkBlockAll bool `json:"networkBlockAll,omitempty"`
	// Every call of the toolbox starts these minutes anew.
	AutoStop int `json:"autoStopInterval"`
	// Zero deletes the sandbox when it stops, and less than zero never.
	AutoDelete int `json:"autoDeleteInterval"`
}

// create can be repeated, because a name is taken only once.
func (e *Engine) create(ctx context.Context, spec remote.Spec) error {
	o := e.opts
	c := creation{
		Name: o.Name(spec), Labels: map[string]string{cloud.RunLabel: o.Run}, Target: o.Target, NetworkBlockAll: !o.Online(spec),
		CPU: int(math.Ceil(o.CPU)), MemoryGB: (o.MemoryMB + 1023) / 1024, DiskGB: min((o.DiskMB+1023)/1024, maxDiskGB),
		AutoStop: int(math.Ceil(o.Unused.Minutes())),
	}
	c.BuildInfo.Dockerfile = "FROM " + o.Image + "\nUSER root\n"
	if o.Persistent {
		c.AutoDelete = -1
	}
	r := e.request(http.MethodPost, "")
	r.JSON = c
	if err := e.api.Call(ctx, r, nil); cloud.Refused(err).Status != http.StatusConflict {
		return err
	}
	return nil
}

func isOff(state string) bool {
	switch state {
	case "stopping", "stopped", "paused", "archiving", "archived", "destroying", "destroyed", "error", "build_failed":
		return true
	}
	return false
}

// stop waits for a sandbox that is on its way up, because only a started one can be stopped.
func (e *Engine) stop(ctx context.Context, id string) error {
	return cloud.Until(ctx, func() (bool, error) {
		s, err := e.find(ctx, id)
		if s.State == "started" {
			return true, e.change(ctx, s, "stop")
		}
		return isOff(s.State), err
	})
}

// Sweep implements remote.Engine.
func (e *Engine) Sweep(ctx context.Context) error {
	var running []string
	query := url.Values{"labels": {fmt.Sprintf(`{%q:%q}`, cloud.RunLabel, e.opts.Run)}}
	for {
		var page struct {
			Items      []sandbox
			NextCursor string
		}
		if err := e.api.Call(ctx, e.request(http.MethodGet, "?"+query.Encode()), &page); err != nil {
			return err
		}
		for _, s := range page.Items {
			if s.Labels[cloud.RunLabel] == e.opts.Run && !isOff(s.State) {
				running = append(running, s.ID)
			}
		}
		if page.NextCursor == "" {
			return cloud.StopAll(running, func(id string) error { return e.stop(ctx, id) })
		}
		query.Set("cursor", page.NextCursor)
	}
}
