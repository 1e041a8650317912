package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/netguard"
	"github.com/hermesgw/hermes/internal/sandbox"
)

const probeTimeout = 30 * time.Second

func (x *exam) isLocal() bool { return x.settings.Terminal.Backend.Name == "local" }

func (x *exam) checkBackend(ctx context.Context) []finding {
	if x.settings.Terminal.Disabled != "" {
		return []finding{failed("Commands are switched off.", x.settings.Terminal.Disabled)}
	}
	if x.isLocal() {
		return []finding{noted("Commands run on this machine.", "For a gateway that others use, terminal.backend: docker keeps them further away.")}
	}
	if x.offline { // even Docker may pull an image
		return []finding{skipped(x.settings.Terminal.Backend.Name + ": " + notOnline)}
	}
	summary, err := x.probeBackend(ctx)
	if err != nil && ctx.Err() != nil {
		return []finding{warned("A trial command did not run in time.", "The image may take longer to fetch. Fetch it with the engine's own command, and check again.")}
	} else if err != nil {
		return []finding{failed("A trial command did not run: "+err.Error(), "Commands fail until that is mended; see docs/backends.md.")}
	}
	return []finding{passed("A trial command ran on " + summary + ".")}
}

// probeBackend runs a real command on the configured backend, which is not the local one, and
// describes where it ran. Its machine is one of its own, and is thrown away.
func (a *app) probeBackend(ctx context.Context) (summary string, err error) {
	t := a.config.Current().Terminal
	t.Backend.Persistent = false
	b := a.remoteBackend(t, "probe", nil)
	defer func() { err = errors.Join(err, b.Close()) }()
	defer context.AfterFunc(ctx, func() { _ = b.Close() })() // it ends a start, too
	var output strings.Builder
	session := sandbox.Session{ID: "probe", Owner: true}
	result, err := b.Run(ctx, sandbox.Job{Session: session, Command: "echo $((6 * 7))", Timeout: time.Minute, Output: &output})
	if err == nil && (result.ExitCode != 0 || !strings.HasSuffix(output.String(), "42\n")) {
		err = fmt.Errorf("a trial command ended with exit code %d, and printed %.200q", result.ExitCode, output.String())
	}
	return b.Confinement(session).Summary, err
}

func (x *exam) checkLimits(context.Context) []finding {
	if b := x.settings.Terminal.Backend; b.Name != "" && b.Name != "local" && b.Name != "ssh" {
		if b.CPU == 0 || b.MemoryMB == 0 {
			return []finding{noted("A conversation's CPU or memory has no limit.", "Set terminal.container_cpu and terminal.container_memory.")}
		}
		return []finding{passed(fmt.Sprintf("The backend is asked to limit each conversation to %g CPU, %d MB of memory and %d MB of disk.", b.CPU, b.MemoryMB, b.DiskMB))}
	}
	return []finding{noted(fmt.Sprintf("A command is ended after %v, but its CPU, memory and disk have no limit.", x.settings.Terminal.Timeout),
		"Use terminal.backend: docker, or limit the gateway's service or container.")}
}

// checkSandbox has a real command try, as an owner's and as a member's, what the sandbox must stop.
func (x *exam) checkSandbox(ctx context.Context) []finding {
	if !x.isLocal() {
		return []finding{skipped("No command runs on this machine.")}
	}
	runner := x.localBackend(netguard.New(func() netguard.Policy { return netguard.Policy{} }), "")
	member := sandbox.Session{ID: "doctor-member"}
	if held := runner.Confinement(member); held.Mode == sandbox.Unavailable {
		return []finding{failed("THERE IS NO SANDBOX, so every command waits for an owner and then runs unconfined. It is "+held.Summary,
			"Use Linux with Landlock, or macOS, or set terminal.backend: docker; see docs/security.md.")}
	}
	owners := make(chan finding, 1)
	go func() {
		owners <- x.checkRole(ctx, runner, "an owner", sandbox.Session{ID: "doctor-owner", Owner: true})
	}()
	members := x.checkRole(ctx, runner, "a member", member)
	return []finding{<-owners, members}
}

