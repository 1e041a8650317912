package discord

import (
	"strconv"
	"strings"
	"time"
)

// route names the rate limit that r falls under: Discord counts by channel, server or webhook.
func (r request) route() string {
	path, _, _ := strings.Cut(r.path, "?")
	parts := strings.Split(path, "/")
	if len(parts) > 5 && parts[5] == "reactions" { // adding and removing share a limit
		return "reactions/" + parts[2]
	}
	return r.method + strings.Join(parts[:min(len(parts), 4)], "/")
}

const allRoutes = ""

// holds are the times at which spent rate limits end, by route.
type holds struct{ until memo[time.Time] }

func (h *holds) set(route string, d time.Duration) { h.until.put(route, time.Now().Add(d)) }

func (h *holds) wait(route string) time.Duration {
	own, _ := h.until.get(route)
	all, _ := h.until.get(allRoutes)
	return max(time.Until(own), time.Until(all), 0)
}

func seconds(s string) time.Duration {
	const day = 24 * 60 * 60
	if n, _ := strconv.ParseFloat(s, 64); n > 0 {
		return time.Duration(min(n, day) * float64(time.Second))
	}
	return 0
}
