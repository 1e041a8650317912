package docker

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/sandbox/remote"
	"github.com/hermesgw/hermes/internal/sandbox/sandboxtest"
)

func options(program remote.Program, s sandboxtest.Setup) Options {
	return Options{
		Program: program, Image: sandboxtest.Image, Run: s.ID, Log: slog.New(slog.DiscardHandler),
		Folders: remote.Folders{Dir: filepath.Join(s.HermesHome, "a, b"), Skills: filepath.Join(s.HermesHome, "skills"), Persistent: true},
		Limits:  remote.Limits{CPU: 1.5, MemoryMB: 256, DiskMB: 1024},
	}
}

func open(t testing.TB, program remote.Program, change func(*Options)) (sandboxtest.Shell, *remote.Backend, Options) {
	setup := sandboxtest.NewSetup(t)
	opts := options(program, setup)
	change(&opts)
	backend := setup.Remote(New(opts))
	t.Cleanup(func() { backend.Close() })
	return sandboxtest.Shell{TB: t, Backend: backend, Session: sandbox.Session{ID: "a", Owner: true}}, backend, opts
}

func containers(t testing.TB, opts Options, more ...string) []string {
	return strings.Fields(sandboxtest.Control(t, opts.Program, append([]string{"ps", "--quiet", "--filter", "label=hermes.run=" + opts.Run}, more...)...))
}

func TestDocker(t *testing.T) {
	t.Parallel()
	docker := sandboxtest.Docker(t)
	for name, test := range map[string]func(*testing.T, remote.Program){
		"suite": testSuite, "hardening": testHardening, "ephemeral": testEphemeral, "volumes": testVolumes, "missing image": testMissingImage,
		"distant": testDistant,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, docker) })
	}
}

func TestPodman(t *testing.T) {
	t.Parallel()
	podman := sandboxtest.Podman(t)
	t.Run("hardening", func(t *testing.T) { testHardening(t, podman) })
	t.Run("mount inside a volume", func(t *testing.T) { testMountInsideAVolume(t, podman) })
	if os.Getenv("HERMES_TEST_PODMAN") != "" { // it is slow
		t.Run("suite", func(t *testing.T) { testSuite(t, podman) })
		t.Run("ephemeral", func(t *testing.T) { testEphemeral(t, podman) })
	}
}

func testSuite(t *testing.T, program remote.Program) {
	var opts Options
	sandboxtest.Run(t, sandboxtest.Subject{
		Open: func(s sandboxtest.Setup) sandboxtest.Backend {
			opts = options(program, s)
			return s.Remote(New(opts))
		},
		Break: func() { sandboxtest.Control(t, program, append([]string{"kill"}, containers(t, opts)...)...) },
	})
}

