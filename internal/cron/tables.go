package cron

import (
	"time"

	"github.com/hermesgw/hermes/internal/store"
)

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
