// Package config reads the gateway's settings from config.yaml, .env and the
// process environment, and follows edits to the files.
//
// Every setting is one row in the table that keys.go puts together.
// docs/settings.md is the reference.
package config

import (
	"time"

	"github.com/hermesgw/hermes/internal/tools/mcp"
)

// Settings is one snapshot of the configuration. It is shared: never change it.
type Settings struct {
	Access    Access
	Listening map[string]Listening // by platform
	Telegram  Telegram
	Discord   Discord
	Slack     Slack
	WhatsApp  WhatsApp
	Email     Email
	Webhooks  Webhooks
	APIServer APIServer
	Monitor   Listener
	// Unpaced turns off the pacing of sends on every platform.
	Unpaced bool
	// EditInterval is the least time between edits of a streamed reply, and
	// Cursor ends its text until it is whole.
	EditInterval time.Duration
	Cursor       string
	// Transcription is zero if voice messages cannot be transcribed. Then
	// TranscriptionProblem says why, and what to do next.
	Transcription        Transcription
	TranscriptionProblem string
	// Models is the main model, then its fallbacks. When it is empty,
	// ModelProblem says what is missing and what to do next.
	Models               []Model
	ModelProblem         string
	Agent                Agent
	Approvals            Approvals
	Terminal             Terminal
	Security             Security
	FileMutationVerifier bool
	Audit                Audit
	Compression          Compression
	Checkpoints          Checkpoints
	Sessions             Sessions
	Upkeep               Upkeep
	Memory               Memory
	Cron                 Cron
	Web                  Web // zero if there is no search service
	Browser              Browser
	MCP                  []mcp.Server // the enabled ones, by name
	// Secrets holds the value of every configured secret, for redaction.
	Secrets  []string
	Warnings []string
	// Unsupported names the settings of Hermes Agent that are set, and have no effect.
	Unsupported []string

	keys   []*key
	loaded *loader // for the questions that are asked later
}

// Agent configures the tool loop.
type Agent struct {
	MaxTurns int
}

// Approvals is the command policy.
type Approvals struct {
	Mode                 string // "smart", "manual" or "off"
	Timeout              time.Duration
	Deny, Ask, Allowlist []string
	SmartPolicy          string
	// Approvers says who answers a member's prompt: "self" or "owners".
	Approvers string

	CronApprove, SingleQueryApprove, UnattendedApprove bool

	YOLO bool

	// ConfirmSlash makes /clear, /new, /reset and /undo ask first, and ConfirmMCPReload /reload-mcp.
	ConfirmSlash, ConfirmMCPReload bool
}

// Compression says when a long conversation is summarised.
type Compression struct {
	Enabled     bool
	Threshold   float64 // the share of the model's context at which it starts
	ProtectLast int     // how many of the newest messages stay as they are
}

// Sessions says how long an idle conversation is kept.
type Sessions struct {
	AutoPrune     bool
	RetentionDays int
}

// KeepDays is 0 if conversations are kept for ever.
func (s Sessions) KeepDays() int {
	if !s.AutoPrune {
		return 0
	}
	return s.RetentionDays
}

// Memory says which notes the agent keeps: its own, and those about the person.
type Memory struct {
	Enabled, UserProfile bool
	// Owner holds the accounts, as "platform:id", of the person whom Hermes Agent's memories are about.
	Owner []string
}

// MemoryOwnerKey sets Memory.Owner.
const MemoryOwnerKey = "memory.owner"

// Browser configures the browser tools.
type Browser struct {
	Path string // of Chromium; empty to look for it
}

// Security is the URL policy and the content scanner.
type Security struct {
	AllowPrivateURLs bool
	Blocklist        []string // domains; empty unless the blocklist is enabled
	Tirith           Tirith
}

// Tirith configures the scanner of that name.
type Tirith struct {
	Enabled  bool
	Path     string
	Timeout  time.Duration
	FailOpen bool
}