func testHardening(t *testing.T, program remote.Program) {
	s, backend, opts := open(t, program, func(o *Options) {
		// Podman passes on the proxy of its environment, and Docker that of its settings.
		const proxy = "http://me:password@localhost"
		settings := t.TempDir()
		if err := os.WriteFile(settings+"/config.json", []byte(`{"proxies": {"default": {"httpsProxy": "`+proxy+`"}}}`), 0o600); err != nil {
			t.Fatal(err)
		}
		o.Program.Environ = append(slices.Clone(program.Environ), "DOCKER_CONFIG="+settings, "HTTPS_PROXY="+proxy)
	})
	s.Expect("env | grep password; true", "")
	// CHOWN, DAC_OVERRIDE, FOWNER, SETGID and SETUID are the bits 0, 1, 3, 6 and 7.
	s.Expect(`grep -E '^(CapBnd|NoNewPrivs)' /proc/self/status; cd /sys/fs/cgroup
cat pids.max pids/pids.max memory.max memory/memory.limit_in_bytes 2>/dev/null; cat cpu.max cpu/cpu.cfs_quota_us 2>/dev/null | cut -d' ' -f1
for d in /tmp /var/tmp /run; do cp /bin/busybox $d/true; $d/true 2>/dev/null; echo $d $? $(df -m $d | awk 'END {print $2}'); done
for f in ~/.hermes/token.json ~/.hermes/skills/new; do (: >$f) 2>/dev/null && echo wrote $f; done; ls /sys/class/net`,
		"CapBnd:\t00000000000000cb\nNoNewPrivs:\t1\n256\n268435456\n150000\n/tmp 0 512\n/var/tmp 126 256\n/run 126 64\nlo\n")
	if c := backend.Confinement(s.Session); c.Mode != sandbox.Isolated || !strings.Contains(c.Summary, "no disk limit") {
		t.Errorf("the confinement is %+v", c)
	}

	// A link that the container plants is followed inside it, and never here.
	secret := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secret, []byte("the host's"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Expect("mkdir -p "+filepath.Dir(secret)+"; ln -s "+secret+" link", "")
	files, _ := backend.Files(s.Session)
	if _, err := files.Open("link"); err == nil {
		t.Error("a link led to a file of the host")
	}
	if err := files.WriteFile("link", []byte("the container's"), false); err != nil {
		t.Error(err)
	}
	if got, _ := os.ReadFile(secret); string(got) != "the host's" {
		t.Errorf("the host's file now holds %q", got)
	}

	// A command that uses up the processes is still ended, and the next one runs.
	if _, result := s.Must(sandbox.Job{Command: "for i in $(seq 300); do (sleep 60 &) 2>/dev/null; done; while :; do :; done", Timeout: time.Second / 2}); result.ExitCode == 0 {
		t.Errorf("got %+v", result)
	}
	s.Expect("ps | grep -c 'sleep 6[0]'; readlink link", "0\n"+secret+"\n")

	if err := backend.Close(); err != nil || len(containers(t, opts)) != 0 || len(containers(t, opts, "--all")) != 1 {
		t.Errorf("the container was not stopped and kept (%v)", err)
	}
	if copies, _ := filepath.Glob(opts.Folders.Dir + "/*/*/token.json"); copies != nil {
		t.Errorf("left behind: %v", copies)
	}
}

func testEphemeral(t *testing.T, program remote.Program) {
	s, backend, opts := open(t, program, func(o *Options) { o.Folders.Persistent, o.AsHostUser, o.Limits.DiskMB = false, true, 0 })
	s.Expect("cp /bin/busybox true && ./true && stat -fc %T . ~; grep CapBnd /proc/self/status; cat ~/.hermes/token.json", "tmpfs\ntmpfs\nCapBnd:\t000000000000000b\nfirst")
	if err := backend.Close(); err != nil || len(containers(t, opts, "--all")) != 0 {
		t.Errorf("the container was not removed (%v)", err)
	}
}

func testVolumes(t *testing.T, program remote.Program) {
	shared := t.TempDir()
	s, backend, opts := open(t, program, func(o *Options) { o.Volumes, o.Network, o.Limits.DiskMB = []string{shared + ":/data"}, true, 0 })
	s.Expect(": >/data/made", "")
	if _, err := os.Stat(shared + "/made"); err != nil || backend.Confinement(s.Session).Mode != sandbox.Elsewhere {
		t.Errorf("with a writable volume, the confinement is %+v (%v)", backend.Confinement(s.Session), err)
	}
	owners := containers(t, opts)

	s.Session = sandbox.Session{ID: "b"}
	s.Expect("[ ! -e /data ] && [ ! -e ~/.hermes/token.json ]", "")
	members := slices.DeleteFunc(containers(t, opts), func(id string) bool { return id == owners[0] })
	networks := sandboxtest.Control(t, program, "inspect", "--format", "{{.HostConfig.NetworkMode}}", owners[0], members[0])
	if networks != "default\nnone" && networks != "bridge\nnone" || backend.Confinement(s.Session).Mode != sandbox.Isolated {
		t.Errorf("the networks are %q, and a member's confinement is %+v", networks, backend.Confinement(s.Session))
	}
}

// Podman, and Docker before version 25, apply :ro to the top of a volume only.
func testMountInsideAVolume(t *testing.T, program remote.Program) {
	shared := filepath.Join(t.TempDir(), "a b")
	if err := os.MkdirAll(shared+"/disk", 0o700); err != nil {
		t.Fatal(err)
	}
	sandboxtest.Command(t, "mount", "-t", "tmpfs", "disk", shared+"/disk")
	t.Cleanup(func() { sandboxtest.Command(t, "umount", "--lazy", shared+"/disk") })
	s, backend, _ := open(t, program, func(o *Options) { o.Volumes, o.Limits.DiskMB = []string{shared + ":/data:ro"}, 0 })
	if output, _ := s.Must(sandbox.Job{Command: "touch /data/disk/made && echo wrote"}); backend.Confinement(s.Session).Mode == sandbox.Isolated {
		t.Errorf("nobody would be asked, and a write gave %q", output)
	}
}

// testDistant has the backend take the engine for another machine's.
func testDistant(t *testing.T, program remote.Program) {
	setup := sandboxtest.NewSetup(t)
	engine := New(options(program, setup))
	engine.otherHost = func() string { return "elsewhere" }
	for _, want := range []string{"first\n", "first\n\n"} {
		backend := setup.Remote(engine)
		s := sandboxtest.Shell{TB: t, Backend: backend, Session: sandbox.Session{ID: "a", Owner: true}}
		s.Expect("echo >>runs; cat ~/.hermes/token.json runs", want)
		backend.Close()
	}
	if _, err := os.Stat(engine.opts.Folders.Dir); err == nil {
		t.Error("folders were made on this machine")
	}
}

func expectRefusal(t *testing.T, s sandboxtest.Shell, want string) {
	if output, _, err := s.Try(t.Context(), sandbox.Job{Command: "echo ran"}); err == nil || !strings.Contains(err.Error(), want) || output != "" {
		t.Errorf("got %q and %v", output, err)
	}
}

func testMissingImage(t *testing.T, program remote.Program) {
	s, _, _ := open(t, program, func(o *Options) { o.Image = "localhost/missing" })
	expectRefusal(t, s, "terminal.docker_image")
}

func TestEngineDown(t *testing.T) {
	for _, path := range []string{sandboxtest.Need(t, "docker"), "/no/docker"} {
		s, _, _ := open(t, remote.Program{Path: path, Environ: []string{"DOCKER_HOST=unix://" + t.TempDir() + "/none"}}, func(*Options) {})
		expectRefusal(t, s, "install and start it")
	}
}

func TestAContextOnAnotherMachineIsDistant(t *testing.T) {
	docker := remote.Program{Path: sandboxtest.Need(t, "docker"), Environ: []string{"DOCKER_CONFIG=" + t.TempDir()}}
	sandboxtest.Control(t, docker, "context", "create", "far", "--docker", "host=tcp://127.0.0.1:1")
	byDefault := hostOf(docker)
	named := hostOf(remote.Program{Path: docker.Path, Environ: append([]string{"DOCKER_CONTEXT=far"}, docker.Environ...)})
	sandboxtest.Control(t, docker, "context", "use", "far")
	if chosen := hostOf(docker); byDefault != "" || named != "127.0.0.1:1" || chosen != named {
		t.Errorf("by default %q, named %q, chosen %q", byDefault, named, chosen)
	}
}

func TestVolumesThatKeepApprovalsOn(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink("/run", link); err != nil {
		t.Fatal(err)
	}
	for volume, want := range map[string]bool{
		link + ":/r:ro": true,
		"/srv/a:/a":     true, "/srv/a:/a:rw,z": true, "named:/a": true, "/srv/docker.sock:/s:ro": true, "/var/run:/r:ro": true,
		"/srv/a:/a:ro": false, "/srv/a:/a:z,ro": false,
	} {
		if givesPower(volume) != want {
			t.Errorf("%s: want %t", volume, want)
		}
	}
}

// BenchmarkWarmCommand alternates a command with a bare docker exec, and reports their ratio.
func BenchmarkWarmCommand(b *testing.B) {
	s, _, opts := open(b, sandboxtest.Docker(b), func(*Options) {})
	s.Expect("true", "")
	id := containers(b, opts)[0]
	s.Compare(b, func() { sandboxtest.Control(b, opts.Program, "exec", id, "sh", "-c", "true") })
}
