package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/tools"
)

func (r *run) toolsFor(ctx context.Context, c tools.Caller) []tools.Tool {
	var all []tools.Tool
	for _, set := range r.Settings().Tools {
		all = append(all, set.Tools(ctx, c)...)
	}
	return all
}

// plan knows only the tools that the person is offered now, whatever the model names.
func (r *run) plan(ctx context.Context, c tools.Caller, name, arguments string) (tools.Plan, error) {
	if name == "process" || name == "cronjob" { // Hermes Agent's older names, which skills still use
		name += "_manage"
	}
	if r.Direct && !c.Role.May(authz.RunDirectly) {
		return tools.Plan{}, errors.New("only an owner can run a command directly")
	}
	var names []string
	for _, tool := range r.toolsFor(ctx, c) {
		offered := tool.Describe().Name
		if offered == name {
			return tool.Plan(c, arguments)
		}
		names = append(names, offered)
	}
	switch noShell := r.Settings().NoShell; {
	case !c.Role.May(authz.UseTools):
		return tools.Plan{}, fmt.Errorf("a %s cannot use the shell or files; %s", c.Role, guestAdvice)
	case noShell != "":
		return tools.Plan{}, fmt.Errorf("there is no tool %q: %s", name, noShell)
	}
	return tools.Plan{}, fmt.Errorf("there is no tool %q; those on offer: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}
