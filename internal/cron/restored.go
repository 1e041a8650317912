package cron

import (
	"maps"
	"reflect"

	"github.com/hermesgw/hermes/internal/store"
)

// Standing holds the jobs of a database that a backup is to replace.
type Standing map[string]Job

// StandingJobs reads them.
func StandingJobs(tx *store.Tx) Standing { return maps.Collect(jobs.Scan(tx, "")) }

// PauseOthers pauses, in a backup's database, each scheduled job that no longer stands as it did. It counts them.
func (s Standing) PauseOthers(tx *store.Tx) (paused int) {
	for _, id := range jobs.Keys(tx, "") {
		j, _ := jobs.Get(tx, id)
		now, found := s[id]
		if j.State == Scheduled && (!found || now.State == Paused || now.Schedule.Text != j.Schedule.Text || now.Repeat != j.Repeat || !reflect.DeepEqual(now.Work, j.Work)) {
			j.State, j.Asked, j.Reason = Paused, false, "it was removed, paused or changed after the backup that was restored"
			put(tx, &j)
			paused++
		}
	}
	return paused
}

// SkipDue drops the runs that are due in a restored database, since they may have taken
// place after its backup. A job that has no later run is paused.
func (s *Scheduler) SkipDue(tx *store.Tx) {
	now := s.now()
	for _, id := range jobs.Keys(tx, "") {
		j, _ := jobs.Get(tx, id)
		j.Asked = false
		if j.State == Scheduled && !j.Next.IsZero() && !j.Next.After(now) {
			// A job with a set number of runs may have had them all.
			if next := j.Schedule.next(j.Next, now); !next.IsZero() && j.Repeat == 0 {
				j.Next = next
			} else {
				j.State, j.Reason = Paused, "it fell due after the backup that was restored, so it may have run already"
			}
		}
		s.save(tx, &j)
	}
}
