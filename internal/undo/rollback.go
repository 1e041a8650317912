package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/tools"
)

// listedInChat is how many checkpoints /rollback shows.
const listedInChat = 15

// ErrUsage means that an argument is not the number of a checkpoint.
var ErrUsage = errors.New("name a checkpoint by its number, 1 being the newest")

// A person is who lists or restores.
type person struct {
	user string
	// operator is whoever can run the gateway's own command line.
	owner, operator bool
	// group, if set, is the only conversation whose checkpoints may be shown, with those of its tasks.
	group   string
	command string
}

func (p person) sees(h *header) bool {
	return p.operator || (h.User == p.user || h.Approver == p.user) && (p.group == "" || cmp.Or(h.Shares, h.Conversation) == p.group)
}

// Rollback answers /rollback in plain text. It lists the checkpoints that the caller asked for
// or approved, or with a number restores one.
func (s *Store) Rollback(ctx context.Context, c tools.Caller, argument string) string {
	if !c.Role.May(authz.UseTools) {
		return fmt.Sprintf("A %s cannot change files, so there is nothing to restore.", c.Role)
	}
	p := person{user: authz.Name(c.Chat.Platform, c.User.ID), owner: c.Owner, command: "/rollback"}
	if c.Chat.Group {
		p.group = c.ID
	}
	text, err := s.answer(ctx, p, argument)
	if err != nil {
		return "Cannot roll back: " + err.Error() + "."
	}
	return text
}

// Administer is Rollback for the command line, which sees every checkpoint.
func (s *Store) Administer(ctx context.Context, argument string) (string, error) {
	return s.answer(ctx, person{owner: true, operator: true, command: "hermes rollback"}, argument)
}

func (s *Store) answer(ctx context.Context, p person, argument string) (text string, err error) {
	if argument = strings.TrimSpace(argument); argument == "" {
		return s.list(p)
	}
	n, err := strconv.Atoi(argument)
	if err != nil || n < 1 {
		return "", fmt.Errorf("%w; %s lists them", ErrUsage, p.command)
	}
	err = s.locked(ctx, func() error {
		sh, visible, err := s.visible(p)
		if err != nil {
			return err
		}
		if n > len(visible) {
			return fmt.Errorf("there is no checkpoint %d; %s lists them", n, p.command)
		}
		text, err = s.restoreOnRecord(ctx, p, sh, visible[n-1])
		return err
	})
	return text, err
}

func (s *Store) visible(p person) (*shelf, []*header, error) {
	sh, err := s.look()
	if err != nil {
		return nil, nil, err
	}
	oldest := time.Now().Add(-s.opts.Settings().Retention)
	return sh, slices.DeleteFunc(slices.Clone(sh.live), func(h *header) bool { return !p.sees(h) || h.At.Before(oldest) }), nil
}

func (s *Store) list(p person) (string, error) {
	_, visible, err := s.visible(p)
	switch {
	case err != nil:
		return "", err
	case len(visible) == 0 && !s.opts.Settings().Enabled:
		return "There are no checkpoints, as checkpoints.enabled is false.", nil
	case len(visible) == 0:
		return "There are no checkpoints. One is saved before a command or an edit destroys files.", nil
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Checkpoints, newest first. %s N restores one.\n", p.command)
	for i, h := range visible {
		if i == listedInChat && !p.operator {
			fmt.Fprintf(&b, "\n… and %d older.", len(visible)-i)
			break
		}
		fmt.Fprintf(&b, "\n%d. %s, before %s\n   %s", i+1, ago(time.Since(h.At)), h.Subject, h.Summary)
		if h.User != p.user {
			b.WriteString("; asked by " + oneLine(h.User))
		}
		if h.Obstacle != "" {
			b.WriteString("; may be incomplete")
		}
	}
	return b.String(), nil
}

func ago(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "Just now"
	case d < time.Hour:
		return prose.Count(int(d.Minutes()), "minute") + " ago"
	case d < 48*time.Hour:
		return prose.Count(int(d.Hours()), "hour") + " ago"
	}
	return prose.Count(int(d.Hours()/24), "day") + " ago"
}

// restoreOnRecord restores only once the audit trail says so.
func (s *Store) restoreOnRecord(ctx context.Context, p person, sh *shelf, h *header) (string, error) {
	event := audit.Event{
		Kind: audit.Rollback, User: h.User, By: p.user, Conversation: h.Conversation, Subject: h.Subject, Outcome: "started", Detail: h.Summary,
	}
	if p.operator {
		event.By = p.command
	}
	if err := s.opts.Record(event); err != nil {
		return "", fmt.Errorf("nothing was changed, as the audit trail cannot be written: %w", err)
	}
	text, err := s.restore(ctx, p, sh, h)
	event.Outcome = "restored"
	if err != nil {
		event.Outcome, event.Detail = "failed", err.Error()
	}
	if err := s.opts.Record(event); err != nil {
		text += "\nThe audit trail shows only that this began: " + err.Error()
	}
	return text, err
}

func (s *Store) restore(ctx context.Context, p person, sh *shelf, h *header) (string, error) {
	entries, err := s.manifest(h)
	if err != nil {
		return "", err
	}
	// The folders are the checkpoint's, and the rights are the person's as they are now.
	v := &survey{backend: s.opts.Backend, settings: s.opts.Settings(), deed: Deed{
		Session:    sandbox.Session{ID: h.Conversation, Shares: h.Shares, Owner: p.owner},
		Unconfined: h.Owner && (h.Unconfined || p.operator),
	}}
	v.limit = v.settings.share(p.owner)
	if _, err := v.open(ctx); err != nil {
		return "", err
	}
	defer v.close()
	v.home = h.Home
	r := &restore{survey: v, store: s, shelf: sh, entries: entries, buffer: make([]byte, 128<<10), written: map[stamp]string{}}
	defer r.closePack()
	if err := r.inspect(); err != nil {
		return "", fmt.Errorf("nothing was changed, as %w", err)
	}
	replaced := *h
	replaced.Subject, replaced.Root, replaced.Needs = "a rollback of "+h.Subject, "", nil
	saves := len(v.entries) > 0
	if saves {
		if err := s.write(ctx, &replaced, v); err != nil {
			return "", fmt.Errorf("nothing was changed, as what it would replace cannot be saved first: %w", err)
		} else if v.obstacle != "" {
			return "", fmt.Errorf("nothing was changed, as %s; list the checkpoints and try again", v.obstacle)
		}
	}
	// Until all is back, nothing is pruned: it might be this checkpoint.
	if err := r.apply(ctx); err != nil {
		return "", fmt.Errorf("%w. Nothing is lost: mend that, list the checkpoints and restore this one again", err)
	}
	text := r.report(h)
	if saves {
		text += fmt.Sprintf("\nWhat that replaced is now checkpoint 1, so %s 1 brings it back.", p.command)
		_ = s.prune(&replaced) // the next save tries again
	}
	return text, nil
}

func (r *restore) report(h *header) string {
	lines := []string{"Rolled back to before " + h.Subject}
	if text := r.restored.describe(r.home, false); text != "" {
		lines = append(lines, "Restored "+text)
	}
	if text := r.removed.describe(r.home, false); text != "" {
		lines = append(lines, "Removed "+text)
	}
	if len(lines) == 1 {
		lines = append(lines, "The files were already as they had been.")
	}
	if h.Obstacle != "" {
		lines = append(lines, "The checkpoint may be incomplete: "+h.Obstacle+".")
	}
	return strings.Join(lines, "\n")
}
