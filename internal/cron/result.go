package cron

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	silentMarker = "[SILENT]"
	maxReason    = 1000
)

// Ended implements task.Source.
func (s *Scheduler) Ended(tx *store.Tx, t task.Task, r task.Result) string {
	j, found := jobs.Get(tx, t.Lane)
	if !found || j.Running == nil {
		return ""
	}
	defer s.save(tx, &j)
	role, err := s.role(&j)
	if err == nil && !role.May(authz.UseTools) {
		s.halt(tx, &j, errNoAccess)
		j.Running = nil
		return ""
	}
	switch {
	case err != nil:
		r.Failure = err.Error()
	case r.Failure != "" && t.Script != "":
		r.Failure = strings.TrimSpace(r.Failure + " " + prose.LastLine(r.Text))
	case r.Failure != "":
	case t.Script != "" && staysAsleep(r.Text):
		r.Text = ""
	case j.Running.Gathering:
		j.Running.Gathering = false
		if err = s.submit(tx, &j, role, "", cmp.Or(strings.TrimSpace(r.Text), "(no output)")); err == nil {
			return ""
		}
		r.Failure = err.Error()
	}
	run := s.finish(tx, &j, r)
	if run.Error != "" || run.Silent {
		return ""
	}
	j.Delivery.Sent++
	j.Delivery.Error = ""
	if run.Unreachable != "" {
		s.lose(tx, &j, j.Delivery.Sent, platforms.Chat{}, run.Unreachable)
	}
	return s.heading(&j, t.To) + r.Text
}

// finish records the end of a run. Of several failures in a row, only the first is told.
func (s *Scheduler) finish(tx *store.Tx, j *Job, r task.Result) *Run {
	run, failedBefore := j.Running, j.Last != nil && j.Last.Error != ""
	run.Ended, run.Error, run.Gathering = s.now(), markup.Shorten(r.Failure, maxReason), false
	run.Silent = run.Error == "" && isSilent(r.Text)
	j.Running, j.Last = nil, run
	s.keepOutput(tx, j, r.Text)
	if run.Error != "" && !failedBefore {
		s.tell(tx, j, "failed. Until it has worked again, only the list will show further failures", run.Error)
	}
	return run
}

// Undelivered implements task.Source.
func (s *Scheduler) Undelivered(tx *store.Tx, ref string, to platforms.Chat, reason string) {
	var id string
	var answer int
	if _, err := fmt.Sscan(ref, &id, &answer); err != nil {
		return // one of our own notices
	}
	if j, found := jobs.Get(tx, id); found {
		s.lose(tx, &j, answer, to, fmt.Sprintf("%s:%s: %s", to.Platform, to.ID, reason))
		s.save(tx, &j)
	}
}

// lose records that an answer did not reach a chat. Of several in a row, only the first is told.
func (s *Scheduler) lose(tx *store.Tx, j *Job, answer int, to platforms.Chat, reason string) {
	const what = "ran, but its answer could not be delivered"
	d := &j.Delivery
	news := d.Lost == 0 || answer > d.Lost+1
	d.Lost, d.Error = max(d.Lost, answer), markup.Shorten(reason, maxReason)
	if news && j.User.ID != "" && sameChat(to, j.Chat) {
		s.Queue.Alert(tx, fmt.Sprintf("⚠ Scheduled job %s of %s %s: %s", j.ID, j.person(), what, d.Error))
	} else if news {
		s.tell(tx, j, what, d.Error)
	}
}

// tell sends bad news to the chat where a job was created or, for the operator's jobs, to the owners.
func (s *Scheduler) tell(tx *store.Tx, j *Job, what, why string) {
	text := fmt.Sprintf("⚠ Scheduled job %s %s.", j.ID, what)
	if j.User.ID == "" {
		s.Queue.Alert(tx, text+"\n"+why)
		return
	}
	switch gone := s.reach(j); {
	case gone != nil: // why is the creator's to read
		s.Queue.Alert(tx, fmt.Sprintf("%s Its creator, %s, cannot be told: %v. See `hermes cron show %s`.", text, j.person(), gone, j.ID))
	case j.Chat.Group && !j.Shared:
		s.Queue.Post(tx, task.Cron, "", j.Chat, text+" In private, /cron says why.")
	default:
		s.Queue.Post(tx, task.Cron, "", j.Chat, text+"\n"+literal(why))
	}
}

// heading says which job an answer is from, and whether it is late.
func (s *Scheduler) heading(j *Job, to []platforms.Chat) string {
	settings := s.Settings()
	var parts []string
	if settings.Heading {
		hidden := j.Name == "" || slices.ContainsFunc(to, func(c platforms.Chat) bool { return c.Group && !j.sharedIn(c) })
		if hidden {
			parts = append(parts, "⏰ Job "+j.ID)
		} else {
			parts = append(parts, "⏰ "+literal(j.Name))
		}
	}
	if j.Last.late() {
		parts = append(parts, "(late: it was due "+showTime(j.Last.Due.In(settings.Zone))+")")
	}
	if parts == nil {
		return ""
	}
	return strings.Join(parts, " ") + "\n\n"
}

// literal is Markdown that shows text as it is, on one line.
func literal(text string) string {
	return "`" + strings.ReplaceAll(prose.OneLine(text), "`", "'") + "`"
}

// isSilent reports an answer that is empty, starts with the marker or has it as its last line.
// One that only mentions the marker is delivered.
func isSilent(answer string) bool {
	const emphasis = " \t\r\n*_`."
	return strings.TrimSpace(answer) == "" || strings.EqualFold(strings.Trim(prose.LastLine(answer), emphasis), silentMarker) ||
		strings.HasPrefix(strings.TrimLeft(answer, emphasis), silentMarker)
}
