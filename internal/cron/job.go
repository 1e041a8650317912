// Package cron keeps scheduled jobs, and hands their runs to the gateway as tasks.
//
// A job moves on to its next time in the commit that submits its run, and is not due again
// until that run has ended. So a kill neither skips nor doubles a run, and runs never pile up.
package cron

import (
	"crypto/rand"
	"encoding/hex"
	"time"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

const (
	// keepCompleted is how long a job that has had its last run stays on the list.
	keepCompleted = 30 * 24 * time.Hour
	// memberCompleted is how many of those a member keeps.
	memberCompleted = 100

	sortableTime = "20060102150405.000000000"
)

// A State says whether a job follows its schedule.
type State string

// The states.
const (
	Scheduled State = "scheduled"
	Paused    State = "paused"
	Completed State = "completed"
)

// A Job is work to do on a schedule.
type Job struct {
	ID       string   `json:"id"`
	Schedule Schedule `json:"schedule"`
	Repeat   int      `json:"repeat,omitempty"` // 0 for no end
	Work

	// User created the job, in Chat. A job without a User is the operator's.
	User platforms.User `json:"user,omitzero"`
	Chat platforms.Chat `json:"chat,omitzero"`
	// Shared says that all of Work was written in Chat, a group, and so may be shown there.
	Shared  bool      `json:"shared,omitempty"`
	Created time.Time `json:"created_at"`

	State State `json:"state"`
	// Reason says why the gateway paused the job.
	Reason string    `json:"reason,omitempty"`
	Next   time.Time `json:"next_run_at,omitzero"`
	// Asked is set while a run outside the schedule waits to start.
	Asked bool `json:"asked,omitempty"`
	// Runs counts the scheduled runs that have started.
	Runs     int      `json:"runs,omitempty"`
	Running  *Run     `json:"running,omitempty"`
	Last     *Run     `json:"last_run,omitempty"`
	Delivery Delivery `json:"delivery,omitzero"`
}

// Work is the part of a job that is private to its creator.
type Work struct {
	Name        string   `json:"name,omitempty"`
	Prompt      string   `json:"prompt,omitempty"`
	Deliver     []string `json:"deliver,omitempty"`
	Skills      []string `json:"skills,omitempty"`
	Script      string   `json:"script,omitempty"`
	NoAgent     bool     `json:"no_agent,omitempty"`
	Workdir     string   `json:"workdir,omitempty"`
	ContextFrom []string `json:"context_from,omitempty"`
	Model       string   `json:"model,omitempty"`
	Toolsets    []string `json:"toolsets,omitempty"`
}

// A Run is one execution of a job.
type Run struct {
	Due     time.Time `json:"due_at"`
	Started time.Time `json:"started_at"`
	Ended   time.Time `json:"ended_at,omitzero"`
	Silent  bool      `json:"silent,omitempty"`
	Error   string    `json:"error,omitempty"`
	// Gathering is set while the script runs whose output the model will get.
	Gathering bool `json:"gathering,omitempty"`
	// Unreachable says why some target gets no answer.
	Unreachable string `json:"unreachable,omitempty"`
}

// A Delivery follows a job's answers to their chats, apart from how its runs went.
type Delivery struct {
	// Sent counts the answers, and Lost is the number of the latest one that failed to arrive.
	Sent  int    `json:"sent,omitempty"`
	Lost  int    `json:"lost,omitempty"`
	Error string `json:"error,omitempty"`
}

var (
	jobs = store.NewTable[Job]("cron.jobs")
	// agenda is in the order of time, so that the scheduler reads only its first entry.
	agenda = store.NewTable[appointment]("cron.agenda")
	// rosters hold each person's job ids, oldest first: one list of the completed ones, and one of the rest.
	rosters = store.NewTable[string]("cron.rosters")
)

// An appointment is the next time at which a job needs the scheduler.
type appointment struct {
	At  time.Time `json:"at"`
	Job string    `json:"job"`
}

func (a appointment) key() string { return a.At.UTC().Format(sortableTime) + a.Job }

func (j *Job) appointment() (a appointment, ok bool) {
	a.Job = j.ID
	switch {
	case j.Running != nil:
		return a, false
	case j.Asked: // at the zero time, which is always due
	case j.State == Scheduled:
		a.At = j.Next
	case j.State == Completed && j.Last != nil:
		a.At = j.Last.Ended.Add(keepCompleted)
	case j.State == Completed:
		a.At = j.Created.Add(keepCompleted)
	default:
		return a, false
	}
	return a, true
}

// person names the creator as the audit trail does. It is empty for the operator.
func (j *Job) person() string { return personKey(j.Chat.Platform, j.User.ID) }

func personKey(platform, user string) string {
	if user == "" {
		return ""
	}
	return platform + ":" + user
}

func roster(person string, completed bool) string {
	if completed {
		return store.ListPrefix("completed " + person)
	}
	return store.ListPrefix("open " + person)
}

func (j *Job) rosterKey() string {
	return roster(j.person(), j.State == Completed) + j.Created.UTC().Format(sortableTime) + j.ID
}

func openJobs(tx *store.Tx, person string) (all []Job) {
	for _, id := range rosters.Scan(tx, roster(person, false)) {
		j, _ := jobs.Get(tx, id)
		all = append(all, j)
	}
	return all
}

// settle completes a job that has no run left.
func (j *Job) settle() {
	if j.State == Scheduled && j.Next.IsZero() && j.Running == nil {
		j.State = Completed
	}
}

func (j *Job) spent() bool { return j.Repeat > 0 && j.Runs >= j.Repeat }

func (s *Scheduler) save(tx *store.Tx, j *Job) {
	if put(tx, j) {
		tx.OnCommit(s.wake)
	}
}

// put stores a job and its entries in the other tables, and reports whether it is on the agenda.
func put(tx *store.Tx, j *Job) bool {
	unlist(tx, j.ID)
	j.settle()
	jobs.Put(tx, j.ID, *j)
	rosters.Put(tx, j.rosterKey(), j.ID)
	a, ok := j.appointment()
	if ok {
		agenda.Put(tx, a.key(), a)
	}
	return ok
}

func unlist(tx *store.Tx, id string) {
	if old, found := jobs.Get(tx, id); found {
		rosters.Delete(tx, old.rosterKey())
		if a, ok := old.appointment(); ok {
			agenda.Delete(tx, a.key())
		}
	}
}

// erase removes a job and its output.
func (s *Scheduler) erase(tx *store.Tx, id string) {
	unlist(tx, id)
	jobs.Delete(tx, id)
	outputs.Delete(tx, id)
	tx.OnCommit(func() { s.eraseFiles(id) })
}

func newID() string {
	var id [6]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}
