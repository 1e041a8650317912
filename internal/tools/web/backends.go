package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// The values of Search.Backend.
const (
	SearXNG   = "searxng"
	Tavily    = "tavily"
	Brave     = "brave"
	Exa       = "exa"
	Parallel  = "parallel"
	Firecrawl = "firecrawl"
)

const maxSearchAnswer = 4 << 20

// Search is the operator's search service. The network policy does not apply to it.
type Search struct {
	Backend string
	// URL is the service's base, without the API's path. Only SearXNG needs one.
	URL    string
	APIKey string
}

// A hit is one result. Each service fills one of the fields after URL.
type hit struct {
	Title       string   `json:"title"`
	URL         string   `json:"url"`
	Content     string   `json:"content"`     // SearXNG and Tavily
	Description string   `json:"description"` // Brave and Firecrawl
	Highlights  []string `json:"highlights"`  // Exa
	Excerpts    []string `json:"excerpts"`    // Parallel
}

func (h hit) excerpt() string {
	return cmp.Or(h.Content, h.Description, strings.Join(slices.Concat(h.Highlights, h.Excerpts), " … "))
}

// An answer has the fields of every service.
type answer struct {
	Results []hit `json:"results"`
	Web     struct {
		Results []hit `json:"results"`
	} `json:"web"` // Brave
	Data struct {
		Web []hit `json:"web"`
	} `json:"data"` // Firecrawl
	Success      *bool             `json:"success"`              // Firecrawl
	Unresponsive []json.RawMessage `json:"unresponsive_engines"` // SearXNG
}

func (s Search) ask(ctx context.Context, query string, count int) ([]hit, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := s.request(ctx, query, count)
	if err != nil {
		return nil, err
	}
	// A redirect would take the key elsewhere, and a query such as "!!g x" makes SearXNG send one.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, Cause(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s; %s", s.Backend, status(response), s.advice(response.StatusCode))
	}
	var a answer
	if err := json.NewDecoder(io.LimitReader(response.Body, maxSearchAnswer)).Decode(&a); err != nil {
		return nil, fmt.Errorf("%s did not send a list of results (%w); the owner should check its URL", s.Backend, Cause(err))
	}
	if len(a.Results) == 0 && len(a.Unresponsive) > 0 {
		return nil, fmt.Errorf("nothing was found, and %d of SearXNG's engines did not answer; try again later", len(a.Unresponsive))
	}
	if a.Success != nil && !*a.Success {
		return nil, fmt.Errorf("%s reported a failure; try again later", s.Backend)
	}
	for _, r := range a.Web.Results {
		a.Results = append(a.Results, hit{Title: html.UnescapeString(r.Title), URL: r.URL, Content: html.UnescapeString(r.Description)})
	}
	return append(a.Results, a.Data.Web...), nil
}

func (s Search) request(ctx context.Context, query string, count int) (*http.Request, error) {
	base := strings.TrimRight(s.URL, "/")
	quoted, _ := json.Marshal(query) // a string always encodes
	var address, body, keyHeader string
	switch s.Backend {
	case SearXNG:
		address = strings.TrimSuffix(base, "/search") + "/search?" + url.Values{"q": {query}, "format": {"json"}}.Encode()
	case Tavily:
		address = cmp.Or(base, "https://api.tavily.com") + "/search"
		body = fmt.Sprintf(`{"query":%s,"max_results":%d}`, quoted, count)
	case Brave:
		values := url.Values{"q": {query}, "count": {strconv.Itoa(count)}, "text_decorations": {"false"}}
		address, keyHeader = cmp.Or(base, "https://api.search.brave.com")+"/res/v1/web/search?"+values.Encode(), "X-Subscription-Token"
	case Exa:
		address, keyHeader = cmp.Or(base, "https://api.exa.ai")+"/search", "X-Api-Key"
		body = fmt.Sprintf(`{"query":%s,"numResults":%d,"contents":{"highlights":true}}`, quoted, count)
	case Parallel:
		address, keyHeader = cmp.Or(base, "https://api.parallel.ai")+"/v1/search", "X-Api-Key"
		body = fmt.Sprintf(`{"objective":%s,"search_queries":[%[1]s],"advanced_settings":{"max_results":%d}}`, quoted, count)
	case Firecrawl:
		address = cmp.Or(base, "https://api.firecrawl.dev") + "/v2/search"
		body = fmt.Sprintf(`{"query":%s,"limit":%d}`, quoted, count)
	default:
		return nil, fmt.Errorf("there is no backend %.40q; the owner should correct web.backend", s.Backend)
	}
	method, header := http.MethodGet, http.Header{"Accept": {"application/json"}, "User-Agent": {userAgent}}
	if body != "" {
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
	}
	if keyHeader != "" {
		header.Set(keyHeader, s.APIKey)
	} else if s.APIKey != "" {
		header.Set("Authorization", "Bearer "+s.APIKey)
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil || request.URL.Host == "" {
		return nil, errors.New("the owner must set the service's URL, starting with http:// or https://")
	}
	request.Header = header
	return request, nil
}

func (s Search) advice(status int) string {
	switch {
	case status == http.StatusForbidden && s.Backend == SearXNG:
		return "the owner should add json to search.formats in its settings.yml"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "the owner should check the API key"
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		return "try a shorter query, or else the owner should check the API key"
	case status == http.StatusTooManyRequests, status == http.StatusPaymentRequired, status == 432, status == 433: // the last two are Tavily's
		return "its rate limit or the plan's quota is reached, so try again later"
	case status/100 == 3, status == http.StatusNotFound:
		return `take any "!!" out of the query, or else the owner should check the service's URL`
	}
	return "try again later"
}
