package main

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hermesgw/hermes/gateway"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/monitor"
)

// A tally counts the work of this run.
type tally struct {
	turnsWorking                            atomic.Int64
	answered, failed, cancelled             atomic.Int64 // requests to the model
	modelTime                               atomic.Int64
	inputTokens, cachedTokens, outputTokens atomic.Int64
}

// A talliedModel is a model that is counted.
type talliedModel struct {
	llm.Provider
	*tally
}

func (m talliedModel) Complete(ctx context.Context, request llm.Request) (llm.Reply, error) {
	began := time.Now()
	reply, err := m.Provider.Complete(ctx, request)
	m.modelTime.Add(int64(time.Since(began)))
	m.inputTokens.Add(int64(reply.Usage.Input))
	m.cachedTokens.Add(int64(reply.Usage.Cached))
	m.outputTokens.Add(int64(reply.Usage.Output))
	switch {
	case err == nil:
		m.answered.Add(1)
	case ctx.Err() != nil:
		m.cancelled.Add(1)
	default:
		m.failed.Add(1)
	}
	return reply, err
}

func (d *daemon) measure(p *monitor.Page) error {
	s, err := d.status()
	p.Metric("hermes_build_info", "The version that runs.").Sample(1, "version", version())
	p.Metric("process_start_time_seconds", "When the gateway started, in Unix seconds.").Sample(float64(s.Started.Unix()))
	p.Metric("hermes_platform_up", "Whether a platform is connected.")
	for _, link := range s.Platforms {
		p.Sample(oneIf(link.State == gateway.Connected), "platform", link.Platform)
	}
	p.Metric("hermes_storage_up", "Whether the last commit worked.").Sample(oneIf(s.Storage == ""))
	p.Metric("hermes_settings_valid", "Whether the settings on disk are in force.").Sample(oneIf(d.config.Problem() == nil))
	p.Metric("hermes_inbox_messages", "Messages and tasks that are accepted and not answered.").Sample(float64(s.Unanswered))
	p.Metric("hermes_outbox_messages", "Messages that wait to be sent.").Sample(float64(s.Unsent))
	p.Metric("hermes_undelivered_messages", "Recent messages that were given up on.").Sample(float64(len(s.Undelivered)))
	p.Metric("hermes_waiting_approvals", "Prompts that wait for a person.").Sample(float64(s.Prompts))
	d.tally.measure(p)
	p.Metric("hermes_http_responses_total", "Responses, by server and status.")
	for _, server := range d.servers {
		counts := server.Responses()
		for _, status := range slices.Sorted(maps.Keys(counts)) {
			p.Sample(float64(counts[status]), "server", server.name, "code", strconv.Itoa(status))
		}
	}
	return err
}

func oneIf(on bool) float64 {
	if on {
		return 1
	}
	return 0
}

func (t *tally) measure(p *monitor.Page) {
	add := func(n *atomic.Int64, labels ...string) { p.Sample(float64(n.Load()), labels...) }
	p.Metric("hermes_turns_working", "Turns that are with the model or a tool.")
	add(&t.turnsWorking)
	p.Metric("hermes_model_requests_total", "Requests to the model, each with its retries and fallbacks.")
	add(&t.answered, "outcome", "answered")
	add(&t.failed, "outcome", "failed")
	add(&t.cancelled, "outcome", "cancelled")
	p.Metric("hermes_model_seconds_total", "Time spent waiting for the model.").Sample(time.Duration(t.modelTime.Load()).Seconds())
	p.Metric("hermes_model_tokens_total", "Tokens that the model reported. Cached ones are part of the input.")
	add(&t.inputTokens, "kind", "input")
	add(&t.cachedTokens, "kind", "cached")
	add(&t.outputTokens, "kind", "output")
}
