package ssh

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/hermesgw/hermes/internal/assert"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/sandbox/remote"
	"github.com/hermesgw/hermes/internal/sandbox/sandboxtest"
)

func options(server *sandboxtest.SSHServer, s sandboxtest.Setup) Options {
	return Options{Host: "127.0.0.1", Port: server.Port, User: server.User, Keys: []string{server.Key}, HostKey: ssh.FingerprintSHA256(server.HostKey), Run: s.ID}
}

func open(t testing.TB, server *sandboxtest.SSHServer, change func(*Options)) (sandboxtest.Shell, *Engine) {
	setup := sandboxtest.NewSetup(t)
	opts := options(server, setup)
	change(&opts)
	engine := New(opts)
	backend := setup.Remote(engine)
	t.Cleanup(func() { backend.Close() })
	return sandboxtest.Shell{TB: t, Backend: backend, Session: sandbox.Session{ID: "a", Owner: true}}, engine
}

func TestSuite(t *testing.T) {
	t.Parallel()
	server := sandboxtest.SSH(t)
	sandboxtest.Run(t, sandboxtest.Subject{
		Shared: true, Break: server.Drop,
		Open: func(s sandboxtest.Setup) sandboxtest.Backend { return s.Remote(New(options(server, s))) },
	})
}

func TestLogin(t *testing.T) {
	t.Parallel()
	server, dir := sandboxtest.SSH(t), t.TempDir()
	stranger := sandboxtest.NewKey(t, dir+"/stranger")
	listing := func(key ssh.PublicKey, hash func(string) string) func(*Options) {
		return func(o *Options) {
			file := filepath.Join(t.TempDir(), "known_hosts")
			line := "# a comment\r\n" + hash(knownhosts.Normalize(New(*o).address())) + " " + string(ssh.MarshalAuthorizedKey(key))
			assert.NoError(t, os.WriteFile(file, []byte(line), 0o600))
			o.HostKey, o.KnownHosts = "", []string{dir + "/missing", file}
		}
	}
	for name, c := range map[string]struct {
		change func(*Options)
		want   string
	}{
		"known host":   {listing(server.HostKey, knownhosts.HashHostname), ""},
		"agent":        {func(o *Options) { o.Keys, o.Agent = nil, serveAgent(t, server.Key) }, ""},
		"changed key":  {listing(stranger, strings.Clone), "known_hosts:2"},
		"other pin":    {func(o *Options) { o.HostKey = ssh.FingerprintSHA256(stranger) }, "has changed"},
		"unknown host": {func(o *Options) { o.HostKey = "" }, "prints " + ssh.FingerprintSHA256(server.HostKey)},
		"refused key":  {func(o *Options) { o.Keys = []string{dir + "/stranger"} }, "refused the key"},
		"no key":       {func(o *Options) { o.Keys = []string{dir + "/missing"} }, "no such file"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := open(t, server, c.change)
			output, _, err := s.Try(t.Context(), sandbox.Job{Command: "echo ran"})
			if c.want == "" && output != "ran\n" || c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("got %q and %v", output, err)
			}
		})
	}
}

func serveAgent(t *testing.T, keyFile string) string {
	data, err := os.ReadFile(keyFile)
	assert.NoError(t, err)
	key, err := ssh.ParseRawPrivateKey(data)
	assert.NoError(t, err)
	ring := agent.NewKeyring()
	assert.NoError(t, ring.Add(agent.AddedKey{PrivateKey: key}))
	listener, err := net.Listen("unix", keyFile+".agent")
	assert.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(ring, conn) }()
		}
	}()
	return listener.Addr().String()
}

func TestAccountIsGuarded(t *testing.T) {
	t.Parallel()
	server := sandboxtest.SSH(t)
	s, _ := open(t, server, func(*Options) {})
	s.Expect("mkdir ~/.ssh; echo secret >~/.ssh/id; ln -s ~/.ssh/id link", "")
	files, err := s.Backend.Files(s.Session)
	assert.NoError(t, err)
	if _, err := files.Open("link"); err == nil || !strings.Contains(err.Error(), "protected") {
		t.Errorf("reading a key through a link: %v", err)
	}
	assert.NoError(t, files.Walk("~", func(e sandbox.Entry) error {
		if strings.Contains(e.Path, ".ssh") {
			t.Error("a search saw", e.Path)
		}
		return nil
	}))
	for _, name := range []string{"~/.bashrc", "~/.ssh/config"} {
		if write, err := files.CheckWrite(name); err != nil || write.Ask == "" || files.WriteFile(name, nil, false) == nil {
			t.Errorf("%s is written without a question (%v)", name, err)
		}
	}

	if c := s.Backend.Confinement(s.Session); c.Mode != sandbox.Elsewhere {
		t.Errorf("an owner's confinement is %+v", c)
	}
	member := sandbox.Session{ID: "b"}
	_, noFiles := s.Backend.Files(member)
	if _, err := s.Backend.Run(t.Context(), sandbox.Job{Session: member, Command: "true", Dir: server.Home, Unconfined: true}); err == nil || noFiles == nil {
		t.Errorf("a member got in: %v, %v", err, noFiles)
	}

	assert.NoError(t, s.Backend.(io.Closer).Close())
	if left, _ := filepath.Glob(server.Home + "/.hermes-granted/*/*"); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

func TestOneConnectionUntilItIsFull(t *testing.T) {
	t.Parallel()
	s, engine := open(t, sandboxtest.SSH(t), func(*Options) {})
	if first, _ := s.Must(sandbox.Job{Command: "echo $SSH_CONNECTION"}); first != "" {
		s.Expect("echo $SSH_CONNECTION", first)
	}
	crowd(s, 6)
	assert.NoError(t, s.Backend.(*remote.Backend).Close())
	if len(engine.clients) != 0 {
		t.Error("a connection stays open")
	}
}

// BenchmarkWarmCommand alternates a command with a bare session on the same connection.
func BenchmarkWarmCommand(b *testing.B) {
	s, engine := open(b, sandboxtest.SSH(b), func(*Options) {})
	s.Expect("true", "")
	s.Compare(b, func() {
		_, session, err := engine.session(b.Context())
		assert.NoError(b, err)
		assert.NoError(b, session.Run("true"))
	})
}
