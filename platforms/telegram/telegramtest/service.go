package telegramtest

import (
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/hermesgw/hermes/platforms/platformtest"
)

// GroupChat is the id of a service's group.
const GroupChat = -1001000000001

// User is the id of a service's person, and of their private chat. For platformtest.Group it is GroupChat.
func User(person int) int64 {
	if person == platformtest.Group {
		return GroupChat
	}
	return 1000 + int64(person)
}

// NewService starts a server for the shared suite.
func NewService(t testing.TB) platformtest.Service { return New(t).Service() }

// Service is the shared suite's view of s. Both can be used together.
func (s *Server) Service() platformtest.Service { return service{s} }

type service struct{ *Server }

func (service) Name() string { return "telegram" }

func (s service) Connect(string) []string {
	return []string{"TELEGRAM_BOT_TOKEN=" + s.Token, "TELEGRAM_API_URL=" + s.URL, "TELEGRAM_SEND_RATE=0"}
}

func (s service) Connected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue.open > 0
}

func (service) UserID(person int) string { return strconv.FormatInt(User(person), 10) }

func (s service) Say(person int, text string) { s.Server.Say(User(person), text) }

func (s service) SayInGroup(person int, text string, mention bool) {
	var fields object
	if mention {
		text = "@" + Username + " " + text
		fields = object{"entities": []object{{"type": "mention", "offset": 0, "length": 1 + len(Username)}}}
	}
	s.say(Message{Chat: GroupChat, Text: text}, User(person), fields)
}

func (s service) Reply(person int, to platformtest.Shown, text string) {
	s.Server.Reply(User(person), s.find(to), text)
}

func (s service) SendFile(person int, file File, caption string) {
	s.Server.SendFile(User(person), file, caption)
}

// Press can tap a button that an edit has since removed, as on a screen that lags.
func (s service) Press(person int, on platformtest.Shown, label string) {
	m := s.find(on)
	for _, b := range slices.Concat(m.Buttons, m.removed) {
		if b.Label == label {
			s.PressData(User(person), m, b.Data)
			return
		}
	}
	s.t.Errorf("no button %q among %v", label, m.Buttons)
}

func (s service) find(shown platformtest.Shown) Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, _ := strconv.ParseInt(shown.ID, 10, 64)
	i := slices.IndexFunc(s.messages, func(m Message) bool { return m.ID == id })
	if i < 0 {
		s.t.Errorf("the bot has no message %q", shown.ID)
		return Message{}
	}
	return s.messages[i]
}

func (s service) Redeliver() {
	s.mu.Lock()
	latest := s.queue.latest
	s.mu.Unlock()
	if latest > 0 {
		s.Server.Redeliver(latest)
	}
}

func (s service) Shown(person int) []platformtest.Shown {
	var all []platformtest.Shown
	for _, m := range s.Messages(User(person)) {
		shown := platformtest.Shown{ID: strconv.FormatInt(m.ID, 10), Time: m.Time, Text: m.Text, File: m.File, Edits: m.Edits, Connection: m.connection}
		for _, b := range m.Buttons {
			shown.Buttons = append(shown.Buttons, b.Label)
		}
		all = append(all, shown)
	}
	return all
}

func (s service) Notes(person int) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.notes[User(person)])
}

func (s service) Pings() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pings
}

func (s service) Downloads() int { return len(s.Requests("getFile")) }

func (s service) Drop() { s.http.CloseClientConnections() }

func (s service) Throttle(d time.Duration) {
	s.failNextPost(Fault{Code: http.StatusTooManyRequests, RetryAfter: int((d + time.Second - 1) / time.Second)})
}

func (s service) CutNextSend() { s.failNextPost(Fault{Cut: true}) }

func (s service) failNextPost(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, f)
}
