package platformtest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/hermestest"
)

// The people of every scenario.
const (
	owner    = 0
	alice    = 1 // members, by the allowlist
	bob      = 2
	newcomer = 3 // strangers
	stranger = 4
)

// Run takes a platform through every scenario. Each platform calls it from a file of its
// own in this folder, such as telegram_test.go, so that the binary is built once. It
// names the scenarios that are about something which the platform does not have.
func Run(t *testing.T, newService func(testing.TB) Service, without ...string) {
	for name, scenario := range map[string]func(*stage){
		"pairing, approval and a kill": story,
		"who may approve":              whoMayApprove,
		"prompt in a group":            promptInGroup,
		"long command":                 longCommand,
		"curly quotes":                 curlyQuotes,
		"redelivery":                   redelivery,
		"messages while down":          whileDown,
		"dropped connection":           droppedConnection,
		"rate limit":                   rateLimit,
		"cut send":                     cutSend,
		"long reply":                   longReply,
		"groups":                       groups,
		"files in":                     filesIn,
		"files out":                    filesOut,
		"voice":                        voice,
		"streaming":                    streaming,
		"home and send":                homeAndSend,
	} {
		if slices.Contains(without, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(newStage(t, newService(t)))
		})
	}
}

// A stage is one gateway on one fake platform.
type stage struct {
	*testing.T
	Service
	platform string
	gateway  *hermestest.Gateway
	daemon   Daemon
}

func newStage(t *testing.T, service Service) *stage {
	g, prefix := hermestest.New(t), strings.ToUpper(service.Name())
	g.Env = slices.Concat(g.Env, service.Connect(g.Home), []string{
		"GATEWAY_OWNERS=" + service.Name() + ":" + service.UserID(owner),
		prefix + "_ALLOWED_USERS=" + service.UserID(alice) + "," + service.UserID(bob),
		prefix + "_REQUIRE_MENTION=true",
	})
	return &stage{T: t, Service: service, platform: service.Name(), gateway: g, daemon: g}
}

func (s *stage) start() {
	s.Helper()
	s.daemon.Start()
	s.gateway.WaitState(s.platform, "connected")
	s.gateway.Wait("the connection", s.Connected)
}

func (s *stage) kill() {
	s.Helper()
	s.daemon.Kill()
	s.Drop()
}

// holding lists the bot's messages in a chat that hold text.
func (s *stage) holding(chat int, text string) []Shown {
	return slices.DeleteFunc(s.Shown(chat), func(m Shown) bool { return !strings.Contains(m.Text, text) })
}

// await gives the nth message of a chat that holds text.
func (s *stage) await(chat int, text string, n int) Shown {
	s.Helper()
	defer func() {
		if s.Failed() {
			s.Logf("chat %d shows:\n%.4000s", chat, s.transcript(chat))
		}
	}()
	s.gateway.Wait("a message with "+text, func() bool { return len(s.holding(chat, text)) >= n })
	return s.holding(chat, text)[n-1]
}

func (s *stage) transcript(chat int) string {
	var all strings.Builder
	for _, m := range s.Shown(chat) {
		all.WriteString(m.Text + "\n")
	}
	return all.String()
}

// ask sends a private message and gives the next message that holds want.
func (s *stage) ask(person int, text, want string) Shown {
	s.Helper()
	n := len(s.holding(person, want))
	s.Say(person, text)
	return s.await(person, want, n+1)
}

// settle returns once the gateway has dealt with all that was sent before.
func (s *stage) settle() {
	s.Helper()
	s.ask(owner, "/whoami", "Role: owner")
	s.gateway.WaitIdle()
}

func (s *stage) expect(chat int, text string, n int) {
	s.Helper()
	if got := len(s.holding(chat, text)); got != n {
		s.Fatalf("%d messages hold %q, want %d:\n%.4000s", got, text, n, s.transcript(chat))
	}
}

// pair has a stranger ask for a code, and gives it.
func (s *stage) pair(person int) string {
	s.Helper()
	code := regexp.MustCompile(`code is (\w{8})`).FindStringSubmatch(s.ask(person, "hello", "pairing code").Text)[1]
	s.Say(person, "hello again") // refused, and never to come back once they are admitted
	s.settle()
	s.gateway.Run("pairing", "approve", s.platform, strings.ToLower(code))
	s.await(person, "approved", 1)
	return code
}
