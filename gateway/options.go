package gateway

import (
	"context"
	"log/slog"
	"time"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/budget"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

// Options configure a Gateway.
type Options struct {
	DB         *store.DB
	Adapters   []platforms.Adapter
	Agent      Agent
	Settings   Settings
	Authorizer authz.Authorizer
	Budgets    budget.Budgets
	Trail      *audit.Trail
	Log        *slog.Logger
	// Spool is the folder for files that wait to be sent.
	Spool string
	// Redact masks the operator's secrets in what people send, before it is stored.
	Redact func(string) string

	// Setup describes the settings in force for a conversation, a line each, for /status.
	// A group is told less than an owner in private.
	Setup func(conversation string, role authz.Role, chat platforms.Chat) []string
	// Expelled is called in the commit in which someone loses their tools, with the conversations that they may have had.
	Expelled func(tx *store.Tx, platform, user string, conversations []string)
	// Restart has the daemon stop and start again, or says why it cannot.
	Restart func() error
	// Tidy, if set, is called once a day with the Retention, unless that is 0.
	Tidy func(ctx context.Context, days int)
	// Notice, if set, gives what each owner is told with their first message of a run.
	Notice func(context.Context) string
}

// An Agent answers messages.
type Agent interface {
	// Run returns nil once it has called t.Finish or t.Prompt in a commit. It is called
	// again for the same turn after an answer to that prompt, and after a restart.
	Run(ctx context.Context, t *Turn) error
	// Abandon ends the conversation's unfinished turn, and reports whether a tool was cut short.
	// text is the turn's message, if /retry may send it again.
	Abandon(tx *store.Tx, conversation, text, reason string) (cutShort bool)
	// Forget erases the conversation's history, and Remembers reports whether it has any.
	Forget(tx *store.Tx, conversation string)
	Remembers(tx *store.Tx, conversation string) bool
	// Move gives the history to a conversation that has none.
	Move(tx *store.Tx, from, to string)
	// HasSkill reports whether a chat command's name is a skill's.
	HasSkill(name string) bool
}

// Settings are the operator's, as they are now. Chat commands change a few of them.
type Settings interface {
	// Manners gives the rules for a platform's chats.
	Manners(platform string) Manners
	// Home gives the address of a platform's home chat, if it has one, and SetHome saves it.
	Home(platform string) string
	SetHome(platforms.Chat) error
	// Confirms reports whether a chat command asks first, and StopConfirming saves that it need not.
	Confirms(command string) bool
	StopConfirming(command string) error
	// ConfirmTimeout is how long such a question waits.
	ConfirmTimeout() time.Duration
	// Always gives the standing approvals, and Withdraw removes one.
	Always() approval.Session
	Withdraw(approval.Grant) error
	// Retention is after how many days without a message a conversation is forgotten, or 0 for never.
	Retention() int
}
