package cron

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hermesgw/hermes/internal/tools"
)

// A Request is one operation, from the tool, /cron or the command line. What is nil or empty stays as it is.
type Request struct {
	Action string `json:"action"`
	// Job is an id or a name.
	Job string `json:"job_id,omitempty"`

	Schedule    string        `json:"schedule,omitempty"`
	Prompt      string        `json:"prompt,omitempty"`
	Name        string        `json:"name,omitempty"`
	Deliver     List          `json:"deliver,omitempty"`
	Repeat      *tools.Number `json:"repeat,omitempty"`
	Skills      *List         `json:"skills,omitempty"`
	Script      *string       `json:"script,omitempty"`
	NoAgent     *tools.Flag   `json:"no_agent,omitempty"`
	Workdir     *string       `json:"workdir,omitempty"`
	ContextFrom *List         `json:"context_from,omitempty"`
	Model       *string       `json:"model,omitempty"`
}

// A List is words, which may also be written as one text with commas.
type List []string

// UnmarshalJSON implements json.Unmarshaler.
func (l *List) UnmarshalJSON(data []byte) error {
	all := make([]string, 1)
	if json.Unmarshal(data, &all[0]) != nil && json.Unmarshal(data, &all) != nil {
		return fmt.Errorf("%.40s is not a list of texts", data)
	}
	*l = *new(List).with(strings.Join(all, ","))
	return nil
}

func (l *List) with(text string) *List {
	all := List{}
	if l != nil {
		all = append(all, *l...)
	}
	for word := range strings.SplitSeq(text, ",") {
		if word = strings.TrimSpace(word); word != "" {
			all = append(all, word)
		}
	}
	return &all
}

// An Option is a flag of /cron and of the command line.
type Option struct {
	Name, Help string
	// A Switch takes no value, and is set to "true".
	Switch bool
	Set    func(value string) error
}

// Options gives the flags that fill in r.
func (r *Request) Options() []Option {
	option := func(name, help string, set func(string)) Option {
		return Option{Name: name, Help: help, Set: func(v string) error { set(v); return nil }}
	}
	agent := func(name, help string, off bool) Option {
		return Option{Name: name, Help: help, Switch: true, Set: func(v string) error {
			on, err := strconv.ParseBool(v)
			r.NoAgent = new(tools.Flag(on == off))
			return err
		}}
	}
	return []Option{
		option("schedule", "`WHEN` it runs", func(v string) { r.Schedule = v }),
		option("prompt", "the `TEXT` that the agent is given", func(v string) { r.Prompt = v }),
		option("name", "a `NAME` for lists and headings", func(v string) { r.Name = v }),
		option("deliver", "`TARGETS`, with commas: origin, local, all or PLATFORM[:CHAT[:THREAD]]", func(v string) { r.Deliver = *r.Deliver.with(v) }),
		option("skill", "load the skill `NAME` first; may be repeated", func(v string) { r.Skills = r.Skills.with(v) }),
		option("script", "run this `FILE` of HERMES_HOME/scripts first, and give the agent its output", func(v string) { r.Script = &v }),
		option("workdir", "the `FOLDER` where commands start", func(v string) { r.Workdir = &v }),
		option("context-from", "give the agent the latest answer of this `JOB`; may be repeated", func(v string) { r.ContextFrom = r.ContextFrom.with(v) }),
		option("model", "the `MODEL`, as /model takes it", func(v string) { r.Model = &v }),
		agent("no-agent", "deliver the script's output, without the model", true),
		agent("agent", "undo --no-agent", false),
		{Name: "repeat", Help: "stop after `N` runs; 0 for never", Set: func(v string) error {
			n, err := strconv.ParseUint(v, 10, 31)
			r.Repeat = new(tools.Number(n))
			if err != nil {
				return errors.New("--repeat takes a whole number, or 0 for no end")
			}
			return nil
		}},
	}
}
