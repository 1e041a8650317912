package config

import (
	"slices"
	"strings"
)

// Web is a search service.
type Web struct {
	Backend     string // one of those in resolveSearch
	URL, APIKey string // URL is empty for a service's own
}

// A searchDraft is the settings for web search as the user wrote them.
type searchDraft struct {
	backend                                          string
	searxng, tavily, brave, exa, parallel, firecrawl Web
}

func (d *draft) searchTable() []*key {
	s := &d.search
	return []*key{
		{names: names("web.search_backend", "web.backend"), field: text(&s.backend), def: "auto"},
		{names: names("SEARXNG_URL"), field: address(&s.searxng.URL), rare: true},
		{names: names("TAVILY_API_KEY"), field: secret(&s.tavily.APIKey), rare: true},
		{names: names("TAVILY_BASE_URL"), field: address(&s.tavily.URL), rare: true},
		{names: names("BRAVE_SEARCH_API_KEY", "BRAVE_API_KEY"), field: secret(&s.brave.APIKey), rare: true},
		{names: names("EXA_API_KEY"), field: secret(&s.exa.APIKey), rare: true},
		{names: names("PARALLEL_API_KEY"), field: secret(&s.parallel.APIKey), rare: true},
		{names: names("FIRECRAWL_API_KEY"), field: secret(&s.firecrawl.APIKey), rare: true},
		{names: names("FIRECRAWL_API_URL"), field: address(&s.firecrawl.URL), rare: true},
	}
}

// resolveSearch never puts another service in place of one that the user chose,
// which may have been meant to keep queries private.
func (l *loader) resolveSearch() {
	s, choice := &l.search, l.byName["web.backend"]
	backend := strings.TrimSuffix(strings.ToLower(s.backend), "-free") // Hermes says brave-free
	if choice.malformed {
		return
	}
	for _, service := range []struct {
		name            string
		web             Web
		needs, optional []string // variables; one of needs is enough
	}{
		{"searxng", s.searxng, names("SEARXNG_URL"), nil},
		{"tavily", s.tavily, names("TAVILY_API_KEY"), names("TAVILY_BASE_URL")},
		{"brave", s.brave, names("BRAVE_SEARCH_API_KEY"), nil},
		{"exa", s.exa, names("EXA_API_KEY"), nil},
		{"parallel", s.parallel, names("PARALLEL_API_KEY"), nil},
		{"firecrawl", s.firecrawl, names("FIRECRAWL_API_KEY", "FIRECRAWL_API_URL"), nil},
	} {
		isSet := slices.ContainsFunc(service.needs, func(name string) bool { return l.byName[name].source != "" })
		switch {
		case backend != service.name && (backend != "auto" || !isSet):
			continue
		case !isSet:
			l.warnAbout(choice, "needs "+service.needs[0]+", so web search is off; put it in "+l.dotenvName)
		case l.firstMalformed(slices.Concat(service.needs, service.optional)...) == nil:
			l.Web = service.web
			l.Web.Backend = service.name
		}
		return
	}
	if backend != "auto" {
		l.warnAbout(choice, "names a service that is not supported, so web search is off; set it to searxng, tavily, brave, exa, parallel or firecrawl")
	}
}
