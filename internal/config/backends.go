package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Backend chooses and shapes the machines that run commands. A change of it ends them.
type Backend struct {
	// Name is one of backendNames. It is empty while Terminal.Disabled is set.
	Name string
	// CPU, MemoryMB and DiskMB limit one container or cloud sandbox. Zero is no limit.
	CPU              float64
	MemoryMB, DiskMB int
	Persistent       bool
	// Network says whether owners' containers have one. Members' never do.
	Network bool

	Docker      Docker
	SSH         SSH
	Singularity Singularity
	Clouds      Clouds
}

// SSH configures the backend of that name.
type SSH struct {
	Host, User, Key, HostKey, Agent string
	Port                            int
}

// Singularity configures the backend of that name.
type Singularity struct{ Image string }

// Remote holds the settings that the backends other than local read for every command.
type Remote struct {
	// Cwd is terminal.cwd as it was written, since it names a folder of another machine.
	Cwd  string
	Idle time.Duration
	// Forwarded holds the NAME=value pairs of terminal.docker_forward_env, if Docker is in use.
	Forwarded []string
}

const (
	backendNames = "local docker ssh singularity modal daytona vercel_sandbox"
	defaultImage = "nikolaik/python-nodejs:python3.11-nodejs20"
)

type backendDraft struct {
	inFile, inVariable string
	forwarded          []string
}

// terminalNames gives a setting's variable and its path in config.yaml.
func terminalNames(name string) []string {
	return names("TERMINAL_"+strings.ToUpper(name), "terminal."+name)
}

func (d *draft) backendTable() []*key {
	b := &d.Terminal.Backend
	return append([]*key{
		// These two are separate keys so that neither can hide the other.
		{names: names("terminal.backend"), field: text(&d.backend.inFile).among(strings.Fields(backendNames)...), def: "local"},
		{names: names("TERMINAL_ENV"), field: text(&d.backend.inVariable).among(strings.Fields(backendNames)...), def: "local", rare: true},
		{names: terminalNames("lifetime_seconds"), field: seconds(&d.Terminal.Remote.Idle), def: "300", rare: true},
		{names: terminalNames("container_cpu"), field: cores(&b.CPU), def: "1", rare: true},
		{names: terminalNames("container_memory"), field: megabytes(&b.MemoryMB), def: "5120", rare: true},
		{names: terminalNames("container_disk"), field: megabytes(&b.DiskMB), def: "51200", rare: true},
		{names: terminalNames("container_persistent"), field: boolean(&b.Persistent), def: "true", rare: true},
		{names: terminalNames("docker_network"), field: boolean(&b.Network), def: "true", safe: "false", rare: true},
		{names: terminalNames("docker_image"), field: imageName(&b.Docker.Image), def: defaultImage, rare: true},
		{names: terminalNames("docker_forward_env"), field: list(&d.backend.forwarded), rare: true},
		{names: terminalNames("docker_volumes"), field: list(&b.Docker.Volumes), rare: true},
		{names: terminalNames("docker_run_as_host_user"), field: boolean(&b.Docker.AsHostUser), rare: true},
		{names: names("HERMES_DOCKER_BINARY"), field: program(&b.Docker.Program), rare: true},
		{names: terminalNames("singularity_image"), field: imageName(&b.Singularity.Image), def: "docker://" + defaultImage, rare: true},
		{names: terminalNames("ssh_host"), field: text(&b.SSH.Host), rare: true},
		{names: terminalNames("ssh_user"), field: text(&b.SSH.User), rare: true},
		{names: terminalNames("ssh_port"), field: port(&b.SSH.Port), def: "22", rare: true},
		{names: terminalNames("ssh_key"), field: scalar(&b.SSH.Key, absolute, verbatim), rare: true},
		{names: terminalNames("ssh_host_key"), field: fingerprint(&b.SSH.HostKey), rare: true},
	}, d.cloudTable()...)
}

func cores(dst *float64) field {
	return decimal(dst, "a number of cores, or 0 for no limit", func(f float64) bool { return f >= 0 && !math.IsInf(f, 0) })
}

func megabytes(dst *int) field {
	return scalar(dst, func(s string) (int, error) {
		if n, err := strconv.Atoi(s); err == nil && n >= 0 {
			return n, nil
		}
		return 0, errors.New("must be a whole number of megabytes, or 0 for no limit")
	}, strconv.Itoa)
}

