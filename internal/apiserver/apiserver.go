// Package apiserver offers the agent through OpenAI's Chat Completions and Responses APIs.
// Whoever has the key acts as an owner.
package apiserver

import (
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hermesgw/hermes/internal/httpd"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
)

const maxBody = 20 << 20

// Settings are what may change while the server runs.
type Settings struct {
	// Key admits a client. While it is empty, nobody is admitted.
	Key     string
	Model   string   // the name that the agent goes by
	Origins []string // of the web pages that may call; "*" is any
	MaxRuns int      // turns at once; 0 is no limit
}

// Options are a Server's surroundings.
type Options struct {
	DB       *store.DB
	Queue    task.Queue
	Settings func() Settings
	// Redact masks secrets in what is stored.
	Redact func(string) string
	Log    *slog.Logger
}

// A Server is an http.Handler and a task.Source.
type Server struct {
	Options
	routes  *http.ServeMux
	started time.Time

	admitting sync.Mutex // makes one step of looking for a run and adding it
	mu        sync.Mutex
	runs      map[string]*run // those under way, by lane
}

// New makes a Server.
func New(o Options) *Server {
	s := &Server{Options: o, routes: http.NewServeMux(), started: time.Now(), runs: map[string]*run{}}
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) *problem{
		"POST /v1/chat/completions": s.chat,
		"POST /v1/responses":        s.respond,
		"GET /v1/responses/{id}":    s.getResponse,
		"DELETE /v1/responses/{id}": s.deleteResponse,
		"GET /v1/models":            s.models,
		"GET /v1/models/{id...}":    s.model,
		"GET /v1/capabilities":      s.capabilities,
		"/":                         notFound,
	} {
		s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if p := handle(w, r); p != nil {
				p.write(w)
			}
		})
	}
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	settings := s.Settings()
	scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch {
	case !allowOrigin(w, r, settings.Origins):
		refuse(http.StatusForbidden, "origin_not_allowed", "web pages of this origin may not call; add it to API_SERVER_CORS_ORIGINS").write(w)
	case r.Method == http.MethodOptions:
		w.WriteHeader(http.StatusNoContent)
	case r.URL.Path == "/health" || r.URL.Path == "/v1/health":
		httpd.JSON(w, http.StatusOK, object{"status": "ok", "platform": "hermes-agent"})
	case settings.Key == "" || !strings.EqualFold(scheme, "Bearer") || !httpd.SameSecret(strings.TrimSpace(key), settings.Key):
		w.Header().Set("WWW-Authenticate", "Bearer")
		refuse(http.StatusUnauthorized, "invalid_api_key", "the key is missing or wrong; send the gateway's API_SERVER_KEY as Authorization: Bearer KEY").write(w)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

// allowOrigin admits what does not come from a web page, and the pages of the listed origins.
func allowOrigin(w http.ResponseWriter, r *http.Request, allowed []string) bool {
	origin, h := r.Header.Get("Origin"), w.Header()
	h.Set("Vary", "Origin")
	if origin == "" {
		return true
	}
	if !slices.ContainsFunc(allowed, func(a string) bool { return a == "*" || strings.EqualFold(strings.TrimSuffix(a, "/"), origin) }) {
		return false
	}
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Access-Control-Expose-Headers", "Retry-After, X-Should-Retry")
	if r.Method == http.MethodOptions {
		h.Set("Access-Control-Allow-Methods", "GET, POST, DELETE, OPTIONS")
		h.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers")) // OpenAI's clients add many of their own
		h.Set("Access-Control-Max-Age", "600")
	}
	return true
}

// An object is JSON that is only ever written.
type object map[string]any

func notFound(http.ResponseWriter, *http.Request) *problem {
	return refuse(http.StatusNotFound, "unknown_url", "nothing answers this method and path; the base URL ends in /v1, "+
		"and has POST /chat/completions, POST /responses and GET /models")
}
