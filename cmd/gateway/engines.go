package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/sandbox/cloud"
	"github.com/hermesgw/hermes/internal/sandbox/daytona"
	"github.com/hermesgw/hermes/internal/sandbox/docker"
	"github.com/hermesgw/hermes/internal/sandbox/modal"
	"github.com/hermesgw/hermes/internal/sandbox/remote"
	"github.com/hermesgw/hermes/internal/sandbox/singularity"
	"github.com/hermesgw/hermes/internal/sandbox/ssh"
	"github.com/hermesgw/hermes/internal/sandbox/vercel"
)

// engine makes the engine of a backend other than local. It starts nothing. run is remote.Options.Run.
func (a *app) engine(t config.Terminal, run string) (remote.Engine, error) {
	b, c := t.Backend, t.Backend.Clouds
	limits := remote.Limits{CPU: b.CPU, MemoryMB: b.MemoryMB, DiskMB: b.DiskMB}
	folders := remote.Folders{Dir: filepath.Join(a.home, "sandboxes", b.Name), Skills: filepath.Join(a.home, "skills"), Persistent: b.Persistent}
	inCloud := func(image string) cloud.Options {
		return cloud.Options{Limits: limits, Run: run, Image: image, Persistent: b.Persistent, Network: b.Network, Unused: c.Limit}
	}
	switch b.Name {
	case "docker":
		return docker.New(docker.Options{
			Program: remote.Program{Path: cmp.Or(b.Docker.Program, remote.FindProgram("docker", "podman")), Environ: slices.Concat(t.Environ, b.Docker.Environ)},
			Folders: folders, Limits: limits, Image: b.Docker.Image, Run: run, Network: b.Network,
			Volumes: b.Docker.Volumes, AsHostUser: b.Docker.AsHostUser, Log: a.log,
		}), nil
	case "singularity":
		return singularity.New(singularity.Options{
			Program: remote.Program{Path: remote.FindProgram("apptainer", "singularity"), Environ: t.Environ},
			Folders: folders, Limits: limits, Image: b.Singularity.Image, Run: run, Network: b.Network, Log: a.log,
		}), nil
	case "ssh":
		own := func(name string) string { return filepath.Join(userHome(a.home), ".ssh", name) }
		keys := []string{b.SSH.Key}
		if b.SSH.Key == "" {
			keys = []string{own("id_ed25519"), own("id_ecdsa"), own("id_rsa")}
		}
		return ssh.New(ssh.Options{
			Host: b.SSH.Host, Port: b.SSH.Port, User: b.SSH.User, Keys: keys, Agent: b.SSH.Agent, Run: run,
			HostKey: b.SSH.HostKey, KnownHosts: []string{own("known_hosts"), "/etc/ssh/ssh_known_hosts"},
		}), nil
	case "modal":
		return modal.New(modal.Options{
			Options: inCloud(c.Modal.Image), TokenID: c.Modal.TokenID, TokenSecret: c.Modal.TokenSecret,
			Snapshots: filepath.Join(a.home, "sandboxes", "modal"), Environ: slices.Concat(t.Environ, c.Modal.Environ), Log: a.log,
		}), nil
	case "daytona":
		return daytona.New(daytona.Options{Options: inCloud(c.Daytona.Image), Key: c.Daytona.Key, URL: c.Daytona.URL, Target: c.Daytona.Target}), nil
	case "vercel_sandbox":
		return vercel.New(vercel.Options{
			Options: inCloud(c.Vercel.Image), Runtime: c.Vercel.Runtime,
			Token: c.Vercel.Token, Team: c.Vercel.Team, Project: c.Vercel.Project, URL: c.Vercel.URL, Log: a.log,
		}), nil
	}
	return nil, fmt.Errorf("there is no backend %q", b.Name)
}
