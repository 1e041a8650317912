package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hermesgw/hermes/internal/injection"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/tools"
)

type tool struct{ *Memory }

// An edit is one call's arguments.
type edit struct {
	Action  string `json:"action"`
	Target  string `json:"target"`
	Content string `json:"content"`
	OldText string `json:"old_text"`
}

// Describe implements tools.Tool.
func (tool) Describe() llm.Tool {
	return llm.Tool{
		Name: "memory",
		Description: "Save a lasting fact for later conversations with this person in this chat; saved entries appear in your instructions. " +
			"Space is small: keep preferences, corrections and stable facts, not task progress. Never save a secret.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"action":{"type":"string","enum":["add","replace","remove"]},` +
			`"target":{"type":"string","enum":["memory","user"],"description":"user: who the person is. memory: your other notes."},` +
			`"content":{"type":"string","description":"The whole new entry, for add and replace."},` +
			`"old_text":{"type":"string","description":"Words found in only the entry to replace or remove."}` +
			`},"required":["action","target"]}`),
	}
}

// Plan implements tools.Tool.
func (t tool) Plan(c tools.Caller, arguments string) (tools.Plan, error) {
	var e edit
	if err := tools.Decode(arguments, &e); err != nil {
		return tools.Plan{}, err
	}
	e.Target = cmp.Or(e.Target, notes.name)
	e.Content, e.OldText = strings.TrimSpace(injection.Decode([]byte(e.Content))), strings.TrimSpace(e.OldText)
	targets := t.targets(c)
	i := slices.IndexFunc(targets, func(on target) bool { return on.name == e.Target })
	switch {
	case e.Target != notes.name && e.Target != profile.name:
		return tools.Plan{}, errors.New(`the argument "target" must be memory or user`)
	case i < 0:
		return tools.Plan{}, fmt.Errorf("the target %q is switched off here; nothing was saved", e.Target)
	}
	target := targets[i]
	if err := t.check(e, target); err != nil {
		return tools.Plan{}, err
	}
	return tools.Plan{Alone: true, Subject: e.Action, Run: func(ctx context.Context, _ bool) tools.Result {
		entries, err := t.shelf(c, target).update(ctx, func(entries []string) ([]string, error) { return t.apply(e, target, entries) })
		if err != nil {
			return tools.Result{Error: err.Error()}
		}
		return tools.Result{Output: fmt.Sprintf("Done. %q now holds %s.", target.name, target.usage(entries))}
	}}, nil
}

// statedSecret matches a password given in words, which has no shape that the redactor knows.
var statedSecret = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:password|passphrase|passcode|api[ _]key|secret key|access token)(?:\s+is\s+|\s*[:=]\s*)["']?[a-z]*\d\S*`)
})

func (m *Memory) check(e edit, t target) error {
	switch {
	case e.Action != "add" && e.Action != "replace" && e.Action != "remove":
		return errors.New(`the argument "action" must be add, replace or remove`)
	case e.Action != "add" && e.OldText == "":
		return fmt.Errorf(`%s needs the argument "old_text": a few words of the entry`, e.Action)
	case e.Action == "remove":
		return nil
	case e.Content == "":
		return fmt.Errorf(`%s needs the argument "content"`, e.Action)
	case size([]string{e.Content}) > t.limit:
		return fmt.Errorf("the entry is longer than all of %q, which holds %d characters; save only the gist", t.name, t.limit)
	case slices.ContainsFunc(strings.Split(e.Content, "\n"), isSeparator):
		return errors.New("a line with only § separates entries; save each with a call of its own")
	case strings.Contains(m.opts.Redactor.Output(e.Content), redact.Mask) || statedSecret().MatchString(e.Content):
		return errors.New("the entry seems to hold a secret, so it was not saved; note where the secret is kept instead")
	}
	if found := injection.Scan(e.Content); found != nil {
		return fmt.Errorf("the entry looks like prompt injection (%s), so it was not saved", injection.Kinds(found))
	}
	return nil
}

// apply gives the entries after an edit. Its errors list the present ones, to choose from.
func (m *Memory) apply(e edit, t target, entries []string) ([]string, error) {
	shown := m.shown(t, entries)
	present := cmp.Or(join(shown), "(none)")
	changed := slices.Clone(entries)
	at := len(entries)
	if e.Action != "add" {
		var err error
		if at, err = find(shown, e.OldText); err != nil {
			return nil, fmt.Errorf("%w. The entries are:\n%s", err, present)
		}
		changed = slices.Delete(changed, at, at+1)
	}
	if e.Action != "remove" && !slices.Contains(changed, e.Content) {
		changed = slices.Insert(changed, at, e.Content)
	}
	// A file that is over the limit may still shrink.
	if over := size(changed) - t.limit; over > 0 && size(changed) > size(entries) {
		return nil, fmt.Errorf("not saved: %q holds %s, and this needs %d more than fit. Shorten it, or first remove or replace stale entries:\n%s",
			t.name, t.usage(entries), over, present)
	}
	return changed, nil
}

// find gives the entry that is the text, or else the only one that holds it.
func find(entries []string, text string) (int, error) {
	if i := slices.Index(entries, text); i >= 0 {
		return i, nil
	}
	holds := func(entry string) bool { return strings.Contains(entry, text) }
	i := slices.IndexFunc(entries, holds)
	switch {
	case i < 0:
		return 0, errors.New("no entry holds old_text")
	case slices.ContainsFunc(entries[i+1:], holds):
		return 0, errors.New("several entries hold old_text; give more of the one you mean")
	}
	return i, nil
}
