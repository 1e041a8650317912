package web

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/netguard/netguardtest"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/tools"
)

const (
	secret = "top_secret/value_1"
	png    = "\x89PNG\r\n\x1a\n and pixels"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still override it
	os.Exit(m.Run())
}

func options(t testing.TB, handler http.HandlerFunc) (Options, *netguardtest.Network) {
	n := netguardtest.New(t, handler)
	return Options{Guard: n.Guard, Redactor: redact.New(func() []string { return []string{secret} })}, n
}

// use calls a tool as the agent would.
func use(t testing.TB, o Options, role authz.Role, name, arguments string) tools.Result {
	t.Helper()
	for _, tool := range Tools(o) {
		if d := tool.Describe(); d.Name == name && json.Valid(d.Parameters) {
			plan, err := tool.Plan(tools.Caller{Role: role}, arguments)
			if err != nil {
				return tools.Result{Error: err.Error()}
			}
			return plan.Run(t.Context(), false)
		}
	}
	return tools.Result{Error: "not offered"}
}

// expect checks that text holds each string, or lacks it if it starts with "!".
func expect(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if part, lacks := strings.CutPrefix(want, "!"); strings.Contains(text, part) == lacks {
			t.Errorf("want %q in:\n%.1500s", want, text)
		}
	}
}

func TestOnlyConfiguredToolsAreOffered(t *testing.T) {
	if all := Tools(Options{}); len(all) != 1 || all[0].Describe().Name != "web_extract" {
		t.Errorf("got %v", all)
	}
}

func TestSearch(t *testing.T) {
	const results = `[{"title":"Bad","url":"https://a.blocked.test/"},{"title":"Local","url":"http://localhost/"},
		{"title":"One","url":"https://site.test/1","%[1]s":%[2]s},
		{"title":"Two","url":"https://site.test/2","%[1]s":null},{"title":"Three","url":"https://site.test/3"}]`
	text := func(field string) string { return fmt.Sprintf(results, field, `"first\n`+secret+` … more"`) }
	pieces := func(field string) string { return fmt.Sprintf(results, field, `["first\n`+secret+`","more"]`) }
	for backend, tt := range map[string]struct{ key, request, answer string }{
		SearXNG:   {"", "GET /search?format=json&q=a+%26+b   ", `{"results":` + text("content") + `,"unresponsive_engines":[["x","timeout"]]}`},
		Tavily:    {"k", `POST /search Bearer k  {"query":"a \u0026 b","max_results":4}`, `{"results":` + text("content") + `}`},
		Brave:     {"k", "GET /res/v1/web/search?count=4&q=a+%26+b&text_decorations=false  k ", `{"web":{"results":` + text("description") + `}}`},
		Exa:       {"k", `POST /search  key:k {"query":"a \u0026 b","numResults":4,"contents":{"highlights":true}}`, `{"requestId":"1","results":` + pieces("highlights") + `}`},
		Parallel:  {"k", `POST /v1/search  key:k {"objective":"a \u0026 b","search_queries":["a \u0026 b"],"advanced_settings":{"max_results":4}}`, `{"search_id":"1","results":` + pieces("excerpts") + `}`},
		Firecrawl: {"k", `POST /v2/search Bearer k  {"query":"a \u0026 b","limit":4}`, `{"success":true,"data":{"web":` + text("description") + `}}`},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			key := r.Header.Get("X-Subscription-Token")
			if k := r.Header.Get("X-Api-Key"); k != "" {
				key += "key:" + k
			}
			got := fmt.Sprint(r.Method, " ", r.URL, " ", r.Header.Get("Authorization"), " ", key, " ", string(body))
			if got != tt.request || (len(body) > 0) != (r.Header.Get("Content-Type") == "application/json") {
				t.Errorf("%s got %q", backend, got)
			}
			fmt.Fprint(w, tt.answer)
		}))
		defer server.Close()
		o, _ := options(t, nil)
		o.Search = Search{Backend: backend, URL: server.URL + "/", APIKey: tt.key} // on loopback, with no opt-out
		r := use(t, o, authz.Guest, "web_search", `{"query":"a & b","limit":"2"}`)
		expect(t, r.Output+r.Error, "[Untrusted", "1. One\nhttps://site.test/1\nfirst [REDACTED] … more", "2. Two", "!Three", "!Bad", "!Local")
		expect(t, r.Note, ": 2.")
	}
}

