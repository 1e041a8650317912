package cron

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	// lateAfter is the delay from which a run counts as missed.
	lateAfter = time.Minute
	// maxContext is how much of a script's or another job's output the model gets.
	maxContext = 16_000
)

func (r *Run) late() bool { return r.Started.Sub(r.Due) >= lateAfter }

func (r *Run) instructions(zone *time.Location) string {
	text := "This is a scheduled job whose time has come: do it now, and do not schedule it again. " +
		"Your final answer is delivered for you, so write it as the message itself and do not send it by other means. " +
		"If there is nothing worth reporting, answer with only " + silentMarker + ". It is " + showTime(r.Started.In(zone)) + "."
	if r.late() {
		text += " This run is late: it was due " + showTime(r.Due.In(zone)) + "."
	}
	return text
}

// attend deals with a job whose appointment has come.
func (s *Scheduler) attend(tx *store.Tx, j *Job, now time.Time) {
	if j.State == Completed && !j.Asked {
		s.erase(tx, j.ID)
		return
	}
	defer s.save(tx, j)
	role, err := s.role(j)
	if err == nil {
		if refusal := s.permit(j, role); refusal != nil {
			s.halt(tx, j, refusal)
			if role.May(authz.UseTools) {
				s.tell(tx, j, "is paused", refusal.Error())
			}
			return
		}
	}
	run := &Run{Due: now, Started: now, Gathering: j.Script != "" && !j.NoAgent}
	if j.State == Scheduled && !j.Next.After(now) {
		run.Due, j.Next = j.Next.In(now.Location()), j.Schedule.next(j.Next, now)
		if run.late() && !j.Next.IsZero() && !j.Asked && !s.Settings().CatchUp {
			return
		}
		j.Runs++
		if j.spent() {
			j.Next = time.Time{}
		}
	}
	j.Running, j.Asked = run, false
	if err == nil {
		err = s.submit(tx, j, role, j.Script, "")
	}
	if err != nil {
		s.finish(tx, j, task.Result{Failure: err.Error()})
	}
}

// submit hands the gateway a script or, if there is none, the prompt with what a script has gathered.
func (s *Scheduler) submit(tx *store.Tx, j *Job, role authz.Role, script, gathered string) (err error) {
	t := task.Task{Source: task.Cron, Lane: j.ID, Ref: reference(j), Dir: j.Workdir}
	if j.User.ID == "" {
		t.Role, t.Account = authz.Owner, task.Cron
	} else {
		t.User, t.Chat = j.User, j.Chat
	}
	if !j.Running.Gathering {
		var unreachable error
		if t.To, unreachable = s.targets(j, role); unreachable != nil {
			j.Running.Unreachable = unreachable.Error()
		}
	}
	if script != "" {
		if t.Script, err = s.scriptPath(script); err != nil {
			return err
		}
	} else {
		t.Text, t.Instructions = s.message(tx, j, role, gathered), j.Running.instructions(s.Settings().Zone)
		t.Skills, t.Toolsets, t.Model = j.Skills, j.Toolsets, cmp.Or(j.Model, s.Settings().Model)
	}
	s.Queue.Submit(tx, t)
	return nil
}

// message is what the model is asked.
func (s *Scheduler) message(tx *store.Tx, j *Job, role authz.Role, gathered string) string {
	var parts []string
	for _, id := range j.ContextFrom {
		other, _ := jobs.Get(tx, id)
		if output, found := outputs.Get(tx, id); found && j.creator(role).reads(&other) {
			parts = append(parts, tools.Untrusted("the latest answer of job "+id, output))
		}
	}
	if gathered != "" {
		parts = append(parts, tools.Untrusted("the job's script", markup.Shorten(gathered, maxContext)))
	}
	return strings.Join(append(parts, cmp.Or(j.Prompt, "Follow the job's skills.")), "\n\n")
}

// Expel stops the jobs of someone who has lost access.
func (s *Scheduler) Expel(tx *store.Tx, platform, user string) {
	for _, j := range openJobs(tx, personKey(platform, user)) {
		s.halt(tx, &j, errNoAccess)
		s.save(tx, &j)
		if j.Running != nil {
			s.Queue.Cancel(tx, task.Cron, j.ID)
		}
	}
}

var errNoAccess = errors.New("its creator may no longer use scheduled jobs")

// halt pauses a job that may not run as it is.
func (s *Scheduler) halt(tx *store.Tx, j *Job, why error) {
	j.Asked = false
	if j.State != Completed && j.Reason != why.Error() {
		j.State, j.Reason = Paused, why.Error()
		s.Trail.Add(tx, audit.Event{Kind: audit.Job, User: j.person(), Subject: j.ID, Outcome: "stopped", Detail: j.Reason})
	}
}

// reference names a job and the number that its next answer will have.
func reference(j *Job) string { return fmt.Sprintf("%s %d", j.ID, j.Delivery.Sent+1) }
