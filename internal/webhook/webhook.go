// Package webhook turns signed HTTP requests into tasks, or into messages for a chat.
//
// A request is accepted only once its task, and the marks by which a repeat is known, are
// in one commit.
package webhook

import (
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hermesgw/hermes/internal/httpd"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// logPause is the least time between log lines about refusals, so that a flood cannot fill the log.
const logPause = time.Second

// Settings are what may change while the server runs.
type Settings struct {
	// Off hides every route.
	Off bool
	// Routes hide subscriptions of the same name.
	Routes map[string]Route
	// Host is the one that the server listens on.
	Host string
	// RateLimit is the events a minute, and MaxBacklog the unanswered ones, of each route.
	RateLimit, MaxBacklog int
	MaxBody               int
}

// A Server is an http.Handler and a task.Source.
type Server struct {
	DB       *store.DB
	Queue    task.Queue
	Settings func() Settings
	// Post is Queue.Post for a text that is not to be read as Markdown.
	Post func(tx *store.Tx, source, ref string, to platforms.Chat, text markup.Text)
	// Unsent counts the messages in the outbox, which is the backlog of a deliver_only route.
	Unsent func(*store.Tx) int
	Log    *slog.Logger

	logged atomic.Int64 // when a refusal last was, in Unix nanoseconds
}

// A receipt answers a request that is not refused.
type receipt struct {
	Status     string `json:"status"` // accepted, duplicate or ignored
	Reason     string `json:"reason,omitempty"`
	Route      string `json:"route"`
	Event      string `json:"event"`
	DeliveryID string `json:"delivery_id,omitempty"`
}

const (
	accepted  = "accepted"
	duplicate = "duplicate"
	ignored   = "ignored"
)

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/health" {
		httpd.JSON(w, http.StatusOK, map[string]string{"status": "ok", "platform": task.Webhook})
		return
	}
	got, refusal := s.receive(w, r)
	switch {
	case refusal != nil:
		s.refuse(w, got.Route, refusal)
	case got.Status == accepted:
		httpd.JSON(w, http.StatusAccepted, got)
	default:
		httpd.JSON(w, http.StatusOK, got)
	}
}

func (s *Server) refuse(w http.ResponseWriter, route string, refusal *httpd.Refusal) {
	switch refusal.Status {
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "60")
	}
	if route != "" {
		s.warn("a webhook was refused", "route", route, "status", refusal.Status, "reason", refusal.Reason)
	}
	httpd.JSON(w, refusal.Status, map[string]string{"error": refusal.Reason})
}

func (s *Server) warn(message string, details ...any) {
	now, last := time.Now().UnixNano(), s.logged.Load()
	if now-last >= int64(logPause) && s.logged.CompareAndSwap(last, now) {
		s.Log.Warn(message, details...)
	}
}

// fault keeps the cause of a refusal for the operator.
func (s *Server) fault(route string, err error) *httpd.Refusal {
	s.warn("a webhook route cannot take events", "route", route, "error", err)
	return httpd.Refuse(http.StatusServiceUnavailable, "the route cannot take events now; the gateway's log says why")
}

func (s *Server) receive(w http.ResponseWriter, r *http.Request) (receipt, *httpd.Refusal) {
	settings := s.Settings()
	name, isHook := strings.CutPrefix(strings.TrimSuffix(r.URL.Path, "/"), "/webhooks/")
	route, found, err := settings.Find(s.DB, name)
	if err == nil && (!isHook || !found || settings.Off) {
		return receipt{}, httpd.Refuse(http.StatusNotFound, "no such route; `hermes webhook list` gives the addresses")
	}
	got := receipt{Route: route.Name}
	if err == nil {
		err = route.Check(settings.Host)
	}
	if err != nil {
		return got, s.fault(route.Name, err)
	}
	if r.Method != http.MethodPost {
		return got, httpd.Refuse(http.StatusMethodNotAllowed, "send a POST")
	}
	body, refusal := httpd.Body(w, r, settings.MaxBody)
	if refusal != nil {
		return got, refusal
	}
	proof, err := authenticate(r, route.Secret, body)
	if err != nil {
		return got, httpd.Refuse(http.StatusUnauthorized, "%v", err)
	}
	e, err := parseEvent(r.Header, body)
	if err != nil {
		return got, httpd.Refuse(http.StatusBadRequest, "%v", err)
	}
	return s.take(newDelivery(route, e, proof), settings)
}
