package wire

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/redact"
)

// A Route is one operation of an API.
type Route struct {
	Path   func(base string) string // the path to call, given that of the base URL
	Header http.Header              // the content is JSON unless this says otherwise
}

// A server is a route at an endpoint.
type server struct {
	http     http.Client
	url      string
	header   http.Header
	origin   string // the model and its host; names the server in errors and opaque fields
	redactor *redact.Redactor
}

func newServer(e llm.Endpoint, r Route) (*server, error) {
	u, err := url.Parse(strings.TrimSpace(e.BaseURL))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, &llm.Error{Text: "the model's base URL is not valid; it should look like https://host/v1"}
	}
	if e.Model == "" {
		return nil, &llm.Error{Text: "no model is named for " + u.Host + "; set one in the model settings"}
	}
	u.Path, u.RawPath = r.Path(strings.TrimRight(u.Path, "/")), ""

	password, _ := u.User.Password()
	secrets := []string{e.APIKey, u.User.Username(), password}
	for _, values := range u.Query() {
		secrets = append(secrets, values...)
	}
	r.Header.Set("Content-Type", cmp.Or(r.Header.Get("Content-Type"), "application/json"))
	r.Header.Set("User-Agent", "hermes-gateway")
	for name, value := range e.Headers {
		r.Header.Set(name, value)
		secrets = append(secrets, value)
	}
	s := &server{
		http:     *cmp.Or(e.Client, llm.NewClient()),
		url:      u.String(),
		header:   r.Header,
		origin:   e.Model + " at " + u.Host,
		redactor: redact.New(func() []string { return secrets }),
	}
	s.http.CheckRedirect = stayOnHost
	return s, nil
}

// stayOnHost keeps the key and the conversation from going anywhere but where they were sent.
func stayOnHost(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > 3 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// post sends body, and has read take in a successful response.
func (s *server) post(ctx context.Context, body net.Buffers, read func(context.Context, *watch) *Failure) *Failure {
	ctx, watch := newWatch(ctx)
	defer watch.stop()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, nil)
	if err != nil {
		return connectionFailure(err)
	}
	req.Header = s.header.Clone()
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(new(slices.Clone(body))), nil }
	req.Body, _ = req.GetBody()
	for _, piece := range body {
		req.ContentLength += int64(len(piece))
	}
	resp, err := s.http.Do(req)
	if err != nil {
		if errors.Is(context.Cause(ctx), errStalled) {
			return stalled()
		}
		return connectionFailure(err)
	}
	defer resp.Body.Close()
	watch.body = resp.Body
	if resp.StatusCode/100 != 2 {
		return statusFailure(resp, watch.errorBody())
	}
	return read(ctx, watch)
}

func (s *server) explain(ctx context.Context, f *Failure) error {
	return cmp.Or[error](ctx.Err(), f.explain(s.origin, s.redactor))
}

// Post makes one call that is not streamed, and gives its reply to parse.
func Post(ctx context.Context, e llm.Endpoint, r Route, body []byte, parse func(reply []byte) *Failure) error {
	s, err := newServer(e, r)
	if err != nil {
		return err
	}
	if e.Client == nil {
		defer s.http.CloseIdleConnections()
	}
	if f := s.post(ctx, net.Buffers{body}, func(ctx context.Context, w *watch) *Failure { return decodeBody(ctx, w, parse) }); f != nil {
		return s.explain(ctx, f)
	}
	return nil
}
