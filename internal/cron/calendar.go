package cron

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	robfig "github.com/robfig/cron/v3"
)

// A calendar is a cron expression. The library reads it, but would skip a time that summer time
// leaves out and run twice at one that it repeats, so those days are worked out here.
type calendar struct {
	spec robfig.SpecSchedule
}

func parseCalendar(expr string) (calendar, error) {
	if strings.Contains(expr, "=") { // the library panics on some TZ= prefixes
		return calendar{}, errors.New("TZ= must come first, in capitals")
	}
	if fields := strings.Fields(expr); len(fields) == 5 {
		expr = strings.Join(fields[:4], " ") + " " + sundayAsZero(fields[4])
	}
	parsed, err := robfig.ParseStandard(expr)
	if err != nil {
		return calendar{}, err
	}
	spec, ok := parsed.(*robfig.SpecSchedule)
	if !ok || min(spec.Minute, spec.Hour, spec.Dom, spec.Month, spec.Dow) == 0 {
		return calendar{}, errors.New("a field is empty")
	}
	return calendar{*spec}, nil
}

// sundayAsZero rewrites the weekdays 7, 5-7 and fri-sun, which crontabs allow and the library does not.
func sundayAsZero(field string) string {
	parts := strings.Split(field, ",")
	for i, part := range parts {
		span, stepText, _ := strings.Cut(part, "/")
		from, to, _ := strings.Cut(span, "-")
		first, err := strconv.Atoi(cmp.Or(daysOf(from), from))
		step, _ := strconv.Atoi(cmp.Or(stepText, "1"))
		switch {
		case part == "7":
			parts[i] = "0"
		case err == nil && step > 0 && (to == "7" || to == "sun" && first > 0):
			parts[i] = from + "-6/" + strconv.Itoa(step)
			if (7-first)%step == 0 {
				parts[i] += ",0"
			}
		}
	}
	return strings.Join(parts, ",")
}

// hourly reports a calendar that names no hour of the day. It follows real time through a change of clocks.
func (c calendar) hourly() bool {
	const allHours = 1<<24 - 1
	return c.spec.Hour&allHours == allHours
}

// next gives the first match after now, in now's location, or zero if none comes.
func (c calendar) next(now time.Time) time.Time {
	if c.hourly() {
		return c.spec.Next(now)
	}
	for wall := c.spec.Next(wallClock(now)); !wall.IsZero(); wall = c.spec.Next(wall) {
		if at := instant(wall, now.Location()); at.After(now) {
			return at
		}
	}
	return time.Time{}
}

// shortestGap takes every day to match.
func (c calendar) shortestGap() time.Duration {
	const day = 24 * 60
	gap, last := day, -day
	for minute := range 2 * day {
		if c.spec.Hour>>(minute/60%24)&1 == 1 && c.spec.Minute>>(minute%60)&1 == 1 {
			gap, last = min(gap, minute-last), minute
		}
	}
	return time.Duration(gap) * time.Minute
}

// wallClock is what clocks show at t, written as a time in UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instant is the first moment at which the clocks of a zone show wall, or jump past it.
func instant(wall time.Time, zone *time.Location) time.Time {
	t := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), zone)
	start, end := t.ZoneBounds()
	switch shown := wallClock(t); {
	case shown.After(wall):
		return start
	case shown.Before(wall):
		return end
	}
	_, offsetBefore := start.Add(-time.Second).In(zone).Zone()
	if earlier := wall.Add(-time.Duration(offsetBefore) * time.Second); earlier.Before(start) {
		return earlier.In(zone)
	}
	return t
}
