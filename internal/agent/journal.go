package agent

import (
	"encoding/json"
	"strings"

	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/tools"
)

// A journal is the state of a conversation's unfinished turn. The turn's messages so far
// are at the end of the history. A turn that has not reached a tool has no journal, since
// starting it again repeats nothing but a model call.
type journal struct {
	// Direct marks a turn that goes without the model, and so adds nothing to the history.
	Direct bool `json:"direct,omitempty"`
	Steps  int  `json:"steps,omitempty"`
	// Calls are those of the model's last message, until all have results.
	Calls []call `json:"calls,omitempty"`
	// Interrupted lists the deeds that were cut short.
	Interrupted []string `json:"interrupted,omitempty"`
	// FailedEdits gives the error for each file whose latest edit failed.
	FailedEdits map[string]string `json:"failed_edits,omitempty"`
}

type call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	// Started is on disk before the tool starts. Deed is then the plan's command, or its
	// change, and Subject what else a person should be told about it.
	Started bool          `json:"started,omitempty"`
	Deed    string        `json:"deed,omitempty"`
	Subject string        `json:"subject,omitempty"`
	Result  *tools.Result `json:"result,omitempty"`
	// Ending is the event that the audit trail is owed for a call that has started.
	Ending *audit.Event `json:"ending,omitempty"`
}

var journals = store.NewTable[journal]("agent.journals")

func interrupted() *tools.Result {
	return &tools.Result{
		Error:  "This was interrupted, so it may have run in part or in full.",
		Advice: "Do not run it again unless the person asks. Check what it did, or tell them.",
	}
}

// results are the messages that answer the calls.
func (j journal) results() []llm.Message {
	messages := make([]llm.Message, len(j.Calls))
	for i, c := range j.Calls {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(c.Result) // strings and numbers always encode
		messages[i] = llm.Message{Role: llm.ToolResult, CallID: c.ID, Text: strings.TrimSpace(text.String())}
	}
	return messages
}

// closingNote stands in for the answer of a turn that ended without one, so that the
// model does not take up the work again by itself.
func closingNote(reason string) llm.Message {
	return llm.Message{Role: llm.Assistant, Text: "[This turn ended early: " + reason + ".]"}
}
