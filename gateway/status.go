package gateway

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/store"
)

// Status is the health of the whole gateway.
type Status struct {
	Started    time.Time    `json:"started,omitzero"`
	Platforms  []LinkStatus `json:"platforms"`
	Unanswered int          `json:"unanswered"`
	Prompts    int          `json:"waiting_approvals"`
	Unsent     int          `json:"unsent"`
	// Undelivered are the latest messages that were given up on, oldest first.
	Undelivered []queue.Failure `json:"undelivered"`
	// Storage is the error of the last commit, if it failed.
	Storage string `json:"storage_error,omitempty"`
}

// Backlog is the part of the status that needs no running gateway.
func Backlog(tx *store.Tx) Status {
	return Status{
		Unanswered: queue.Unanswered(tx), Prompts: len(approval.WaitingIn(tx, "")),
		Unsent: queue.Unsent(tx), Undelivered: queue.Failures(tx),
	}
}

// Status reads the gateway's health.
func (g *Gateway) Status(tx *store.Tx) Status {
	s := Backlog(tx)
	s.Started = g.started
	for _, name := range slices.Sorted(maps.Keys(g.links)) {
		s.Platforms = append(s.Platforms, g.links[name].status())
	}
	if err := g.DB.Trouble(); err != nil {
		s.Storage = err.Error()
	}
	return s
}

// Lines puts the status in words.
func (s Status) Lines() []string {
	var lines []string
	if !s.Started.IsZero() {
		lines = append(lines, "Running for "+age(s.Started))
	}
	for _, p := range s.Platforms {
		lines = append(lines, p.line())
	}
	lines = append(lines, fmt.Sprintf("Waiting: %s to answer, %s, %s to send", prose.Count(s.Unanswered, "message"), prose.Count(s.Prompts, "approval"), prose.Count(s.Unsent, "message")))
	lines = append(lines, undeliveredLine(s.Undelivered)...)
	if s.Storage != "" {
		lines = append(lines, "⚠ "+s.Storage)
	}
	return lines
}

func (p LinkStatus) line() string {
	line := fmt.Sprintf("%s: %s", p.Platform, p.State)
	if !p.LastPoll.IsZero() && p.Platform != authz.Terminal {
		line += ", last completed poll " + age(p.LastPoll) + " ago"
	}
	if p.Error != "" {
		line += " (" + p.Error + ")"
	}
	return line
}

func undeliveredLine(failures []queue.Failure) []string {
	if len(failures) == 0 {
		return nil
	}
	last := failures[len(failures)-1]
	return []string{fmt.Sprintf("⚠ Undelivered: %s; the latest %s ago, to %s chat %s (%s)",
		prose.Count(len(failures), "message"), age(last.At), last.Chat.Platform, last.Chat.ID, last.Reason)}
}

func (g *Gateway) showStatus(tx *store.Tx, in incoming, _ string) {
	conversation := in.conversation()
	state := "idle"
	if s := stateOf(tx, conversation); s.parked {
		state = fmt.Sprintf("waiting for an answer to request #%d", s.request.ID)
	} else if s.hasItem {
		state = "working on " + prose.Count(queue.Length(tx, conversation), "message")
	}
	lines := append([]string{"This conversation: " + state, "Your role: " + in.Role.String()}, in.setup...)

	session := approval.SessionOf(tx, conversation)
	if session.YOLO && in.Role.May(authz.Administer) {
		lines = append(lines, "⚠ YOLO mode is on in this conversation (source: /yolo)")
	}
	if n := len(session.Allowlist) + len(session.Outside); n > 0 {
		lines = append(lines, "Session approvals: "+prose.Count(n, "grant")+", until /new")
	}
	// The whole gateway's state names other people's chats, so a group never sees it.
	if in.Role.May(authz.Administer) && !in.Chat.Group {
		lines = append(lines, g.Status(tx).Lines()...)
	} else {
		own := slices.DeleteFunc(queue.Failures(tx), func(f queue.Failure) bool { return f.Chat != in.Chat })
		lines = append(lines, undeliveredLine(own)...)
	}
	g.reply(tx, in, strings.Join(lines, "\n"))
}

func (g *Gateway) showPlatforms(tx *store.Tx, in incoming, argument string) {
	var lines []string
	for _, p := range g.Status(tx).Platforms {
		if in.Chat.Group {
			p.Error = "" // it may name an account or an address
		}
		lines = append(lines, p.line())
	}
	if argument != "" && !strings.EqualFold(argument, "list") {
		lines = append(lines, "This command changes nothing. To switch a platform off or on, run `hermes config set PLATFORM.enabled false` or `true`, and send /restart.")
	}
	g.reply(tx, in, strings.Join(lines, "\n"))
}
