package agent

import (
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/store"
)

// An account is what a conversation keeps beside its history.
type account struct {
	Model string `json:"model,omitempty"`
	// Personality is the name of one of the operator's, or the person's own words.
	Personality string `json:"personality,omitempty"`
	Calls       int    `json:"calls,omitempty"`
	Input       int    `json:"input,omitempty"`
	// Cached is the part of Input that the provider had in its cache.
	Cached int `json:"cached,omitempty"`
	Output int `json:"output,omitempty"`
	// Context is the size of the conversation at the last call, by the server's count.
	Context int `json:"context,omitempty"`
	// Unanswered is the latest message, if it never reached the history. It has no text if it cannot be
	// sent again: a command, or a file that was not fetched.
	Unanswered *llm.Message `json:"unanswered,omitempty"`
}

var accounts = store.NewTable[account]("agent.accounts")

// ChosenModel is what /model has set for a conversation, if anything.
func ChosenModel(tx *store.Tx, conversation string) string {
	a, _ := accounts.Get(tx, conversation)
	return a.Model
}

func (a *account) charge(u llm.Usage) {
	a.Calls, a.Input, a.Cached, a.Output = a.Calls+1, a.Input+u.Input, a.Cached+u.Cached, a.Output+u.Output
}
