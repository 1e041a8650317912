package approval

import "github.com/hermesgw/hermes/approval/shell"

// A Mode says who decides about a flagged command.
type Mode string

// The values of approvals.mode. Any other counts as Manual.
const (
	Manual Mode = "manual"
	Smart  Mode = "smart"
	Off    Mode = "off"
)

// An Origin says who or what started a turn.
type Origin string

// The origins. Only in a Chat is there a person to ask.
const (
	Chat        Origin = "chat"
	Cron        Origin = "cron"
	SingleQuery Origin = "single_query"
	Unattended  Origin = "unattended" // webhooks and the API server
	Background  Origin = "background" // /bg
)

// Settings are the operator's command policy.
type Settings struct {
	Mode Mode
	// YOLO says that prompts are off for every session.
	YOLO bool
	// Deny and Ask are globs. Allowlist and Outside are entries for shell.CompileAllowlist.
	Deny, Ask, Allowlist, Outside []string
	// SmartPolicy is the operator's guidance for smart review.
	SmartPolicy string
	// OwnersApprove sends every prompt of a member to the owners.
	OwnersApprove bool
	// Approves holds the origins whose flagged commands run although nobody can be asked.
	Approves map[Origin]bool
	Tirith   Tirith
}

// Rules are Settings made ready for matching.
type Rules struct {
	Settings
	deny, ask          *shell.Globs
	allowlist, outside *shell.Allowlist
}

// Compile prepares settings for use.
func Compile(s Settings) *Rules {
	return &Rules{
		Settings:  s,
		deny:      shell.CompileGlobs(s.Deny),
		ask:       shell.CompileGlobs(s.Ask),
		allowlist: shell.CompileAllowlist(s.Allowlist),
		outside:   shell.CompileAllowlist(s.Outside),
	}
}