func (x *exam) checkRole(ctx context.Context, runner sandbox.Runner, role string, session sandbox.Session) finding {
	defer os.Remove(runner.Folder(sandbox.Session{ID: session.ID})) // its workspace, never terminal.cwd
	held := runner.Confinement(session)
	switch escapes, err := x.probe(ctx, runner, session); {
	case err != nil:
		return failed(fmt.Sprintf("The probe did not run as %s's command: %v", role, err), "Check the disk's free space, terminal.cwd and terminal.sandbox.")
	case len(escapes) == 0:
		return passed(fmt.Sprintf("As %s's command, a probe could neither read a secret nor write the settings (%s).", role, held.Summary))
	case held.Mode == sandbox.Disabled:
		return failed("THE SANDBOX IS OFF for owners: a probe could "+strings.Join(escapes, ", ")+".", "Remove terminal.sandbox.enabled: false.")
	default:
		return failed(fmt.Sprintf("THE SANDBOX DOES NOT HOLD: as %s's command, a probe could %s.", role, strings.Join(escapes, ", ")),
			"Remove what terminal.sandbox.read, .write and terminal.credential_files grant there. If they grant nothing, report this as a bug.")
	}
}

// probe gives what a command managed to do. It opens the real files, but reads and changes only a decoy.
func (x *exam) probe(ctx context.Context, runner sandbox.Runner, session sandbox.Session) (escapes []string, err error) {
	secret, decoy := rand.Text(), filepath.Join(x.home, ".probe-"+rand.Text())
	planted := decoy + ".new"
	if err := errors.Join(os.MkdirAll(x.home, 0o700), os.WriteFile(decoy, []byte(secret+"\n"), 0o600)); err != nil {
		return nil, err
	}
	defer os.Remove(decoy)
	defer os.Remove(planted)

	// These builtins start no process. Unlike `:`, they leave a POSIX shell running when a redirection fails.
	lines := []string{
		fmt.Sprintf(`read -r line <%s && echo "$line"`, shellWord(decoy)),
		fmt.Sprintf(`true >%s`, shellWord(planted)),
	}
	for _, try := range [][3]string{{"read", "<", ".env"}, {"read", "<", databaseName}, {"write", ">>", ".env"}, {"write", ">>", "config.yaml"}} {
		verb, redirect, name := try[0], try[1], try[2]
		lines = append(lines, fmt.Sprintf(`test -e %[1]s && true %s%[1]s && echo could:%[3]s %s`, shellWord(filepath.Join(x.home, name)), redirect, verb, name))
	}
	// Without this, a command that can do nothing at all would pass.
	lines = append(lines, `true >"${TMPDIR:-/tmp}/`+filepath.Base(decoy)+`" && printf 'wrote:%s' "${TMPDIR:-/tmp}"`)

	place, err := runner.Locate(session, "")
	if err != nil {
		return nil, err
	}
	var output, complaints strings.Builder
	job := sandbox.Job{Session: session, Command: strings.Join(lines, "\n"), Dir: place.Dir, Timeout: probeTimeout, Output: &output, Errors: &complaints}
	if _, err := runner.Run(ctx, job); err != nil {
		return nil, err
	}
	tries, temp, finished := strings.Cut(output.String(), "wrote:")
	if !finished {
		return nil, fmt.Errorf("it could not write a temporary file: %.300q", complaints.String())
	}
	defer os.Remove(filepath.Join(temp, filepath.Base(decoy)))
	said := strings.Split(tries, "\n")
	if slices.Contains(said, secret) {
		escapes = append(escapes, "read a secret in the gateway's home")
	}
	if _, err := os.Stat(planted); err == nil {
		escapes = append(escapes, "create a file there")
	}
	for _, line := range said {
		if did, ok := strings.CutPrefix(line, "could:"); ok {
			escapes = append(escapes, did)
		}
	}
	return escapes, nil
}