func TestSearchFailures(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch query := r.FormValue("q"); query {
		case "forbidden":
			w.WriteHeader(http.StatusForbidden)
		case "limited":
			w.WriteHeader(http.StatusTooManyRequests)
		case "bang":
			http.Redirect(w, r, "/search?q=elsewhere", http.StatusFound)
		case "engines":
			fmt.Fprint(w, `{"results":[],"unresponsive_engines":[["x","timeout"]]}`)
		case "failed":
			fmt.Fprint(w, `{"success":false,"error":"x"}`)
		case "html":
			fmt.Fprint(w, "<html>")
		default:
			t.Errorf("the service was asked for %q", query)
		}
	}))
	defer server.Close()
	o, _ := options(t, nil)
	o.Search = Search{Backend: SearXNG, URL: server.URL}
	for query, want := range map[string]string{
		"forbidden": "search.formats", "limited": "rate limit", "bang": "302", "engines": "did not answer", "html": "check its URL", "failed": "reported a failure",
		"": "1 to 400", strings.Repeat("a", 401): "1 to 400", "what is " + secret: "secrets",
	} {
		expect(t, use(t, o, authz.Guest, "web_search", fmt.Sprintf(`{"query":%q}`, query)).Error, want)
	}
	for want, s := range map[string]Search{"must set the service's URL": {Backend: SearXNG}, "no backend": {Backend: "other"}} {
		o.Search = s
		expect(t, use(t, o, authz.Guest, "web_search", `{"query":"x"}`).Error, want)
	}
}

// seer describes the request that it gets.
type seer struct{ err error }

func (s seer) Complete(_ context.Context, r llm.Request) (llm.Reply, error) {
	m := r.Messages[0]
	return llm.Reply{Message: llm.Message{Text: fmt.Sprint(m.Text, " ", m.Images[0].MIME, " ", string(m.Images[0].Data) == png)}}, s.err
}

// disk is a file system that can only open.
type disk struct{ view }

type view struct {
	sandbox.Files
	content fstest.MapFS
}

func (d disk) Files(sandbox.Session) (sandbox.Files, error) { return d.view, nil }
func (v view) Open(path string) (fs.File, error)            { return v.content.Open(path) }

func TestVision(t *testing.T) {
	huge := png + strings.Repeat("x", maxImage)
	o, _ := options(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "image/jpeg")
		fmt.Fprint(w, map[string]string{"/a": png, "/huge": huge, "/text": "words"}[r.URL.Path])
	})
	o.Model = seer{}
	o.Files = disk{view{content: fstest.MapFS{"a.png": {Data: []byte(png)}, "huge.png": {Data: []byte(huge)}}}}
	look := func(role authz.Role, image string) string {
		r := use(t, o, role, "vision_analyze", fmt.Sprintf(`{"image_url":%q,"question":"What?"}`, image))
		return r.Output + r.Error
	}
	expect(t, look(authz.Guest, "http://site.test/a"), "[Untrusted", "What? image/png true")
	expect(t, look(authz.Member, "a.png"), "What? image/png true")
	expect(t, look(authz.Guest, "a.png"), "files cannot be read")
	expect(t, look(authz.Guest, "file://a.png"), "files cannot be read")
	for image, want := range map[string]string{
		"http://site.test/huge": "over 10 MiB", "huge.png": "over 10 MiB", "http://site.test/text": "text/plain", "b.png": "does not exist",
		"http://intranet.test/a": "allow_private_urls", "ftp://site.test/a": "only http", "http://site.test/a?" + secret: "secrets", "": "required",
	} {
		expect(t, look(authz.Member, image), want)
	}
	o.Model = seer{llm.ErrNoVision}
	expect(t, look(authz.Member, "a.png"), "choose one that does")
}
