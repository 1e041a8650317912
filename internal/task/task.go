// Package task is the contract between the gateway and the sources of work that nobody
// watches: scheduled jobs, webhooks, the API server and /bg.
//
// A task takes a message's way through the inbox, the journal and the outbox. It has no
// history, and nobody can be asked, so a flagged command is settled at once.
package task

import (
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

// The sources. Each name also stands for a platform in platform_toolsets.
const (
	Cron    = "cron"
	Webhook = "webhook"
	API     = "api_server"
)

// Background is the source of the tasks that /bg starts. They have their chat's toolsets and model.
const Background = "background"

// A Task is one turn. It is stored as JSON.
type Task struct {
	Source string `json:"source"`
	// Tasks of one source and Lane run in order, and others side by side.
	Lane string `json:"lane"`
	// Ref is the source's own note.
	Ref string `json:"ref,omitempty"`

	// User set the task up, in Chat. It runs with the role that they have at each step, in
	// their workspace and on their budget.
	User platforms.User `json:"user,omitzero"`
	Chat platforms.Chat `json:"chat,omitzero"`
	// A task without a User has Role, and the workspace and budget that Account names.
	Role    authz.Role `json:"role,omitempty"`
	Account string     `json:"account,omitempty"`

	// Text is the message for the model, and Pictures go with it.
	Text     string   `json:"text,omitempty"`
	Pictures [][]byte `json:"pictures,omitempty"`
	// Earlier are the messages before it, of users and the assistant only.
	Earlier []llm.Message `json:"earlier,omitempty"`
	// Instructions are added to the model's own.
	Instructions string   `json:"instructions,omitempty"`
	Skills       []string `json:"skills,omitempty"`
	// Script, if set, is the path of a bash or Python file on the gateway's machine. It runs
	// in the sandbox, in place of the model, and its output is the answer.
	Script string `json:"script,omitempty"`

	// Toolsets, unless empty, narrows what the role and the settings offer.
	Toolsets []string `json:"toolsets,omitempty"`
	Model    string   `json:"model,omitempty"` // as /model takes it
	Dir      string   `json:"dir,omitempty"`   // where commands start

	// To are the chats that get the answer and its files.
	To []platforms.Chat `json:"to,omitempty"`
	// Transient marks a task whose answer nobody could take after a restart. It then fails
	// rather than goes on.
	Transient bool `json:"transient,omitempty"`
}

// A Result is how a task ended.
type Result struct {
	// Text is the model's Markdown, or a script's output, with secrets masked.
	Text string
	// Failure says why there is no answer, or why the script failed.
	Failure string
	// OverBudget marks a Failure that the account's token cap caused.
	OverBudget bool
	Usage      llm.Usage
}

// A Source follows its tasks. Its methods run inside a transaction, which may be repeated,
// so effects outside it belong in Tx.OnCommit.
type Source interface {
	// Ended is called once, in the commit that ends a task. The Markdown that it gives goes
	// to t.To in that commit, with the answer's files. If it gives "", nothing does.
	Ended(tx *store.Tx, t Task, r Result) string
	// Undelivered is called in the commit that gives up on a message that had this Ref.
	Undelivered(tx *store.Tx, ref string, to platforms.Chat, reason string)
}

// A Streamer is a Source that wants the model's text as it grows.
type Streamer interface {
	// Stream is asked before each model call of a task, and may give nil. soFar has secrets
	// masked. It starts afresh with each call, and with each new try of one.
	Stream(t Task) func(soFar string)
}

// A Queue is the gateway, as a source sees it. Every method may be called in a transaction.
type Queue interface {
	// Submit adds a task to its lane. Once tx commits, the task survives a crash.
	Submit(tx *store.Tx, t Task)
	// Cancel stops a lane's tasks. Each still ends, with a Failure.
	Cancel(tx *store.Tx, source, lane string)
	// Post queues Markdown for a chat, without a task.
	Post(tx *store.Tx, source, ref string, to platforms.Chat, markdown string)
	// Alert queues plain text for every owner.
	Alert(tx *store.Tx, text string)
	// Locate reads "platform", which is its home chat, "platform:chat", "platform:chat:thread",
	// or "all" for every home chat. The error says what to set.
	Locate(target string) ([]platforms.Chat, error)
	// Role is the role that a person has now in a chat.
	Role(chat platforms.Chat, user platforms.User) (authz.Role, error)
}
