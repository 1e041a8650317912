package approval

import (
	"slices"
	"strings"

	"github.com/hermesgw/hermes/approval/shell"
)

// A Decision is what happens to a command.
type Decision string

// The decisions. The zero value is none of them, and runs nothing.
const (
	Allow Decision = "allow"
	Ask   Decision = "ask"
	Block Decision = "block"
)

// A Verdict is the policy's answer about one command.
type Verdict struct {
	Decision Decision `json:"verdict"`
	// Findings lists all that was found, whether or not something covers it.
	Findings []Finding `json:"findings"`
	// Because explains a decision that the findings do not explain by themselves.
	Because string `json:"because,omitempty"`
	// Unconfined says that the command runs outside the sandbox, if it runs.
	Unconfined bool `json:"unconfined,omitempty"`
	// ForOwners says that the prompt goes to the owners, and not to the asker.
	ForOwners bool `json:"for_owners,omitempty"`
	// Leaving says why an owner has to let it out.
	Leaving string `json:"-"`
	// Scope is what approving it for the session or for always would cover.
	Scope Scope `json:"-"`
}

// A Finding is one reason not to run a command unasked.
type Finding struct {
	Class   string   `json:"class"`
	Level   Decision `json:"level"`
	Detail  string   `json:"detail,omitempty"`
	Command string   `json:"command,omitempty"` // the part that raised it
	Why     string   `json:"-"`                 // what the class means
	// CoveredBy names the setting or grant that approves it, if any.
	CoveredBy string `json:"covered_by,omitempty"`

	cover cover
	// lasting marks a class whose harm stays.
	lasting bool
}

// cover says what can stand in for a person's answer about a finding.
type cover int

const (
	coverNever cover = iota
	coverExact       // only an entry for this very command
	coverClass       // an entry for its class too, and smart review
)

func (f Finding) String() string {
	if f.Detail == "" {
		return f.Class
	}
	return f.Class + ": " + f.Detail
}

func findingOf(f shell.Finding) Finding {
	found := Finding{Class: f.Class.Name, Level: Ask, Detail: f.Detail, Command: f.Subject(), Why: f.Class.Why, cover: coverClass}
	found.lasting = f.Class.Lasts()
	if f.Class.Level == shell.Block {
		found.Level, found.cover = Block, coverNever
	} else if f.Class.Destructive {
		found.cover = coverExact
	}
	return found
}

// open lists the findings that nothing covers.
func (v Verdict) open() []Finding {
	return slices.DeleteFunc(slices.Clone(v.Findings), func(f Finding) bool { return f.CoveredBy != "" })
}

// Reasons says, without repeats, why the command is blocked or needs an answer.
func (v Verdict) Reasons() []string {
	hardline := slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Level == Block })
	var reasons []string
	seen := map[string]bool{}
	for _, f := range v.open() {
		if text := f.String(); (f.Level == Block || !hardline) && !seen[text] {
			seen[text] = true
			reasons = append(reasons, text)
		}
	}
	if v.Because != "" {
		reasons = append(reasons, v.Because)
	}
	return reasons
}

// Lasts reports whether the command was found to do something that cannot simply be done the other way.
func (v Verdict) Lasts() bool {
	return slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.lasting })
}

// Explain is Reasons as one sentence.
func (v Verdict) Explain() string { return strings.Join(v.Reasons(), "; ") }

// Grounds is Explain with what was found and covered, for the record.
func (v Verdict) Grounds() string {
	grounds := v.Reasons()
	for _, f := range v.Findings {
		if text := f.Class + ", covered by " + f.CoveredBy; f.CoveredBy != "" && !slices.Contains(grounds, text) {
			grounds = append(grounds, text)
		}
	}
	return strings.Join(grounds, "; ")
}
