package cron

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/store"
)

const (
	maxPrompt = 32 << 10
	maxName   = 100
	maxList   = 20
	maxWord   = 1000 // of a path, a target or a skill's name
)

// edit applies a request to a new job or to a copy of a stored one.
func (s *Scheduler) edit(tx *store.Tx, a Actor, j *Job, r Request, now time.Time) error {
	if r.Action == "update" && !r.changes() {
		return errors.New("say what to change, such as the schedule or the prompt")
	}
	s.fill(&j.Work, r)
	j.Shared, j.Reason = j.Shared && a.Chat.Group, ""
	if err := j.plan(r, now); err != nil {
		return err
	}
	role, err := s.check(j)
	if err != nil {
		return err
	}
	if len(r.Deliver) > 0 {
		if _, err := s.targets(j, role); err != nil {
			return err
		}
	}
	if r.Skills != nil {
		if i := slices.IndexFunc(j.Skills, func(name string) bool { return !s.HasSkill(name) }); i >= 0 {
			return fmt.Errorf("there is no skill %.64q, so every run would fail; choose one from the list of skills", j.Skills[i])
		}
	}
	if r.ContextFrom == nil {
		return nil
	}
	return j.resolveContext(tx, a, role)
}

// resolveContext puts ids in place of the names in ContextFrom. Both the actor and the creator must be able to read those jobs.
func (j *Job) resolveContext(tx *store.Tx, a Actor, creator authz.Role) error {
	for i, name := range j.ContextFrom {
		if name == "self" {
			j.ContextFrom[i] = j.ID
			continue
		}
		other, err := find(tx, a, name)
		if err != nil {
			return err
		}
		if !a.reads(other) || !j.creator(creator).reads(other) {
			return fmt.Errorf("job %s is someone else's, so its answers cannot be used", other.ID)
		}
		j.ContextFrom[i] = other.ID
	}
	return nil
}

func (r Request) changes() bool {
	return r.Schedule+r.Prompt+r.Name != "" || len(r.Deliver) > 0 || r.Repeat != nil || r.NoAgent != nil ||
		cmp.Or(r.Skills, r.ContextFrom) != nil || cmp.Or(r.Script, r.Workdir, r.Model) != nil
}

func (s *Scheduler) fill(w *Work, r Request) {
	w.Name = cmp.Or(prose.OneLine(s.Redact(r.Name)), w.Name)
	w.Prompt = cmp.Or(strings.TrimSpace(s.Redact(r.Prompt)), w.Prompt)
	if len(r.Deliver) > 0 {
		w.Deliver = nil
	}
	for _, target := range r.Deliver {
		platform, rest, _ := strings.Cut(target, ":")
		w.Deliver = append(w.Deliver, strings.TrimSuffix(strings.ToLower(platform)+":"+strings.TrimSpace(rest), ":"))
	}
	if r.Skills != nil {
		w.Skills = append([]string(nil), *r.Skills...) // nil if empty, as it is once stored
	}
	if r.ContextFrom != nil {
		w.ContextFrom = append([]string(nil), *r.ContextFrom...)
	}
	if r.Script != nil {
		w.Script = strings.TrimSpace(*r.Script)
	}
	if r.NoAgent != nil {
		w.NoAgent = bool(*r.NoAgent)
	}
	if r.Workdir != nil {
		w.Workdir = expandHome(strings.TrimSpace(*r.Workdir))
	}
	if r.Model != nil {
		w.Model = strings.TrimSpace(*r.Model)
	}
}

// plan applies a request's schedule and repeat. A completed job that gains runs is scheduled again.
func (j *Job) plan(r Request, now time.Time) (err error) {
	if r.Repeat != nil {
		if j.Repeat = int(*r.Repeat); j.Repeat < 0 {
			return errors.New("repeat is a number of runs, or 0 for no end")
		}
	}
	switch {
	case r.Schedule != "" || r.Action == "create":
		if j.Schedule, err = parseSchedule(r.Schedule, now); err != nil {
			return err
		}
		j.Next = j.Schedule.first(now)
		if j.spent() || j.State == Completed {
			j.Runs = 0
		}
	case j.spent():
		j.Next = time.Time{}
	case j.Next.IsZero() && r.Repeat != nil:
		j.Next = j.Schedule.next(now, now)
	}
	if r.Repeat != nil && j.Repeat > 1 && !j.Schedule.At.IsZero() {
		return fmt.Errorf(`the schedule %q is a single run; to repeat, write one such as "every 30m"`, j.Schedule.Text)
	}
	if j.State == Completed && !j.Next.IsZero() {
		j.State = Scheduled
	}
	return nil
}

// check says why a job cannot run as it is, and gives its creator's role.
func (s *Scheduler) check(j *Job) (authz.Role, error) {
	role, err := s.role(j)
	if err = cmp.Or(err, s.permit(j, role), j.checkWork()); err != nil {
		return role, err
	}
	if when := j.Schedule; when.At.IsZero() && when.Every == 0 && when.Expr == "" {
		return role, errors.New("the job has no usable schedule; edit it to give it one")
	}
	if j.Script != "" {
		_, err = s.scriptPath(j.Script)
	}
	return role, err
}

func (w *Work) checkWork() error {
	words := slices.Concat(w.Deliver, w.Skills, w.ContextFrom, []string{w.Script, w.Workdir, w.Model})
	switch {
	case w.NoAgent && w.Script == "":
		return errors.New("a job without the agent needs a script")
	case w.Prompt == "" && len(w.Skills) == 0 && !w.NoAgent:
		return errors.New("a job needs a prompt, a skill, or a script with no-agent")
	case len(w.Prompt) > maxPrompt:
		return fmt.Errorf("the prompt is over %d KiB; put the details in a file or a skill", maxPrompt>>10)
	case utf8.RuneCountInString(w.Name) > maxName:
		return fmt.Errorf("the name is over %d characters; shorten it", maxName)
	case max(len(w.Deliver), len(w.Skills), len(w.ContextFrom)) > maxList:
		return fmt.Errorf("a job takes at most %d targets, skills or other jobs", maxList)
	case slices.ContainsFunc(words, func(word string) bool { return len(word) > maxWord }):
		return fmt.Errorf("a path, target or name is over %d bytes", maxWord)
	case w.Workdir != "" && !filepath.IsAbs(w.Workdir):
		return errors.New("the working folder must be a full path")
	}
	return nil
}
