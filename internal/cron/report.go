package cron

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	briefPrompt = 120
	// chatListing is how many jobs a list in a chat shows.
	chatListing = 50
	notRunning  = "The gateway is not running, and jobs run only while it does. Start it with `hermes gateway run`."
)

// view is a job without what the actor may not read.
func (a Actor) view(j *Job) Job {
	if a.reads(j) {
		return *j
	}
	return Job{ID: j.ID, Schedule: j.Schedule, User: j.User, Chat: j.Chat, State: j.State, Next: j.Next, Work: Work{Name: "(private)"}}
}

// outcome reports a change.
func (s *Scheduler) outcome(a Actor, j *Job, what string) Reply {
	seen := a.view(j)
	text := fmt.Sprintf("Job %s is %s.\n%s", j.ID, what, seen.describe(s.Settings().Zone, briefPrompt))
	if (j.State == Scheduled || j.Asked) && !s.started() {
		text += "\n" + notRunning
	}
	return Reply{Text: text, Jobs: []Job{seen}}
}

// visible gives the actor's jobs, the next one due first and completed ones last.
func visible(tx *store.Tx, a Actor) []Job {
	all := []Job{}
	for _, j := range jobs.Scan(tx, "") {
		if a.sees(&j) {
			all = append(all, a.view(&j))
		}
	}
	slices.SortStableFunc(all, func(a, b Job) int { return cmp.Or(cmp.Compare(b.State, a.State), a.Next.Compare(b.Next)) })
	return all
}

func (s *Scheduler) list(tx *store.Tx, a Actor) Reply {
	all, zone := visible(tx, a), s.Settings().Zone
	var parts []string
	for i, j := range all {
		if i == chatListing && a.Chat.Platform != "" {
			parts = append(parts, fmt.Sprintf("%d more are not shown; `hermes cron list` has them all.", len(all)-i))
			break
		}
		parts = append(parts, j.describe(zone, briefPrompt))
	}
	if len(all) == 0 {
		parts = []string{"There are no scheduled jobs here."}
	}
	return Reply{Text: strings.Join(parts, "\n\n"), Jobs: all}
}

func (s *Scheduler) show(tx *store.Tx, a Actor, name string) (Reply, error) {
	j, err := find(tx, a, name)
	if err != nil {
		return Reply{}, err
	}
	seen := a.view(j)
	text := seen.describe(s.Settings().Zone, maxPrompt)
	if output, found := outputs.Get(tx, j.ID); found && a.reads(j) {
		text += "\n\nLatest answer:\n" + output
	}
	return Reply{Text: text, Jobs: []Job{seen}}, nil
}

func (s *Scheduler) status(tx *store.Tx, a Actor) Reply {
	now, states, troubled := s.now(), map[State]int{}, 0
	var next string
	for _, j := range visible(tx, a) {
		states[j.State]++
		if next == "" && j.State == Scheduled && !j.Next.IsZero() {
			next = fmt.Sprintf("\nNext: job %s, %s.", j.ID, showTime(j.Next.In(now.Location())))
		}
		if j.Last != nil && j.Last.Error != "" || j.Delivery.Error != "" {
			troubled++
		}
	}
	text := notRunning
	if s.started() {
		text = "The scheduler is running."
	}
	text += fmt.Sprintf("\nIt is %s (time zone: %s).\nJobs: %d scheduled, %d paused, %d completed.%s",
		showTime(now), now.Location(), states[Scheduled], states[Paused], states[Completed], next)
	if troubled > 0 {
		text += fmt.Sprintf("\nJobs whose last run or delivery failed: %d. The list says why.", troubled)
	}
	return Reply{Text: text}
}

// describe gives a job's lines in a list.
func (j *Job) describe(zone *time.Location, promptLength int) string {
	state := string(j.State)
	if j.Running != nil {
		state += ", running"
	}
	lines := []string{strings.TrimSpace(fmt.Sprintf("%s [%s] %s", j.ID, state, j.Name))}
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, "  "+label+": "+value)
		}
	}
	add("Paused because", prose.OneLine(j.Reason))
	add("Schedule", j.Schedule.Text)
	if j.State == Scheduled && !j.Next.IsZero() {
		add("Next run", showTime(j.Next.In(zone)))
	}
	if j.Repeat > 0 {
		add("Runs", fmt.Sprintf("%d of %d", j.Runs, j.Repeat))
	}
	add("Prompt", markup.Shorten(prose.OneLine(j.Prompt), promptLength))
	if j.NoAgent {
		add("Script, without the agent", j.Script)
	} else {
		add("Script", j.Script)
	}
	add("Skills", strings.Join(j.Skills, ", "))
	add("Context from", strings.Join(j.ContextFrom, ", "))
	add("Folder", j.Workdir)
	add("Model", j.Model)
	add("Toolsets", strings.Join(j.Toolsets, ", "))
	add("Deliver", strings.Join(j.Deliver, ", "))
	add("Creator", j.person())
	if j.Last != nil {
		add("Last run", j.Last.summary(zone))
	}
	add("Delivery failed", prose.OneLine(j.Delivery.Error))
	return strings.Join(lines, "\n")
}

func (r *Run) summary(zone *time.Location) string {
	text := showTime(r.Started.In(zone))
	if r.late() {
		text += ", late"
	}
	switch {
	case r.Error != "":
		return text + ", failed: " + prose.OneLine(r.Error)
	case r.Silent:
		return text + ", ok, with nothing to deliver"
	}
	return text + ", ok"
}
