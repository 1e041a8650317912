// Package telegramtest is a fake Bot API server. A test plays the people in the chats,
// reads what the bot shows them, and makes calls fail.
package telegramtest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Username is the bot's.
const Username = "hermes_test_bot"

const botID = 4242

// A Server serves one bot. Its methods are safe for concurrent use, but those that can
// fail the test belong on the test's goroutine.
type Server struct {
	URL   string
	Token string

	t       testing.TB
	http    *httptest.Server
	closing chan struct{}
	pushers sync.WaitGroup

	mu        sync.Mutex
	changed   chan struct{} // closed and replaced at every change
	hook      func(Request) Fault
	requests  []Request
	messages  []Message
	answers   map[string]string // by press
	messageID int64
	queue     queue
	faults    []Fault          // for the next messages that the bot posts
	pressers  map[string]int64 // by press
	notes     map[int64][]string
	pings     int
	files     []File // people's; an id is an index
	webhook   webhook
	deleted   []int64            // people's messages
	reactions map[int64][]string // by message
}

// A Request is one call of the API.
type Request struct {
	Method string
	Params url.Values
	Time   time.Time

	document   *File
	connection int
}

// connectionKey gives the number of a request's connection.
type connectionKey struct{}

// Chat is the chat that the request names, or 0.
func (r Request) Chat() int64 { return r.number("chat_id") }

func (r Request) number(name string) int64 {
	n, _ := strconv.ParseInt(r.Params.Get(name), 10, 64)
	return n
}

// A Fault is what goes wrong with a call. The zero Fault lets it through.
type Fault struct {
	Code        int // refuse with this error_code
	Description string
	RetryAfter  int // seconds
	MigrateTo   int64

	Cut  bool // carry the call out, then close the connection without an answer
	Hang bool // never answer; the call is carried out only if Cut is set too
}

// New starts a server that stops when the test ends.
func New(t testing.TB) *Server {
	s := &Server{
		Token:    strconv.Itoa(botID) + ":not-a-real-token_0123456789abcdefghi",
		t:        t,
		closing:  make(chan struct{}),
		changed:  make(chan struct{}),
		answers:  map[string]string{},
		pressers: map[string]int64{},
		notes:    map[int64][]string{},

		reactions: map[int64][]string{},
	}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	accepted := 0
	s.http.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		accepted++
		return context.WithValue(ctx, connectionKey{}, accepted)
	}
	s.http.Start()
	s.URL = s.http.URL
	t.Cleanup(func() {
		close(s.closing)
		s.http.Close()
		s.pushers.Wait()
	})
	return s
}

// Intercept has hook decide the fate of every later call; nil removes it. The hook may
// block and may call the server's methods. Concurrent calls run it concurrently.
func (s *Server) Intercept(hook func(Request) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// Once is a hook that gives fault to the next call of method.
func Once(method string, fault Fault) func(Request) Fault {
	var once sync.Once
	return func(r Request) (f Fault) {
		if r.Method == method {
			once.Do(func() { f = fault })
		}
		return f
	}
}

// Requests are the calls of a method so far, refused ones included. "" means every method.
func (s *Server) Requests(method string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return method != "" && r.Method != method })
}

// Typing is the number of typing calls for a chat.
func (s *Server) Typing(chat int64) int {
	return len(slices.DeleteFunc(s.Requests("sendChatAction"), func(r Request) bool { return r.Chat() != chat }))
}

// object is a JSON object.
type object = map[string]any

func success(result any) object { return object{"ok": true, "result": result} }

func badRequest(description string) object {
	return Fault{Code: http.StatusBadRequest, Description: "Bad Request: " + description}.answer()
}

func (f Fault) answer() object {
	return object{
		"ok":          false,
		"error_code":  f.Code,
		"description": cmp.Or(f.Description, http.StatusText(f.Code)),
		"parameters":  object{"retry_after": f.RetryAfter, "migrate_to_chat_id": f.MigrateTo},
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if id, ok := strings.CutPrefix(r.URL.Path, "/file/bot"+s.Token+"/"+fileFolder); ok {
		s.serveFile(w, id)
		return
	}
	token, method, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/bot"), "/")
	// A call without fields has no form. One that was cut short is not carried out.
	if err := r.ParseMultipartForm(2 * maxUpload); err != nil && r.ContentLength > 0 && !errors.Is(err, http.ErrNotMultipart) {
		panic(http.ErrAbortHandler)
	}
	request := Request{Method: method, Params: r.Form, Time: time.Now(), document: uploaded(r)}
	request.connection, _ = r.Context().Value(connectionKey{}).(int)

	s.mu.Lock()
	s.requests = append(s.requests, request)
	hook := s.hook
	var fault Fault
	if len(s.faults) > 0 && (method == "sendMessage" || method == "sendDocument") {
		fault, s.faults, hook = s.faults[0], s.faults[1:], nil
	}
	s.notify()
	s.mu.Unlock()

	if token != s.Token {
		fault.Code = http.StatusUnauthorized
	} else if hook != nil {
		fault = hook(request)
	}
	answer := fault.answer()
	switch {
	case fault.Code != 0:
	case method == "getUpdates":
		answer = s.poll(r.Context(), request, fault.Hang && !fault.Cut)
	case fault.Cut || !fault.Hang:
		answer = s.call(request)
	}
	if fault.Hang {
		s.hang(r.Context())
	}
	if fault.Hang || fault.Cut {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	if code, failed := answer["error_code"].(int); failed {
		w.WriteHeader(code)
	}
	_ = json.NewEncoder(w).Encode(answer) // the client may have been killed
}

func (s *Server) call(r Request) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.notify()
	switch r.Method {
	case "getMe":
		return success(self())
	case "sendMessage", "sendDocument":
		return s.send(r)
	case "editMessageText":
		return s.edit(r)
	case "answerCallbackQuery":
		return s.answerPress(r)
	case "sendChatAction":
		return success(true)
	case "setMessageReaction":
		return s.react(r)
	case "getFile":
		return s.getFile(r)
	case "setMyCommands":
		return setCommands(r)
	case "setWebhook", "deleteWebhook":
		return s.setWebhook(r)
	case "getWebhookInfo":
		return s.webhookInfo()
	}
	return Fault{Code: http.StatusNotFound}.answer()
}

// notify wakes polls and waiters. The caller holds mu.
func (s *Server) notify() {
	close(s.changed)
	s.changed = make(chan struct{})
}
