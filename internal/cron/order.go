package cron

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hermesgw/hermes/internal/tools"
)

const (
	orderHelp = `/cron lists your jobs, and /cron status sums them up.
/cron add SCHEDULE PROMPT, as in: /cron add weekdays at 9am Summarise the news
/cron edit JOB --schedule "every 2h" --prompt "…"
/cron show|pause|resume|run|remove JOB
add and edit also take --name, --deliver, --repeat, --skill, --script, --no-agent, --workdir and --context-from.`

	// maxScheduleWords is how far into an unquoted text a schedule may reach.
	maxScheduleWords = 12
)

// Order answers the chat command /cron, in plain text.
func (m Manager) Order(_ context.Context, c tools.Caller, argument string) string {
	r, err := parseOrder(argument)
	if r.Action == "help" {
		return orderHelp
	}
	var reply Reply
	if err == nil {
		reply, err = m(actor(c), r)
	}
	switch {
	case err != nil:
		return fmt.Sprintf("Nothing was changed: %v.\n/cron help shows the forms.", err)
	case r.Action == "list" && len(reply.Jobs) == 0:
		return reply.Text + "\n\n" + orderHelp
	}
	return reply.Text
}

func parseOrder(text string) (r Request, err error) {
	verb, text := cutWord(text)
	r.Action = action(verb)
	if verb == "" {
		r.Action = "list"
	}
	if text, err = r.cutOptions(text); err != nil {
		return r, err
	}
	if r.Action != "create" {
		r.Job = unquote(text)
		return r, nil
	}
	if r.Schedule == "" {
		r.Schedule, text = cutSchedule(text)
	}
	if r.Prompt == "" {
		r.Prompt = unquote(text)
	}
	return r, nil
}

// cutOptions takes the options out of text, and leaves all else as it was typed.
func (r *Request) cutOptions(text string) (string, error) {
	var kept strings.Builder
	options := r.Options()
	for text != "" {
		word, rest := cutWord(text)
		name, _, hasValue := strings.Cut(strings.TrimLeft(word, "-—–"), "=") // phones turn -- into a dash
		typed := strings.TrimSpace(text[:len(text)-len(rest)])
		i := slices.IndexFunc(options, func(o Option) bool { return o.Name == name })
		if i < 0 || typed != word || strings.HasPrefix(word, name) {
			kept.WriteString(text[:len(text)-len(rest)])
			text = rest
			continue
		}
		value := "true"
		if hasValue {
			value, rest = cutWord(text[strings.IndexByte(text, '=')+1:])
		} else if !options[i].Switch {
			if rest == "" {
				return "", fmt.Errorf("--%s needs a value", name)
			}
			value, rest = cutWord(rest)
		}
		if err := options[i].Set(value); err != nil {
			return "", err
		}
		text = rest
	}
	return strings.TrimSpace(kept.String()), nil
}

// cutSchedule takes a schedule in quotes, or else the most words that have the form of one.
// If none do, it takes them all, so that the refusal shows what was tried.
func cutSchedule(text string) (schedule, rest string) {
	if word, rest := cutWord(text); !strings.HasPrefix(text, word) {
		return word, rest
	}
	schedule = text
	for tail, n := text, 0; tail != "" && n < maxScheduleWords; n++ {
		_, tail = cutWord(tail)
		head := text[:len(text)-len(tail)]
		// Whether its time has passed is judged later, in the gateway's zone.
		if s, err := parseSchedule(head, time.Now()); err == nil || !s.At.IsZero() {
			schedule, rest = head, tail
		}
	}
	return strings.TrimSpace(schedule), rest
}

// cutWord takes the first word, or the first words if they are in double quotes.
func cutWord(text string) (word, rest string) {
	const quotes = `"“”„`
	text = strings.TrimSpace(text)
	if first, size := utf8.DecodeRuneInString(text); strings.ContainsRune(quotes, first) {
		if end := strings.IndexAny(text[size:], quotes); end >= 0 {
			_, closing := utf8.DecodeRuneInString(text[size+end:])
			return text[size : size+end], strings.TrimSpace(text[size+end+closing:])
		}
	}
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

// unquote drops the quotes around a whole text.
func unquote(text string) string {
	if word, rest := cutWord(text); rest == "" {
		return word
	}
	return text
}
