package cron

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// parseSpan reads "30m", "1h30m", "every 2 hours" or "every hour".
func parseSpan(text string) (span time.Duration, ok bool) {
	text, every := strings.CutPrefix(text, "every ")
	if every && unitOf(text) > 0 {
		return unitOf(text), true
	}
	var total float64
	for text != "" {
		rest := strings.TrimLeft(text, "0123456789.")
		n, err := strconv.ParseFloat(text[:len(text)-len(rest)], 64)
		rest = strings.TrimLeft(rest, " ")
		text = strings.TrimLeftFunc(rest, unicode.IsLetter)
		unit := unitOf(rest[:len(rest)-len(text)])
		if err != nil || unit == 0 {
			return 0, false
		}
		total, text, ok = total+n*float64(unit), strings.TrimLeft(text, " "), true
	}
	return time.Duration(math.Min(total, 2*float64(maxSpan))), ok
}

func unitOf(word string) time.Duration {
	switch word {
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}

// parseMoment reads an ISO time, or "at 9am", "today at 9am" or "tomorrow at 9am".
func parseMoment(text string, now time.Time) (time.Time, bool) {
	day, when, _ := strings.Cut(" "+text, " at ")
	if hour, minute, ok := parseTimeOfDay(when); ok {
		on := func(days int) time.Time {
			return instant(time.Date(now.Year(), now.Month(), now.Day()+days, hour, minute, 0, 0, time.UTC), now.Location())
		}
		switch {
		case day == " tomorrow", day == "" && !on(0).After(now):
			return on(1), true
		case day == " today", day == "":
			return on(0), true
		}
	}
	return parseISO(text, now.Location())
}

// parseISO takes a time without an offset to be in zone.
func parseISO(text string, zone *time.Location) (time.Time, bool) {
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if wall, err := time.Parse(layout, text); err == nil {
			return instant(wall, zone), true
		}
		for _, offset := range []string{"Z07:00", "Z0700", "Z07"} {
			if at, err := time.Parse(layout+offset, text); err == nil {
				return at.UTC(), true
			}
		}
	}
	return time.Time{}, false
}

func parseTimeOfDay(text string) (hour, minute int, ok bool) {
	text = strings.NewReplacer(" am", "am", " pm", "pm", "noon", "12pm", "midnight", "12am").Replace(text)
	for _, layout := range []string{"3pm", "3:04pm", "15:04", "15"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Hour(), t.Minute(), true
		}
	}
	return 0, 0, false
}

// parsePhrase turns "weekdays at 9am" or "every mon, thu 18:30" into a cron expression.
func parsePhrase(text string) (expr string, ok bool) {
	words := strings.Fields(strings.ReplaceAll(strings.TrimPrefix(text, "every "), ",", " "))
	var days []string
	for ; len(words) > 0; words = words[1:] {
		if day := daysOf(words[0]); day != "" {
			days = append(days, day)
		} else if words[0] != "and" && words[0] != "at" && words[0] != "on" {
			break
		}
	}
	hour, minute, ok := parseTimeOfDay(strings.Join(words, " "))
	return fmt.Sprintf("%d %d * * %s", minute, hour, strings.Join(days, ",")), ok && len(days) > 0
}

func daysOf(word string) string {
	switch word = strings.TrimSuffix(word, "s"); word {
	case "day", "daily":
		return "*"
	case "weekday":
		return "1-5"
	case "weekend":
		return "0,6"
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), word) {
			return strconv.Itoa(int(day))
		}
	}
	return ""
}
