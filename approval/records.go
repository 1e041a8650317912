package approval

import (
	"time"

	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/store"
)

// A Record is a request that has ended, as the audit trail has it.
type Record struct {
	Conversation string `json:"conversation"`
	// Command is empty if the request was about something else, or is not on record whole.
	Command string  `json:"command,omitempty"`
	Dir     string  `json:"dir,omitempty"`
	Home    string  `json:"home,omitempty"`
	Outcome Outcome `json:"outcome"`
}

func recordOf(e audit.Event) Record {
	r := Record{Conversation: e.Conversation, Dir: e.Dir, Home: e.Home, Outcome: Outcome(e.Outcome)}
	if e.Dir != "" && !e.Cut { // only a command has a folder
		r.Command = e.Subject
	}
	return r
}

// RecordOf tells how a request ended, if that was lately.
func RecordOf(tx *store.Tx, id uint64) (Record, bool) {
	e, found := audit.Answer(tx, id)
	return recordOf(e), found
}

// ApprovedSince lists the commands that people have approved since the given time.
func ApprovedSince(tx *store.Tx, since time.Time) (approved []Record, err error) {
	for e, err := range audit.All(tx, audit.Filter{Kinds: []audit.Kind{audit.Approval}, Since: since}) {
		if err != nil {
			return nil, err
		}
		if r := recordOf(e); r.Outcome.Approved() && r.Command != "" {
			approved = append(approved, r)
		}
	}
	return approved, nil
}
