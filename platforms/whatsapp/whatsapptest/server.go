// Package whatsapptest is a WhatsApp server for tests, with the phones of the people who use
// it. It speaks Noise and Signal to the real client library.
package whatsapptest

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/util/keys"
)

const (
	// Self is the owner of the linked account, where a person's number is expected.
	Self = 999
	// Device is the gateway's place among the account's devices.
	Device = 7

	people              = 100
	firstPhone, lidBase = 15550100000, 700000000000
)

// Group is the server's one group.
var Group = types.NewJID("120363000000000001", types.GroupServer)

// Phone is a person's address by phone number.
func Phone(person int) types.JID {
	return types.NewJID(strconv.FormatInt(firstPhone+int64(person), 10), types.DefaultUserServer)
}

// LID is a person's other address.
func LID(person int) types.JID {
	return types.NewJID(strconv.FormatInt(lidBase+int64(person), 10), types.HiddenUserServer)
}

func personAt(jid types.JID) (person int, ok bool) {
	base := uint64(firstPhone)
	if jid.Server == types.HiddenUserServer {
		base = lidBase
	}
	n := jid.UserInt() - base
	return int(n), n < people || n == Self
}

func onDevice(jid types.JID, device uint16) types.JID {
	jid.Device = device
	return jid
}

// root signs every server's certificate. From its first use, whatsmeow in this process trusts no other.
var root = sync.OnceValue(func() *keys.KeyPair {
	key := keys.NewKeyPair()
	whatsmeow.WACertPubKey = *key.Pub
	return key
})

// A Server holds one account, which has one linked device. Its methods are safe for concurrent use.
type Server struct {
	t     testing.TB
	http  *httptest.Server
	noise responder

	mu       sync.Mutex
	clients  map[*client]bool
	active   *client      // logged in and ready for messages
	refusal  *binary.Node // the answer to logins
	revision uint32       // of WhatsApp Web; an older client is refused
	frozen   time.Time
	skew     time.Duration
	serial   int
	device   *device
	pairing  *pairing
	phones   map[types.JID]*phone
	members  []int
	letters  map[string]Letter // by id, for a request to send one again
	queue    []binary.Node     // not yet acknowledged
	latest   *binary.Node
	posts    map[int][]Post
	posted   map[string]int // the chat of each id
	faults   []fault
	files    map[string][]byte // by path
	tokens   map[int][]byte    // that a message to a person must show
	counters Counters
}

// Counters say how often the gateway did things that leave no message.
type Counters struct {
	Downloads, Typing, Pings int
}

// New starts a server that ends with the test.
func New(t testing.TB) *Server {
	s := &Server{
		t: t, noise: newResponder(root()), clients: map[*client]bool{}, phones: map[types.JID]*phone{}, members: []int{0},
		letters: map[string]Letter{}, posts: map[int][]Post{}, posted: map[string]int{}, files: map[string][]byte{},
	}
	var serving sync.WaitGroup
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ws/chat", func(w http.ResponseWriter, r *http.Request) {
		serving.Add(1)
		defer serving.Done()
		s.serve(w, r)
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		s.locked(func() { fmt.Fprintf(w, `<script>{"client_revision":%d,"tier":""}</script>`, s.revision) })
	})
	mux.HandleFunc("GET /v/", s.download)
	mux.HandleFunc("POST /mms/", s.upload)
	s.http = httptest.NewServer(mux)
	t.Cleanup(func() {
		s.http.Close()
		s.mu.Lock()
		clients := s.clients
		s.clients = nil // turns away a handshake that is under way
		for c := range clients {
			c.cut()
		}
		s.mu.Unlock()
		serving.Wait()
	})
	return s
}

// Env points a binary that was built with the tag whatsapptest at this server.
func (s *Server) Env() []string {
	return []string{
		"WHATSAPPTEST_HOST=" + s.http.Listener.Addr().String(),
		"WHATSAPPTEST_ROOT_KEY=" + hex.EncodeToString(root().Pub[:]),
	}
}

// RoundTrip takes a request to this server, whatever its address.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "http", s.http.Listener.Addr().String()
	return s.http.Client().Transport.RoundTrip(r)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: []string{"web.whatsapp.com"}})
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	c, err := s.noise.accept(r.Context(), socket)
	if err != nil {
		return // a gateway may be killed at any step
	}
	defer s.locked(func() { s.leave(c) })
	s.locked(func() { s.greet(c) })
	for {
		node, err := c.receive()
		if err != nil {
			return
		}
		s.locked(func() { s.handle(c, node) })
	}
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Server) greet(c *client) {
	if s.clients == nil {
		c.cut()
		return
	}
	s.clients[c] = true
	switch {
	case s.refusal != nil:
		c.send(*s.refusal)
	case c.hello.GetUserAgent().GetAppVersion().GetTertiary() < s.revision:
		c.send(binary.Node{Tag: "failure", Attrs: binary.Attrs{"reason": 405}})
	case c.hello.GetDevicePairingData() != nil:
		s.offerPairing(c)
	case s.device == nil || s.device.noiseKey != c.noiseKey:
		c.send(binary.Node{Tag: "failure", Attrs: binary.Attrs{"reason": 401}})
	default:
		c.send(binary.Node{Tag: "success", Attrs: binary.Attrs{"t": s.now(), "lid": onDevice(LID(Self), Device)}})
	}
}

func (s *Server) handle(c *client, node *binary.Node) {
	if !s.clients[c] {
		return // read after its connection was cut
	}
	switch node.Tag {
	case "iq":
		s.query(c, node)
	case "message":
		s.post(c, node)
	case "receipt", "ack":
		s.acknowledged(node)
	case "chatstate":
		s.counters.Typing++
	}
}

// leave ends a connection. The clock moves on a second, since no real reconnection is quicker.
func (s *Server) leave(c *client) {
	c.cut()
	if s.clients[c] {
		delete(s.clients, c)
		s.skew += time.Second
	}
	if s.active == c {
		s.active = nil
	}
}

func (s *Server) now() int64 {
	if !s.frozen.IsZero() {
		return s.frozen.Unix()
	}
	return time.Now().Add(s.skew).Unix()
}

func (s *Server) nextID() string {
	s.serial++
	return "3A" + strconv.Itoa(1e8+s.serial)
}

// SetClock stops the server's clock at t.
func (s *Server) SetClock(t time.Time) { s.locked(func() { s.frozen = t }) }

// Connected reports whether the device is logged in and listening.
func (s *Server) Connected() (connected bool) {
	s.locked(func() { connected = s.active != nil })
	return connected
}

// Count gives the counters as they are now.
func (s *Server) Count() (c Counters) {
	s.locked(func() { c = s.counters })
	return c
}

// Drop cuts every connection.
func (s *Server) Drop() {
	s.locked(func() {
		for c := range s.clients {
			s.leave(c)
		}
	})
}

// RefuseLogins answers each connection with a failure of these attributes.
func (s *Server) RefuseLogins(attrs binary.Attrs) {
	s.locked(func() { s.refusal = &binary.Node{Tag: "failure", Attrs: attrs} })
}

// Release publishes a revision of WhatsApp Web, and retires all before it.
func (s *Server) Release(revision uint32) { s.locked(func() { s.revision = revision }) }

// Push sends a stanza to every connection, such as a stream:error.
func (s *Server) Push(node binary.Node) {
	s.locked(func() {
		for c := range s.clients {
			c.send(node)
		}
	})
}

func (s *Server) join(person int) {
	if person != Self && !slices.Contains(s.members, person) {
		s.members = append(s.members, person)
	}
}

// must ends the test run on a fault of the fake's own, which no gateway can cause.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
