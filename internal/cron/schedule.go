package cron

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	maxScheduleText = 200
	maxSpan         = 100 * 365 * 24 * time.Hour
	scheduleForms   = `write "in 30m" or "2030-01-31T09:00" for one run, and "every 2h", "weekdays at 9am" or "0 9 * * MON-FRI" for many`
)

// A Schedule says when a job is due. One of At, Every and Expr is set.
type Schedule struct {
	Text  string        `json:"text"` // as it was written
	At    time.Time     `json:"at,omitzero"`
	Every time.Duration `json:"every,omitempty"`
	Expr  string        `json:"expr,omitempty"`
	// Zone, if set, takes the place of the gateway's time zone for Expr.
	Zone string `json:"zone,omitempty"`
}

// parseSchedule reads text as of now, whose location is the gateway's time zone.
func parseSchedule(text string, now time.Time) (Schedule, error) {
	words := strings.Fields(text)
	s := Schedule{Text: strings.Join(words, " ")}
	if len(words) == 0 || len(s.Text) > maxScheduleText {
		return s, errors.New("the schedule is missing or too long; " + scheduleForms)
	}
	if key, name, _ := strings.Cut(words[0], "="); key == "TZ" || key == "CRON_TZ" {
		zone, err := time.LoadLocation(name)
		if err != nil {
			return s, fmt.Errorf("there is no time zone %q; use a name such as Europe/Warsaw", name)
		}
		s.Zone, words, now = name, words[1:], now.In(zone)
	}
	if err := s.read(strings.ToLower(strings.Join(words, " ")), now); err != nil {
		return s, fmt.Errorf("the schedule %q %w", s.Text, err)
	}
	return s, nil
}

func (s *Schedule) read(text string, now time.Time) error {
	if span, ok := parseSpan(strings.TrimPrefix(strings.TrimPrefix(text, "in "), "@")); ok {
		if span < time.Second || span > maxSpan {
			return errors.New("must be from one second to 100 years")
		}
		if strings.HasPrefix(text, "in ") {
			s.At = now.Add(span).Round(0)
		} else {
			s.Every = span
		}
		return nil
	}
	if at, ok := parseMoment(text, now); ok {
		s.At = at
		if !at.After(now) {
			return fmt.Errorf("has passed; it is now %s", showTime(now))
		}
		if at.Sub(now) > maxSpan {
			return errors.New("is more than 100 years away")
		}
		return nil
	}
	s.Expr = text
	if expr, ok := parsePhrase(text); ok {
		s.Expr = expr
	} else if !strings.HasPrefix(text, "@") && len(strings.Fields(text)) != 5 {
		return errors.New("is not understood; " + scheduleForms)
	}
	c, err := parseCalendar(s.Expr)
	if err != nil {
		return fmt.Errorf("is not a cron expression of minute, hour, day, month and weekday (%w); %s", err, scheduleForms)
	}
	if c.next(now).IsZero() {
		return errors.New("names a date that never comes; check the day and the month")
	}
	return nil
}

// next gives the first due time after now of a job that was due at last, or zero if there is none.
// An interval keeps its rhythm, however late a run was.
func (s Schedule) next(last, now time.Time) time.Time {
	if s.Every > 0 {
		return now.Add(s.Every - now.Sub(last)%s.Every).Round(0)
	}
	c, err := parseCalendar(s.Expr)
	if err != nil {
		return time.Time{}
	}
	if zone, err := time.LoadLocation(s.Zone); s.Zone != "" && err == nil {
		now = now.In(zone)
	}
	return c.next(now)
}

// first gives the first due time of a job that starts now.
func (s Schedule) first(now time.Time) time.Time {
	if !s.At.IsZero() {
		return s.At
	}
	return s.next(now, now)
}

// shortestGap is the least time between two runs.
func (s Schedule) shortestGap() time.Duration {
	if s.Every > 0 {
		return s.Every
	}
	if c, err := parseCalendar(s.Expr); err == nil {
		return c.shortestGap()
	}
	return maxSpan
}

func showTime(t time.Time) string { return t.Format("Mon 2006-01-02 15:04:05 MST") }
