// Package tools is the contract for what the model can call, and the tools that run things: terminal,
// process_manage and execute_code. Each other kind of tool has a folder.
package tools

import (
	"context"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

// A Tool works in two steps, so that policy and people can come between them.
type Tool interface {
	Describe() llm.Tool
	// Plan checks the model's arguments and changes nothing. Its error goes to the model.
	Plan(c Caller, arguments string) (Plan, error)
}

// A Caller is the person for whom the model calls a tool, and their conversation.
type Caller struct {
	sandbox.Session
	Role authz.Role
	Chat platforms.Chat
	User platforms.User
	// Who is their name on the audit trail.
	Who string
	// Task names the source of a turn that nobody watches. Toolsets, unless empty, are all that it may use.
	Task     string
	Toolsets []string
	// Use calls another tool from within a tool's Run, under the same role and policy.
	// What would need a person's approval is refused.
	Use func(ctx context.Context, name, arguments string) Result
}

// Listener is the chat to tell about the caller's work. It is zero for a task.
func (c Caller) Listener() platforms.Chat {
	if c.Task != "" {
		return platforms.Chat{}
	}
	return c.Chat
}

// A Set gives the tools that a caller may use, in a stable order. It is asked before every model call.
type Set interface {
	Tools(ctx context.Context, c Caller) []Tool
}

// Fixed is a Set for everyone whose role allows an action.
type Fixed struct {
	Needs authz.Action
	All   []Tool
}

// NewFixed describes each tool once, so that the turns under way share the text.
func NewFixed(needs authz.Action, all ...Tool) Fixed {
	f := Fixed{Needs: needs}
	for _, tool := range all {
		f.All = append(f.All, described{tool, tool.Describe()})
	}
	return f
}

type described struct {
	Tool
	description llm.Tool
}

func (d described) Describe() llm.Tool { return d.description }

// Tools implements Set.
func (f Fixed) Tools(_ context.Context, c Caller) []Tool {
	if c.Role.May(f.Needs) {
		return f.All
	}
	return nil
}

// A Briefer adds to the model's instructions. It is asked before every model call, so it is
// cheap, and gives the same bytes until something changes, so that providers can cache them.
type Briefer interface {
	Brief(c Caller) string
}

// A Keeper holds something for a conversation, and lets go of it when that starts afresh.
type Keeper interface {
	// Release runs inside a transaction, so effects outside it belong in Tx.OnCommit and must not block.
	Release(tx *store.Tx, conversation string)
}

// A Plan is what one call would do.
type Plan struct {
	// Command is set if the call runs a shell command.
	Command string
	// Place is where Command runs.
	Place sandbox.Place
	// LeaveSandbox says that the model asked to run Command unconfined.
	LeaveSandbox bool

	// Writes is the path that a file tool changes.
	Writes string
	// Files has each path apart, as Writes joins several for display.
	Files []string
	// Ask is set if an owner must approve that write, or a call that is neither a command
	// nor a write: it gives the reason.
	Ask string
	// Change is the whole change, for the prompt. It is set with Ask, and for any other call
	// that is not safe to repeat: after an interruption, the same change needs approval.
	Change string

	// Alone keeps the call from running beside its neighbours, because their order matters.
	Alone bool
	// Subject is a few words for the progress message, such as an address. Command and Writes need none.
	Subject string

	// Run carries the plan out. With unconfined, it may reach outside the sandbox.
	Run func(ctx context.Context, unconfined bool) Result
}

// A Result is what a call gave.
type Result struct {
	Output   string `json:"output"`
	ExitCode *int   `json:"exit_code,omitempty"`
	Error    string `json:"error,omitempty"`
	Note     string `json:"note,omitempty"`
	// Advice is for the model only. People see the other fields.
	Advice string `json:"advice,omitempty"`
}