func imageName(dst *string) field {
	return scalar(dst, func(s string) (string, error) {
		if strings.HasPrefix(s, "-") {
			return "", errors.New("must name an image")
		}
		return expandTilde(s)
	}, verbatim)
}

func fingerprint(dst *string) field {
	return scalar(dst, func(s string) (string, error) {
		if digest, ok := strings.CutPrefix(strings.TrimSuffix(s, "="), "SHA256:"); s != "" && (!ok || len(digest) != 43) {
			return "", errors.New("must be a fingerprint as ssh-keygen -l prints it, starting with SHA256")
		}
		return strings.TrimSuffix(s, "="), nil
	}, verbatim)
}

// resolveBackend never falls back to this machine from a backend that was meant to isolate commands.
func (l *loader) resolveBackend() {
	t := &l.Terminal
	t.Backend.Network = t.Backend.Network && cmp.Or(t.Sandbox.Network, "open") == "open" // nothing filters a container's
	name, err := l.chooseBackend()
	if err == nil {
		err = l.checkBackend(name)
	}
	if err != nil {
		t.Disabled = err.Error()
		l.warnf("commands are switched off: %s", t.Disabled)
		return
	}
	t.Backend.Name = name
}

// TerminalOn gives the terminal's settings as they would be with this backend chosen.
func (s *Settings) TerminalOn(backend string) Terminal {
	l := *s.loaded
	l.Warnings, l.Terminal.Backend.Name, l.Terminal.Disabled = nil, backend, ""
	if err := l.checkBackend(backend); err != nil {
		l.Terminal.Disabled = err.Error()
	}
	return l.Terminal
}

// chooseBackend takes either name's word for leaving this machine, since Hermes writes "local" into every config.yaml.
func (l *loader) chooseBackend() (string, error) {
	chosen := "local"
	for _, k := range []struct {
		*key
		value string
	}{{l.byName["TERMINAL_ENV"], l.backend.inVariable}, {l.byName["terminal.backend"], l.backend.inFile}} {
		switch name := strings.ToLower(k.value); {
		case k.malformed || !hasWord(backendNames, name):
			return "", fmt.Errorf("%s (%s) asks for a backend that is not supported; set it to one of: %s", k.name, k.source, strings.ReplaceAll(backendNames, " ", ", "))
		case name == "local":
		case chosen != "local" && chosen != name:
			return "", fmt.Errorf("TERMINAL_ENV asks for %s and terminal.backend for %s; remove one of them", chosen, name)
		default:
			chosen = name
		}
	}
	return chosen, nil
}

// checkBackend completes the chosen backend's settings. An error switches commands off.
func (l *loader) checkBackend(name string) error {
	switch name {
	case "docker":
		l.resolveDocker()
		return l.wellFormed("terminal.docker_image", "HERMES_DOCKER_BINARY")
	case "singularity":
		return l.wellFormed("terminal.singularity_image")
	case "ssh":
		return l.resolveSSH()
	case "modal", "daytona", "vercel_sandbox":
		return l.checkCloud(name)
	}
	return nil
}

// wellFormed is for settings whose default would be another machine than the one that was meant.
func (l *loader) wellFormed(names ...string) error {
	if k := l.firstMalformed(names...); k != nil {
		return fmt.Errorf("%s (%s) has to be corrected", k.name, k.source)
	}
	return nil
}

func (l *loader) resolveSSH() error {
	ssh := &l.Terminal.Backend.SSH
	if name, host, ok := strings.Cut(ssh.Host, "@"); ok {
		ssh.User, ssh.Host = cmp.Or(ssh.User, name), host
	}
	ssh.Host = strings.Trim(ssh.Host, "[]")
	ssh.Agent, _ = l.variable("SSH_AUTH_SOCK")
	if ssh.Host == "" || ssh.User == "" {
		return errors.New("the ssh backend needs TERMINAL_SSH_HOST and TERMINAL_SSH_USER; set them in .env")
	}
	return l.wellFormed("terminal.ssh_port", "terminal.ssh_key", "terminal.ssh_host_key")
}

// pairsOf gives NAME=value for those of the variables that are set.
func (l *loader) pairsOf(variables string) (set []string) {
	for name := range strings.FieldsSeq(variables) {
		if value, _ := l.variable(name); value != "" {
			set = append(set, name+"="+value)
		}
	}
	return set
}
