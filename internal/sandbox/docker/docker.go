// Package docker gives each conversation a container of Docker or Podman, through their command line.
package docker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hermesgw/hermes/internal/sandbox/remote"
)

// Options configure an Engine.
type Options struct {
	Program remote.Program
	Folders remote.Folders
	Limits  remote.Limits
	Image   string
	// Run is remote.Options.Run.
	Run string
	// Network and Volumes, as for docker run -v, are for owners only.
	Network bool
	Volumes []string
	// AsHostUser runs commands with the gateway's user and group ids.
	AsHostUser bool
	Log        *slog.Logger
}

// An Engine implements remote.Engine.
type Engine struct {
	opts Options
	// otherHost gives the host of an engine on another machine, which cannot mount this one's folders.
	otherHost func() string
	noQuota   atomic.Bool
}

// New returns an Engine. It starts nothing.
func New(opts Options) *Engine {
	return &Engine{opts: opts, otherHost: sync.OnceValue(func() string { return hostOf(opts.Program) })}
}

// hostOf gives the machine that a program's engine is on, or "" for this one.
func hostOf(program remote.Program) string {
	var address string
	for _, pair := range program.Environ {
		if name, value, _ := strings.Cut(pair, "="); name == "DOCKER_HOST" || name == "CONTAINER_HOST" {
			address = value
		}
	}
	if address == "" { // DOCKER_CONTEXT and `docker context use` choose an engine too
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		address, _ = program.Output(ctx, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}") // Podman has no contexts
	}
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Host
}

// Layout implements remote.Engine. A member has no network: the engine's would reach private addresses.
func (e *Engine) Layout(spec remote.Spec) (remote.Layout, error) {
	name := fmt.Sprintf("%s (%s)", filepath.Base(e.opts.Program.Path), e.opts.Image)
	if e.otherHost() != "" {
		name += " at " + e.otherHost()
	}
	l := e.opts.Folders.ContainerLayout(name, spec.Owner && e.opts.Network)
	if spec.Owner && len(e.opts.Volumes) > 0 {
		l.Reach += " These are mounted from the host: " + strings.Join(e.opts.Volumes, ", ") + "."
		if slices.ContainsFunc(e.opts.Volumes, givesPower) {
			l.Isolated, l.Name = false, fmt.Sprintf("%s with %s", name, strings.Join(e.opts.Volumes, ", "))
		}
	}
	if e.noQuota.Load() {
		l.Summary += "; no disk limit, since the storage driver has no quota"
	}
	return l, nil
}

// The labels of a container.
const (
	runLabel       = "hermes.run"
	settingsLabel  = "hermes.settings"
	ephemeralLabel = "hermes.ephemeral"
)

// Start implements remote.Engine. A container that other settings made is replaced.
func (e *Engine) Start(ctx context.Context, spec remote.Spec) (remote.Machine, error) {
	image, err := e.inspectImage(ctx)
	if err != nil {
		return nil, err
	}
	args, err := e.arguments(spec, image)
	if err != nil {
		return nil, err
	}
	c := &container{Engine: e, spec: spec}
	var machine remote.Machine = mounted{c}
	if e.otherHost() != "" {
		machine = c
	}

	settings := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %s %d", args, image.id, e.opts.Limits.DiskMB)))
	found, err := e.opts.Program.Output(ctx, "container", "inspect", "--format", `{{index .Config.Labels "`+settingsLabel+`"}} {{.State.Running}}`, spec.Name)
	if err == nil {
		if found == settings+" true" {
			return machine, nil
		}
		if found == settings+" false" && e.opts.Folders.Persistent {
			if _, err := e.opts.Program.Output(ctx, "start", spec.Name); err == nil {
				return machine, nil
			}
		}
		if err := e.remove(ctx, spec.Name); err != nil {
			return nil, err
		}
	}
	if err := e.create(ctx, slices.Concat([]string{"--name", spec.Name, "--label", settingsLabel + "=" + settings}, args)); err != nil {
		// The engine may have got further than its client, as when ctx ended.
		return nil, errors.Join(err, e.remove(context.WithoutCancel(ctx), spec.Name))
	}
	return machine, nil
}

func (e *Engine) create(ctx context.Context, args []string) error {
	if disk := e.opts.Limits.DiskMB; disk > 0 && !e.noQuota.Load() {
		_, err := e.opts.Program.Output(ctx, slices.Concat([]string{"run", "--detach", "--storage-opt", fmt.Sprintf("size=%dm", disk)}, args)...)
		if err == nil || !refusesQuota(err) {
			return err
		}
		if !e.noQuota.Swap(true) {
			e.opts.Log.Warn("terminal.container_disk is not enforced, since the storage driver has no quota", "error", err)
		}
	}
	_, err := e.opts.Program.Output(ctx, append([]string{"run", "--detach"}, args...)...)
	return err
}

func refusesQuota(err error) bool {
	text := strings.ToLower(err.Error())
	return slices.ContainsFunc([]string{"storage-opt", "storage opt", "quota", "overlay.size", "size option"}, func(word string) bool { return strings.Contains(text, word) })
}

// Sweep implements remote.Engine.
func (e *Engine) Sweep(ctx context.Context) error {
	running, err := e.list(ctx, "label="+runLabel+"="+e.opts.Run)
	if err != nil {
		return fmt.Errorf("the engine does not answer; install and start it, or check DOCKER_HOST: %w", err)
	}
	if err := e.stop(ctx, running...); err != nil {
		return err
	}
	ephemeral, err := e.list(ctx, "label="+ephemeralLabel+"="+e.opts.Run, "--all")
	if err != nil {
		return err
	}
	return e.remove(ctx, ephemeral...)
}

func (e *Engine) list(ctx context.Context, filter string, options ...string) ([]string, error) {
	ids, err := e.opts.Program.Output(ctx, append([]string{"ps", "--quiet", "--filter", filter}, options...)...)
	return strings.Fields(ids), err
}

func (e *Engine) stop(ctx context.Context, containers ...string) error {
	return e.apply(ctx, []string{"stop", "-t", "0"}, containers)
}

func (e *Engine) remove(ctx context.Context, containers ...string) error {
	return e.apply(ctx, []string{"rm", "--force", "--volumes"}, containers)
}

// apply takes a container that is gone for one that has been dealt with.
func (e *Engine) apply(ctx context.Context, command, containers []string) error {
	if len(containers) == 0 {
		return nil
	}
	_, err := e.opts.Program.Output(ctx, append(command, containers...)...)
	if err != nil && strings.Contains(strings.ToLower(err.Error()), "no such container") {
		return nil
	}
	return err
}
