package approval

import (
	"slices"

	"github.com/hermesgw/hermes/approval/shell"
)

// A Scope is what a standing approval covers. The zero value offers none.
type Scope struct {
	Classes []string `json:"classes,omitempty"` // any command of these classes
	Exact   bool     `json:"exact,omitempty"`   // this command, to the letter
	Outside bool     `json:"outside,omitempty"` // this command, outside the sandbox
	Folder  string   `json:"folder,omitempty"`  // if set, Exact and Outside hold only there
}

// Offered reports whether there is anything to approve for longer than once.
func (s Scope) Offered() bool { return len(s.Classes) > 0 || s.Exact || s.Outside }

// scope covers classes only if none of them is destructive and the command is not asking to leave
// the sandbox. It takes in what only YOLO or this session covers, since "always" outlasts those.
func (v Verdict) scope() Scope {
	leaving := v.Leaving != ""
	scope := Scope{Outside: leaving}
	for _, f := range v.Findings {
		switch {
		case f.CoveredBy == byAllowlist:
		case f.cover == coverNever:
			return Scope{}
		case f.cover == coverExact || leaving:
			scope.Exact = true
		case !slices.Contains(scope.Classes, f.Class):
			scope.Classes = append(scope.Classes, f.Class)
		}
	}
	if scope.Exact {
		scope.Classes = nil
	}
	return scope
}

// entries gives what the scope adds to an allowlist and to the list of commands that run outside.
func (s Scope) entries(command string) (allowlist, outside []string) {
	allowlist = s.Classes
	entry := shell.Exact(command)
	if s.Folder != "" {
		entry = shell.ExactIn(s.Folder, command)
	}
	if s.Exact {
		allowlist = []string{entry}
	}
	if s.Outside {
		outside = []string{entry}
	}
	return allowlist, outside
}
