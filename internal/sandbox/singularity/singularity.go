// Package singularity gives each conversation an instance of Apptainer or Singularity, through their command line.
package singularity

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hermesgw/hermes/internal/sandbox/remote"
)

// Options configure an Engine.
type Options struct {
	Program remote.Program
	// An instance's files are always in Folders.Dir. Unless they are persistent, Stop removes them.
	Folders remote.Folders
	Limits  remote.Limits
	// Image is a SIF file, a folder or an address such as docker://python.
	Image string
	// Run is remote.Options.Run.
	Run string
	// Network gives owners this machine's network.
	Network bool
	Log     *slog.Logger
}

// An Engine implements remote.Engine.
type Engine struct {
	opts     Options
	noLimits atomic.Bool
}

// New returns an Engine. It starts nothing.
func New(opts Options) *Engine {
	// Any other variable of the program's could add a mount, a privilege or a value to the instance.
	opts.Program.Environ = slices.DeleteFunc(slices.Clone(opts.Program.Environ), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		setting := strings.TrimPrefix(strings.TrimPrefix(name, "APPTAINER"), "SINGULARITY")
		return setting != name && !slices.Contains([]string{"_CACHEDIR", "_TMPDIR", "_CONFIGDIR", "_DOCKER_USERNAME", "_DOCKER_PASSWORD"}, setting)
	})
	return &Engine{opts: opts}
}

// Layout implements remote.Engine. A member has no network: this machine's would reach private addresses.
func (e *Engine) Layout(spec remote.Spec) (remote.Layout, error) {
	l := e.opts.Folders.ContainerLayout(fmt.Sprintf("%s (%s)", filepath.Base(e.opts.Program.Path), e.opts.Image), spec.Owner && e.opts.Network)
	l.Reach += " The image itself is read-only."
	if e.noLimits.Load() {
		l.Summary += "; no limits, since this user cannot make a cgroup"
	}
	return l, nil
}

// Start implements remote.Engine.
func (e *Engine) Start(ctx context.Context, spec remote.Spec) (remote.Machine, error) {
	i := &instance{Engine: e, spec: spec, name: e.opts.Run + "-" + spec.Name}
	running, err := e.list(ctx, i.name)
	if err != nil || len(running) > 0 {
		return i, err
	}
	args, err := i.arguments()
	if err != nil {
		return nil, fmt.Errorf("preparing the workspace: %w", err)
	}
	start := func(limits ...string) error {
		_, err := e.opts.Program.Output(ctx, slices.Concat([]string{"instance", "start"}, limits, args)...)
		return err
	}
	if !e.noLimits.Load() {
		if err = start(e.limits()...); err != nil && strings.Contains(err.Error(), "cgroup") && !e.noLimits.Swap(true) {
			e.opts.Log.Warn("the limits of terminal.container_cpu and container_memory are not enforced", "error", err)
		}
	}
	if e.noLimits.Load() {
		err = start()
	}
	if err != nil {
		return nil, fmt.Errorf("the instance did not start; check terminal.singularity_image: %w", err)
	}
	return i, nil
}

func (e *Engine) limits() []string {
	args := []string{"--pids-limit", "256"}
	if cpu := e.opts.Limits.CPU; cpu > 0 {
		args = append(args, "--cpus", strconv.FormatFloat(cpu, 'f', -1, 64))
	}
	if memory := e.opts.Limits.MemoryMB; memory > 0 {
		args = append(args, "--memory", fmt.Sprintf("%dM", memory))
	}
	return args
}

// Sweep implements remote.Engine.
func (e *Engine) Sweep(ctx context.Context) error {
	if err := e.stop(ctx, e.opts.Run+"-*"); err != nil {
		return fmt.Errorf("the engine does not answer; install Apptainer or Singularity: %w", err)
	}
	return removeAll(e.scratch())
}

// scratch holds what lasts only as long as an instance.
func (e *Engine) scratch() string { return filepath.Join(e.opts.Folders.Dir, "run-"+e.opts.Run) }

func (e *Engine) list(ctx context.Context, pattern string) ([]json.RawMessage, error) {
	output, err := e.opts.Program.Output(ctx, "instance", "list", "--json", pattern)
	if err != nil {
		return nil, err
	}
	var list struct {
		Instances []json.RawMessage `json:"instances"`
	}
	err = json.Unmarshal([]byte(output), &list)
	return list.Instances, err
}

func (e *Engine) stop(ctx context.Context, pattern string) error {
	running, err := e.list(ctx, pattern)
	if err == nil && len(running) > 0 {
		_, err = e.opts.Program.Output(ctx, "instance", "stop", "--force", pattern)
	}
	return err
}

type instance struct {
	*Engine
	spec remote.Spec
	name string
}

func (i *instance) scratch() string { return filepath.Join(i.Engine.scratch(), i.spec.Name) }

// folders are all on disk, since an instance's memory holds only 64 MiB of files.
func (i *instance) folders() remote.Folders {
	folders := i.opts.Folders
	if !folders.Persistent {
		folders.Dir, folders.Persistent = i.scratch(), true
	}
	return folders
}

func (i *instance) arguments() ([]string, error) {
	mounts, err := i.folders().Mounts(i.spec)
	if err = errors.Join(err, os.MkdirAll(i.scratch(), 0o700)); err != nil {
		return nil, err
	}
	args := append([]string{
		"--containall", "--no-home", "--no-privs", "--no-eval", "--no-mount", "home,cwd,hostfs,bind-paths", "--workdir", i.scratch(),
	}, mounts...)
	if !i.spec.Owner || !i.opts.Network {
		args = append(args, "--net", "--network", "none")
	}
	return append(args, i.opts.Image, i.name), nil
}

func (i *instance) Exec(ctx context.Context, e remote.Exec) (string, error) {
	return remote.OverStreams(ctx, e, i.opts.Program.Shell("--silent", "exec", "--cleanenv", "--no-privs", "--no-eval", "--pwd", "/", "instance://"+i.name))
}

func (i *instance) Stop(ctx context.Context) error {
	if err := i.stop(ctx, i.name); err != nil {
		return err
	}
	return errors.Join(removeAll(i.scratch()), os.RemoveAll(i.CredentialFolder()))
}

func (i *instance) CredentialFolder() string { return i.folders().Credentials(i.spec) }

// removeAll also removes folders that a command made read-only. It follows no link out of dir.
func removeAll(dir string) error {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
