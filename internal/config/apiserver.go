package config

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// A key is weak if it is shorter than minKey, or has fewer kinds of character than minKeyVariety.
const (
	minKey        = 16
	minKeyVariety = 6
)

// APIServer configures the OpenAI-compatible server.
type APIServer struct {
	Listener
	// Key is empty if it is missing or weak. Then Problem says so, if the server is wanted.
	Key, Problem string
	Model        string
	Origins      []string
	MaxRuns      int // 0 is no limit
}

func (d *draft) apiServerTable() []*key {
	a := &d.APIServer
	on := func(leaf string, variables ...string) []string {
		return append(onPlatform("api_server", leaf, variables...), "gateway.api_server."+leaf)
	}
	return append(a.table(on, "127.0.0.1", "8642"),
		&key{names: on("key", "KEY"), field: secret(&a.Key), rare: true},
		&key{names: on("model_name", "MODEL_NAME"), field: text(&a.Model), rare: true},
		&key{names: on("cors_origins", "CORS_ORIGINS"), field: list(&a.Origins), rare: true},
		&key{names: on("max_concurrent_runs"), field: scalar(&a.MaxRuns, parseLimit, strconv.Itoa), def: "10", rare: true},
	)
}

func parseLimit(s string) (int, error) {
	n, err := strconv.ParseUint(s, 10, 31)
	if err != nil {
		return 0, errors.New("must be a whole number, or 0 for no limit")
	}
	return int(n), nil
}

func (l *loader) resolveAPIServer() {
	a := &l.APIServer
	a.Model = cmp.Or(a.Model, ProfileName(l.home), "hermes-agent")
	if isWeakKey(a.Key) {
		fault := "is too easy to guess"
		if a.Key == "" {
			fault = "is not set"
		}
		if a.Key = ""; a.Enabled {
			a.Problem = "the API server is off, because API_SERVER_KEY " + fault + ". Whoever has the key can run commands, " +
				"so it needs 16 or more random characters; make one with: openssl rand -hex 32"
			l.warnf("%s", a.Problem)
		}
	}
	a.Enabled = a.Enabled && a.Key != "" && l.canStart("the API server", "API_SERVER_HOST", "API_SERVER_PORT")
}

// isWeakKey also knows the keys that guides give as examples.
func isWeakKey(key string) bool {
	bare := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(key))
	isExample := slices.ContainsFunc([]string{"changeme", "yoursecret", "yourapikey", "yourkey", "placeholder"}, func(s string) bool {
		return strings.Contains(bare, s)
	})
	return isExample || len(key) < minKey || len(slices.Compact(slices.Sorted(slices.Values([]byte(key))))) < minKeyVariety
}
