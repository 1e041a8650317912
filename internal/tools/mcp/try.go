package mcp

import (
	"context"
	"errors"

	"github.com/hermesgw/hermes/internal/llm"
)

// Try connects to a server as a Client would, and ends it again. It gives a line about it, and the
// tools that its lists let through, under the server's own names. o.Servers is not used.
func Try(ctx context.Context, settings Server, o Options) (summary string, offered []llm.Tool, err error) {
	s := newServer(settings, &o)
	defer s.stop()
	listed := gather(ctx, []*server{s})
	if ctx.Err() != nil {
		return "", nil, errors.New("not connected: the wait was cut short")
	}
	summary, down := s.state()
	if down {
		return "", nil, errors.New(summary)
	}
	for _, t := range listed {
		offered = append(offered, llm.Tool{Name: s.quote(t.(*tool).name), Description: t.Describe().Description})
	}
	return summary, offered, nil
}
