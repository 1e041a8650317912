package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/cron"
	"github.com/hermesgw/hermes/internal/httpd"
)

// checkPorts has nothing to say while no server is on.
func (x *exam) checkPorts(context.Context) (all []finding) {
	s := x.settings
	for _, server := range []struct {
		config.Listener
		name, exposed string
		grade         func(string, ...string) finding
	}{
		{s.APIServer.Listener, "The API server", "its key, which runs commands, crosses the network unencrypted", warned},
		{s.Webhooks.Listener, "The webhook server", "its signed events cross the network unencrypted", noted},
		{s.Monitor, "The monitor", "anyone who reaches it can read the gateway's metrics", noted},
	} {
		switch {
		case !server.Enabled:
		case httpd.IsLoopback(server.Host):
			all = append(all, passed(fmt.Sprintf("%s is at %s, for this machine only.", server.name, server.Address())))
		default:
			all = append(all, server.grade(fmt.Sprintf("%s is at %s, so %s.", server.name, server.Address(), server.exposed),
				"Let only a proxy with TLS reach that port, or have it listen on 127.0.0.1."))
		}
	}
	return all
}

func (x *exam) checkWebhooks(context.Context) (all []finding) {
	h := x.state()
	if !x.settings.Webhooks.Enabled {
		return nil
	} else if !h.exists || h.err != nil {
		return []finding{skipped("Routes are checked once there is a database that can be read.")}
	}
	for _, route := range h.routes {
		if route.Problem != "" {
			all = append(all, failed("The route "+route.Name+" refuses every request.", route.Problem))
		}
	}
	return orPassed(all, fmt.Sprintf("Routes, all usable: %d.", len(h.routes)))
}

func (x *exam) checkJobs(context.Context) (all []finding) {
	for _, job := range x.state().jobs {
		trouble := job.Reason
		if job.Last != nil {
			trouble = cmp.Or(trouble, job.Last.Error, job.Last.Unreachable)
		}
		if job.Delivery.Lost > 0 && job.Delivery.Lost == job.Delivery.Sent {
			trouble = cmp.Or(trouble, job.Delivery.Error)
		}
		if trouble != "" && job.State != cron.Completed { // the cause may quote the job, so it stays out of a report that is pasted
			all = append(all, warned("The job "+job.ID+" was paused by the gateway, or its last run failed or was not delivered.", "`hermes cron show "+job.ID+"` says why."))
		}
	}
	return all
}

func (x *exam) checkAudit(context.Context) []finding {
	switch h := x.state(); {
	case !h.exists || h.err != nil:
		return nil
	case len(h.trail.Problems) > 0:
		return []finding{failed("The trail is not as it was written. "+strings.Join(h.trail.Problems, " "), "Compare it with a backup; `hermes audit verify` checks it again.")}
	default:
		return []finding{passed(fmt.Sprintf("The trail is whole. Records: %d.", h.trail.Records))}
	}
}
