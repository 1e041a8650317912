package cron

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
)

// A Reply is what a request gave: plain text for people, and the jobs that it is about.
type Reply struct {
	Text string `json:"text"`
	Jobs []Job  `json:"jobs"`
}

// A Manager carries out requests: Scheduler.Do, or something that reaches it.
type Manager func(Actor, Request) (Reply, error)

// Do carries out a request. An error means that nothing has changed.
func (s *Scheduler) Do(a Actor, r Request) (reply Reply, err error) {
	if !a.Role.May(authz.UseTools) || a.User.ID == "" && !a.isOperator() {
		return reply, fmt.Errorf("a %s cannot use scheduled jobs; /whoami says how to get more access", a.Role)
	}
	var refusal error
	switch r.Action = action(r.Action); r.Action {
	case "list":
		err = s.DB.View(func(tx *store.Tx) { reply = s.list(tx, a) })
	case "status":
		err = s.DB.View(func(tx *store.Tx) { reply = s.status(tx, a) })
	case "show":
		err = s.DB.View(func(tx *store.Tx) { reply, refusal = s.show(tx, a, r.Job) })
	case "create", "update", "pause", "resume", "run", "remove":
		err = s.DB.Update(func(tx *store.Tx) { reply, refusal = s.change(tx, a, r) })
	default:
		refusal = fmt.Errorf("there is no action %.40q; use create, list, show, update, pause, resume, run, remove or status", r.Action)
	}
	return reply, cmp.Or(err, refusal)
}

func action(word string) string {
	switch word = strings.ToLower(strings.TrimSpace(word)); word {
	case "add":
		return "create"
	case "edit":
		return "update"
	case "rm", "delete":
		return "remove"
	}
	return word
}

func (s *Scheduler) change(tx *store.Tx, a Actor, r Request) (reply Reply, err error) {
	now := s.align(tx)
	j, err := subjectOf(tx, a, r, now)
	if err != nil {
		return reply, err
	}
	outcome := strings.TrimSuffix(r.Action, "e") + "ed"
	wasOpen := r.Action != "create" && j.State != Completed
	switch r.Action {
	case "create", "update":
		err = s.edit(tx, a, j, r, now)
	case "pause":
		err = j.pause()
	case "resume":
		err = s.resume(j, now)
	case "run":
		outcome, err = "set to run", s.ask(j)
	}
	if err != nil {
		return reply, err
	}
	if !wasOpen && j.State != Completed {
		if twin, found := twinOf(tx, j); found {
			return s.outcome(a, &twin, "there already"), nil
		}
		if err := s.makeRoom(tx, j); err != nil {
			return reply, err
		}
	}
	s.Trail.Add(tx, audit.Event{
		Kind: audit.Job, User: j.person(), By: cmp.Or(a.person(), authz.Terminal), Subject: j.ID, Outcome: outcome, Detail: j.Schedule.Text,
	})
	if r.Action == "remove" {
		s.erase(tx, j.ID)
		if j.Running != nil {
			s.Queue.Cancel(tx, task.Cron, j.ID)
		}
		return Reply{Text: "Job " + j.ID + " is removed."}, nil
	}
	s.save(tx, j)
	return s.outcome(a, j, outcome), nil
}

// subjectOf gives the job that a request makes or changes.
func subjectOf(tx *store.Tx, a Actor, r Request, now time.Time) (*Job, error) {
	if r.Action == "create" {
		return newJob(a, now), nil
	}
	j, err := find(tx, a, r.Job)
	if err == nil && (r.Action == "update" || r.Action == "run") && !a.reads(j) {
		return nil, fmt.Errorf("job %s is private; only its creator, in a private chat, or `hermes cron` can do that", j.ID)
	}
	return j, err
}

// twinOf finds the job that a person has asked for twice, as a model does after an interrupted call.
func twinOf(tx *store.Tx, j *Job) (Job, bool) {
	if j.User.ID == "" {
		return Job{}, false
	}
	for _, old := range openJobs(tx, j.person()) {
		sameTimes := old.Schedule.Text == j.Schedule.Text && old.Repeat == j.Repeat && old.Schedule.At.Sub(j.Schedule.At).Abs() < lateAfter
		if sameTimes && old.State == Scheduled && !old.Next.IsZero() && old.Chat == j.Chat && reflect.DeepEqual(old.Work, j.Work) {
			return old, true
		}
	}
	return Job{}, false
}

func newJob(a Actor, now time.Time) *Job {
	j := &Job{ID: newID(), State: Scheduled, Created: now, Chat: a.Chat, Shared: a.Chat.Group, Work: Work{Deliver: []string{"origin"}}}
	if !a.isOperator() {
		j.User = a.User
	}
	if a.Chat.Platform == "" {
		j.Deliver = []string{"local"}
	}
	return j
}

// find looks a job up by its id or its name. A job that the actor does not see does not exist.
func find(tx *store.Tx, a Actor, name string) (*Job, error) {
	if name = prose.OneLine(name); name == "" {
		return nil, errors.New("name a job by its id; the list shows them")
	}
	if j, found := jobs.Get(tx, strings.ToLower(name)); found && a.sees(&j) {
		return &j, nil
	}
	var named []*Job
	for _, j := range jobs.Scan(tx, "") {
		if strings.EqualFold(j.Name, name) && a.reads(&j) {
			named = append(named, &j)
		}
	}
	switch len(named) {
	case 0:
		return nil, fmt.Errorf("there is no job %.60q here; the list shows the ids", name)
	case 1:
		return named[0], nil
	}
	return nil, fmt.Errorf("%d jobs are called %q; use an id, such as %s", len(named), name, named[0].ID)
}

func (j *Job) pause() error {
	if j.State == Completed {
		return errCompleted
	}
	j.State, j.Asked = Paused, false
	return nil
}

var errCompleted = errors.New("that job has had its last run; give it a new schedule or a higher repeat")

// resume makes up for no repeating run that the pause left out. A single run whose time has passed comes at once.
func (s *Scheduler) resume(j *Job, now time.Time) error {
	if j.State == Completed {
		return errCompleted
	}
	if _, err := s.check(j); err != nil || j.State == Scheduled {
		return err
	}
	j.State, j.Reason = Scheduled, ""
	if !j.Next.IsZero() {
		j.Next = j.Schedule.first(now)
	}
	return nil
}

// ask has a job run once, outside its schedule and its count.
func (s *Scheduler) ask(j *Job) error {
	if j.Running != nil {
		return fmt.Errorf("job %s is running now; wait for it to end", j.ID)
	}
	_, err := s.check(j)
	j.Asked = true
	return err
}

// makeRoom holds a job's creator to their limits. A member's oldest completed job gives way.
func (s *Scheduler) makeRoom(tx *store.Tx, j *Job) error {
	role, err := s.role(j)
	if err != nil {
		return err
	}
	limit, key := s.Settings().MemberMaxJobs, "cron.member_max_jobs"
	if role == authz.Owner {
		limit, key = s.Settings().MaxJobs, "cron.max_jobs"
	}
	if rosters.Count(tx, roster(j.person(), false)) >= limit {
		return fmt.Errorf("the limit of %d jobs is reached; remove one, or have %s raised", limit, key)
	}
	if completed := roster(j.person(), true); role != authz.Owner && rosters.Count(tx, completed) >= memberCompleted {
		if oldest, _ := rosters.First(tx, completed); oldest != j.ID {
			s.erase(tx, oldest)
		}
	}
	return nil
}
