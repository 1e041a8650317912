package main

import (
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/internal/webhook"
)

const (
	subscribeOp   = control.Op[webhook.Route, routeInfo]("webhook subscribe")
	unsubscribeOp = control.Op[string, none]("webhook remove")
	routesOp      = control.Op[none, []routeInfo]("webhook list")
	outcomesOp    = control.Op[string, []webhook.Outcome]("webhook log")
)

// A routeInfo is a route as the command line sees it.
type routeInfo struct {
	webhook.Route
	URL     string `json:"url"`
	Role    string `json:"role"`
	Source  string `json:"source"`
	Waiting int    `json:"waiting"`
}

func webhookSettings(s *config.Settings) webhook.Settings {
	w := s.Webhooks
	out := webhook.Settings{Routes: map[string]webhook.Route{}, Host: w.Host, RateLimit: w.RateLimit, MaxBacklog: w.MaxBacklog, MaxBody: w.MaxBody}
	for _, r := range w.Routes {
		filters, err := webhook.ParseFilters(r.Filters)
		route := webhook.Route{
			Name: r.Name, Description: r.Description, Secret: r.Secret, Events: r.Events, Filters: filters, Prompt: r.Prompt,
			Skills: r.Skills, Toolsets: r.Toolsets, Owner: r.Role == "owner", ReplayWindow: r.ReplayWindow, Problem: r.Problem,
			Deliver: r.Deliver, ChatID: r.ChatID, ThreadID: r.ThreadID, DeliverOnly: r.DeliverOnly,
		}
		if err != nil {
			route.Problem = err.Error()
		}
		out.Routes[r.Name] = route
	}
	return out
}

func routeWarnings(s *config.Settings) (lines []string) {
	settings := webhookSettings(s)
	for _, written := range s.Webhooks.Routes {
		r := settings.Routes[written.Name]
		warn := func(applies bool, text string) {
			if applies {
				lines = append(lines, "⚠ The webhook route "+r.Name+" "+text)
			}
		}
		if err := r.Check(settings.Host); err != nil {
			warn(r.Problem != config.RouteDisabled, "refuses every request: "+err.Error())
			continue
		}
		warn(r.Secret == webhook.NoAuth, "takes unsigned requests from this machine")
		warn(r.Owner, "runs as an owner, on text that others may have written")
		warn(r.Deliver == "github_comment", "cannot comment on GitHub; `hermes webhook log` shows its answers")
	}
	return lines
}

func (a *app) importSubscriptions(db *store.DB) {
	if err := webhook.Import(db, filepath.Join(a.home, "webhook_subscriptions.json")); err != nil {
		a.log.Warn(err.Error())
	}
}

func (d *daemon) newWebhooks() http.Handler {
	d.importSubscriptions(d.db)
	host := d.config.Current().Webhooks.Host
	server := &webhook.Server{
		DB: d.db, Queue: d.gateway.Tasks(), Post: d.gateway.PostText, Unsent: queue.Unsent, Log: d.log,
		Settings: derive(d.config, func(s *config.Settings) webhook.Settings {
			settings := webhookSettings(s)
			settings.Host, settings.Off = host, !s.Webhooks.Enabled // an edit does not move the port
			return settings
		}),
	}
	d.gateway.Serve(task.Webhook, server)
	return server
}

func (a admin) handleWebhooks(h control.Handlers) {
	subscribeOp.Handle(h, a.subscribe)
	unsubscribeOp.Handle(h, a.unsubscribe)
	routesOp.Handle(h, a.routes)
	outcomesOp.Handle(h, a.outcomes)
}

// webhooks gives the present settings, with Hermes Agent's subscriptions taken over.
func (a admin) webhooks() webhook.Settings {
	a.importSubscriptions(a.db)
	return webhookSettings(a.config.Current())
}

func (a admin) describeRoute(r webhook.Route, settings webhook.Settings) routeInfo {
	w := a.config.Current().Webhooks
	if ip := net.ParseIP(w.Host); w.Host == "" || ip.IsUnspecified() {
		w.Host = "localhost"
	}
	info := routeInfo{Route: r, Role: r.Role().String(), Source: "subscription", URL: "http://" + w.Address() + "/webhooks/" + r.Name}
	if _, ok := settings.Routes[r.Name]; ok {
		info.Source = "config.yaml"
	}
	if err := r.Check(settings.Host); err != nil {
		info.Problem = err.Error()
	} else if !w.Enabled {
		info.Problem = "webhooks are off; put WEBHOOK_ENABLED=true in " + filepath.Join(a.home, ".env") + " and restart the gateway"
	}
	return info
}

func (a admin) subscribe(r webhook.Route) (info routeInfo, err error) {
	switch platform, _, _ := strings.Cut(strings.ToLower(r.Deliver), ":"); {
	case platform == "github_comment":
		return info, fmt.Errorf("%s is not supported; deliver to a chat platform, or to log", platform)
	case r.Delivers() && platform != "all" && a.checkPlatform(platform) != nil:
		return info, fmt.Errorf("--deliver must be log, all or a platform such as telegram, not %q", platform)
	}
	library := a.skillFiles()
	for _, name := range r.Skills {
		if !library.Has(name) {
			return info, fmt.Errorf("there is no skill %.64q, so every event would fail; `hermes skills list` shows those there are", name)
		}
	}
	settings := a.webhooks()
	r, err = settings.Subscribe(a.db, r, a.auditRoute(r.Name, "subscribed"))
	return a.describeRoute(r, settings), err
}

func (a admin) unsubscribe(name string) (none, error) {
	return none{}, a.webhooks().Unsubscribe(a.db, name, a.auditRoute(name, "removed"))
}

func (a admin) auditRoute(name, outcome string) func(*store.Tx) {
	return func(tx *store.Tx) {
		a.trail.Add(tx, audit.Event{Kind: audit.Settings, Subject: "webhook " + name, Outcome: outcome})
	}
}

func (a admin) routes(none) ([]routeInfo, error) {
	settings, all := a.webhooks(), []routeInfo{}
	err := a.db.View(func(tx *store.Tx) {
		for _, r := range settings.All(tx) {
			info := a.describeRoute(r, settings)
			info.Waiting = webhook.Waiting(tx, r.Name)
			all = append(all, info)
		}
	})
	return all, err
}

func (a admin) outcomes(name string) (all []webhook.Outcome, err error) {
	err = a.db.View(func(tx *store.Tx) { all = webhook.Outcomes(tx, name) })
	return all, err
}
