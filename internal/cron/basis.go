package cron

import (
	"time"

	"github.com/hermesgw/hermes/internal/store"
)

// A basis is the clock by which the agenda was last written.
type basis struct {
	At   time.Time `json:"at"`
	Zone string    `json:"zone"`
}

var bases = store.NewTable[basis]("cron.basis")

const basisKey = "agenda"

func basisAt(now time.Time) basis {
	// The machine's zone is always called Local, so two offsets go with the name.
	winter := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).In(now.Location())
	return basis{At: now, Zone: now.Location().String() + winter.Format(" -0700") + winter.AddDate(0, 6, 0).Format(" -0700")}
}

func (b basis) holds(now time.Time) bool {
	return b.Zone == basisAt(now).Zone && b.At.Sub(now) < lateAfter
}

// align gives the time. If the zone has changed or the clock has gone back, it first plans the jobs anew.
func (s *Scheduler) align(tx *store.Tx) time.Time {
	now := s.now()
	was, _ := bases.Get(tx, basisKey)
	bases.Put(tx, basisKey, basisAt(now))
	if was.holds(now) {
		return now
	}
	afresh := was.Zone != basisAt(now).Zone || was.At.Sub(now) > correction
	for _, id := range jobs.Keys(tx, "") {
		j, _ := jobs.Get(tx, id)
		if j.State != Scheduled || !j.Next.After(now) || !j.Schedule.At.IsZero() {
			continue
		}
		if c, err := parseCalendar(j.Schedule.Expr); err != nil {
			j.Next = now.Add(min(j.Next.Sub(now), j.Schedule.Every))
		} else if afresh || c.hourly() {
			j.Next = j.Schedule.first(now)
		}
		s.save(tx, &j)
	}
	return now
}
