package docker

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/hermesgw/hermes/internal/sandbox/remote"
)

// An image is what the hardening depends on.
type image struct {
	id       string
	root, s6 bool
}

func (e *Engine) inspectImage(ctx context.Context) (image, error) {
	inspect := []string{"image", "inspect", "--format", `{{.Id}}|{{with .Config}}{{.User}}|{{range .Entrypoint}}{{.}}|{{end}}{{end}}`, e.opts.Image}
	found, err := e.opts.Program.Output(ctx, inspect...)
	if err != nil {
		if _, err := e.opts.Program.Output(ctx, "pull", "--quiet", e.opts.Image); err != nil {
			return image{}, fmt.Errorf("the image is not there and cannot be fetched; check terminal.docker_image: %w", err)
		}
		if found, err = e.opts.Program.Output(ctx, inspect...); err != nil {
			return image{}, err
		}
	}
	fields := strings.Split(found+"||", "|")
	user, _, _ := strings.Cut(fields[1], ":")
	return image{id: fields[0], root: user == "" || user == "0" || user == "root", s6: fields[2] == "/init"}, nil
}

// keepAlive is the container's first process. It reaps orphans while it waits.
const keepAlive = `trap exit TERM; while :; do sleep 86400 & wait; done`

func (e *Engine) arguments(spec remote.Spec, image image) ([]string, error) {
	o := e.opts
	args := []string{
		"--cap-drop", "ALL", "--cap-add", "DAC_OVERRIDE", "--cap-add", "CHOWN", "--cap-add", "FOWNER",
		"--security-opt", "no-new-privileges", "--pids-limit", "256",
		"--tmpfs", "/tmp:rw,exec,nosuid,size=512m", "--tmpfs", "/var/tmp:rw,noexec,nosuid,size=256m",
		"--label", runLabel + "=" + o.Run, "--workdir", remote.ContainerWorkspace,
	}
	add := func(when bool, more ...string) {
		if when {
			args = append(args, more...)
		}
	}
	// An init or a package manager that starts as root has to be able to become someone else.
	add(image.root && !o.AsHostUser, "--cap-add", "SETUID", "--cap-add", "SETGID")
	add(o.AsHostUser, "--user", fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()))
	add(image.s6, "--tmpfs", "/run:rw,exec,nosuid,size=64m")
	add(!image.s6, "--tmpfs", "/run:rw,noexec,nosuid,size=64m", "--entrypoint", "")
	add(o.Limits.CPU > 0, "--cpus", strconv.FormatFloat(o.Limits.CPU, 'f', -1, 64))
	add(o.Limits.MemoryMB > 0, "--memory", fmt.Sprintf("%dm", o.Limits.MemoryMB))
	if !spec.Owner || !o.Network {
		args = append(args, "--network", "none")
		// Either program would pass on this machine's proxies, whose addresses may hold a password.
		for _, name := range []string{"http_proxy", "https_proxy", "ftp_proxy", "all_proxy"} {
			args = append(args, "--env", name+"=", "--env", strings.ToUpper(name)+"=")
		}
	}
	add(!o.Folders.Persistent, "--label", ephemeralLabel+"="+o.Run,
		"--tmpfs", remote.ContainerWorkspace+":rw,exec,nosuid,mode=1777", "--tmpfs", remote.ContainerHome+":rw,exec,nosuid,mode=1777")
	add(o.Folders.Persistent && e.otherHost() != "",
		"--volume", spec.Name+"-workspace:"+remote.ContainerWorkspace, "--volume", spec.Name+"-home:"+remote.ContainerHome)
	if e.otherHost() == "" {
		mounts, err := o.Folders.Mounts(spec)
		if err != nil {
			return nil, fmt.Errorf("preparing the workspace: %w", err)
		}
		args = append(args, mounts...)
	}
	for _, volume := range o.Volumes {
		add(spec.Owner, "--volume", volume)
	}
	return append(args, o.Image, "/bin/sh", "-c", keepAlive), nil
}
