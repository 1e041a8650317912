package agent

import (
	"context"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms/markup"
)

const steeringHeading = "[The person adds this while you work:]\n"

// takeSteering moves what /steer has sent into the history. A turn that has used no tool takes
// none, since it has no journal yet and may leave nothing in the history.
func (r *run) takeSteering(ctx context.Context) error {
	if r.journal.Steps == 0 || r.Task != nil {
		return nil
	}
	var texts []string
	var take func(*store.Tx)
	if err := r.DB.View(func(tx *store.Tx) { texts, take = r.Person.Steering(tx) }); err != nil || texts == nil {
		return err
	}
	r.add(llm.Message{Role: llm.User, Text: steeringHeading + strings.Join(texts, "\n\n")})
	r.note(markup.Plain("I have your /steer, and go on with it."))
	return r.save(ctx, take)
}

// opensTurn reports a message with which an exchange began.
func opensTurn(m llm.Message) bool {
	return m.Role == llm.User && !strings.HasPrefix(m.Text, summaryHeading) && !steers(m)
}

func steers(m llm.Message) bool {
	return m.Role == llm.User && strings.HasPrefix(m.Text, steeringHeading)
}
