package approval

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
)

// A Suggestion is an entry for command_allowlist that would have saved some prompts.
type Suggestion struct {
	Entry    string `json:"pattern"`
	Class    bool   `json:"class_key"`
	Approved int    `json:"count"`
}

// Suggest proposes entries for commands that were approved at least minCount times, most
// frequent first. It leaves out destructive commands, and those that an entry would not
// change: already covered, denied, or bound for a person by approvals.ask.
func (p *Policy) Suggest(approved []Record, minCount int) []Suggestion {
	rules, counts := p.Rules(), map[Suggestion]int{}
	for _, r := range approved {
		a := p.analyze(r.Command, sandbox.Place{Dir: r.Dir, Home: r.Home})
		_, denied := rules.deny.Match(a)
		_, asked := rules.ask.Match(a)
		uncovered := slices.ContainsFunc(a.Findings, func(f shell.Finding) bool { return !rules.allowlist.Covers(a, f) })
		if entry, class, ok := shell.Suggestion(a); ok && uncovered && !denied && !asked && !strings.Contains(entry, redact.Mask) {
			counts[Suggestion{Entry: entry, Class: class}]++
		}
	}
	suggestions := []Suggestion{}
	for s, n := range counts {
		s.Approved = n
		if n >= minCount {
			suggestions = append(suggestions, s)
		}
	}
	slices.SortFunc(suggestions, func(a, b Suggestion) int {
		return cmp.Or(cmp.Compare(b.Approved, a.Approved), cmp.Compare(a.Entry, b.Entry))
	})
	return suggestions
}
