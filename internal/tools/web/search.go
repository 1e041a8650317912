package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/tools"
)

const (
	maxQuery       = 400 // characters, which is Brave's limit
	defaultResults = 5
	maxResults     = 20
)

type search struct {
	Gate
	service Search
}

func (search) Describe() llm.Tool {
	return llm.Tool{
		Name:        "web_search",
		Description: "Search the web. It gives titles, URLs and excerpts; read a result with web_extract.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"query":{"type":"string"},` +
			`"limit":{"type":"integer","description":"How many results, up to 20. Default: 5."}` +
			`},"required":["query"]}`),
	}
}

func (s search) Plan(_ tools.Caller, arguments string) (tools.Plan, error) {
	var args struct {
		Query string       `json:"query"`
		Limit tools.Number `json:"limit"`
	}
	if err := tools.Decode(arguments, &args); err != nil {
		return tools.Plan{}, err
	}
	query := strings.TrimSpace(args.Query)
	if query == "" || utf8.RuneCountInString(query) > maxQuery {
		return tools.Plan{}, fmt.Errorf(`the argument "query" takes 1 to %d characters`, maxQuery)
	}
	if err := s.CheckText(query); err != nil {
		return tools.Plan{}, err
	}
	limit := min(int(args.Limit), maxResults)
	if limit <= 0 {
		limit = defaultResults
	}
	return tools.Plan{
		Subject: s.Clip(query, 200),
		Run:     func(ctx context.Context, _ bool) tools.Result { return s.run(ctx, query, limit) },
	}, nil
}

func (s search) run(ctx context.Context, query string, limit int) tools.Result {
	// Some more are asked for, to take the place of those that are dropped.
	hits, err := s.service.ask(ctx, query, min(2*limit, maxResults))
	if err != nil {
		return s.Failure(errors.New("the search failed: " + err.Error()))
	}
	var entries []string
	dropped := 0
	for _, h := range hits {
		if len(entries) == limit {
			break
		}
		if u, err := url.Parse(h.URL); err != nil || len(h.URL) > maxLink || s.Guard.CheckURL(u) != nil {
			dropped++
			continue
		}
		entries = append(entries, fmt.Sprintf("%d. %s\n%s\n%s",
			len(entries)+1, s.Clip(prose.OneLine(h.Title), 300), h.URL, s.Clip(prose.OneLine(h.excerpt()), 1500)))
	}
	result := tools.Result{Output: "No results."}
	if len(entries) > 0 {
		result.Output = s.Fence("a web search", strings.Join(entries, "\n\n"), tools.MaxOutput)
	}
	if dropped > 0 {
		result.Note = fmt.Sprintf("Results left out because the network policy refuses their sites: %d.", dropped)
	}
	return result
}
