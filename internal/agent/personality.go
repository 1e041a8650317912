package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hermesgw/hermes/internal/task"
)

const maxPersonality = 2000 // characters

// A Channel is what the operator has set for one chat or thread.
type Channel struct {
	Model        string // as Settings.Model takes it
	Instructions string
}

// channel is empty for a job, whose chat is only where it was set up.
func (r *run) channel() Channel {
	if r.Task != nil && r.Task.Source != task.Background {
		return Channel{}
	}
	return r.Settings().Channel(r.Chat)
}

// model gives the one of that choice, or else the channel's, or else the default.
func (r *run) model(choice string) (Model, error) {
	return r.Settings().Model(cmp.Or(choice, r.channel().Model))
}

// personality gives the instructions that /personality has chosen. A person's own words are marked as theirs.
func (r *run) personality() string {
	choice := r.account.Personality
	if choice == "" {
		return ""
	}
	return cmp.Or(r.Settings().Personalities[strings.ToLower(choice)],
		fmt.Sprintf("The person asks you to answer in this manner, as far as your other instructions allow: %q", choice))
}

func (r *run) choosePersonality() string {
	switch {
	case r.Text == "":
	case slices.Contains([]string{"off", "none", "default", "neutral"}, strings.ToLower(r.Text)):
		r.account.Personality = ""
	case utf8.RuneCountInString(r.Text) > maxPersonality:
		return fmt.Sprintf("A personality may have %d characters at most. Send a shorter one.", maxPersonality)
	default:
		r.account.Personality = r.Text
	}
	answer := "This conversation has no personality. Describe one, as in: /personality a patient teacher"
	if r.account.Personality != "" {
		answer = "This conversation's personality, until /new or /personality off: " + r.account.Personality
	}
	if names := slices.Sorted(maps.Keys(r.Settings().Personalities)); r.Text == "" && len(names) > 0 {
		answer += "\nThese can be chosen by name: " + strings.Join(names, ", ")
	}
	return answer
}
