package approval

import (
	"crypto/rand"
	"time"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/clock"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

// An Act is exactly what a person is asked about: a command, a write to a file or another
// tool call, or a chat command of their own.
type Act struct {
	Command    string `json:"command,omitempty"`
	Dir        string `json:"dir,omitempty"`
	Backend    string `json:"backend,omitempty"` // empty for the gateway's own machine
	Writes     string `json:"writes,omitempty"`  // the file
	Change     string `json:"change,omitempty"`  // what is written to it
	Unconfined bool   `json:"unconfined,omitempty"`
	Confirm    string `json:"confirm,omitempty"`  // the chat command's name
	Argument   string `json:"argument,omitempty"` // and its argument
	// ForOwners says that the asker may not approve it.
	ForOwners bool `json:"for_owners,omitempty"`
}

// An Outcome is how a request ended.
type Outcome string

// The outcomes.
const (
	Waiting       Outcome = ""
	Once          Outcome = "once"
	ForSession    Outcome = "session"
	Always        Outcome = "always"
	Denied        Outcome = "denied"
	TimedOut      Outcome = "timed out"
	Undeliverable Outcome = "undeliverable"
	Cancelled     Outcome = "cancelled"
)

// Approved reports whether the act may go ahead.
func (o Outcome) Approved() bool { return o == Once || o == ForSession || o == Always }

// A Request is a parked turn's question. A conversation has one at most, and keeps it
// until its turn has taken up the outcome.
type Request struct {
	Act
	// Card is the asker's own. Copies are the owners', if it is for them.
	Card
	Copies []Card `json:"copies,omitempty"`

	ID           uint64 `json:"id"`
	Conversation string `json:"conversation"`
	// Nonce is in the request's buttons, so that no other message's button can answer it.
	Nonce   string         `json:"nonce"`
	Asker   platforms.User `json:"asker"`
	Home    string         `json:"home,omitempty"`
	Reasons []string       `json:"reasons,omitempty"`
	Leaving string         `json:"leaving,omitempty"`
	Scope   Scope          `json:"scope,omitzero"`
	// Losses say what it would destroy. Undoable promises a copy of that; otherwise Obstacle says why there is none.
	Losses   []string `json:"losses,omitempty"`
	Undoable bool     `json:"undoable,omitempty"`
	Obstacle string   `json:"obstacle,omitempty"`
	// Except is what the promise leaves out.
	Except []string `json:"except,omitempty"`

	// The person has Timeout to answer once the prompt is shown, and the prompt has as long to get there.
	Timeout  time.Duration `json:"timeout"`
	Deadline time.Time     `json:"deadline"`

	Outcome Outcome        `json:"outcome,omitempty"`
	By      platforms.User `json:"by,omitzero"`
	// ByOn is the platform on which By answered.
	ByOn string `json:"by_on,omitempty"`
}

// Approver names who answered, if anyone did.
func (r Request) Approver() string {
	if r.ByOn == "" {
		return ""
	}
	return authz.Name(r.ByOn, r.By.ID)
}

// A Prompter puts a request before a person.
type Prompter interface {
	// Prompt completes the request with its place and asker, opens it, and queues its prompt.
	Prompt(tx *store.Tx, r Request)
}

// Request gives the question that an Ask verdict on c raises.
func (v Verdict) Request(c Command) Request {
	return Request{
		Act:  Act{Command: c.Text, Dir: c.Place.Dir, Backend: c.Place.Backend, Unconfined: v.Unconfined, ForOwners: v.ForOwners},
		Home: c.Place.Home, Reasons: v.Reasons(), Leaving: v.Leaving, Scope: v.Scope,
	}
}

// Place is where the request's command runs.
func (r Request) Place() sandbox.Place {
	return sandbox.Place{Dir: r.Dir, Home: r.Home, Backend: r.Backend}
}

// MayAnswer reports whether a person in this role may give that answer.
func (r Request) MayAnswer(user string, role authz.Role, answer Outcome) bool {
	switch {
	case answer == Always && !role.May(authz.Administer):
		return false
	case answer.Approved() && r.Unconfined && !role.May(authz.LeaveSandbox):
		return false
	case answer.Approved() && r.ForOwners && !role.May(authz.ApproveOthers):
		return false
	case r.Confirm != "":
		return user == r.Asker.ID && role.May(authz.Talk)
	case user == r.Asker.ID:
		return role.May(authz.ApproveOwn)
	}
	return role.May(authz.ApproveOthers)
}

// Saves gives the entries that the answer "always" adds to command_allowlist and terminal.sandbox.outside.
func (r Request) Saves() (allowlist, outside []string) { return r.Scope.entries(r.Command) }

// Lapsed gives the outcome of a request whose deadline has passed, and else Waiting.
func (r Request) Lapsed() Outcome {
	switch {
	case clock.Running(time.Now(), r.Deadline, r.Timeout):
		return Waiting
	case !r.reached():
		return Undeliverable
	}
	return TimedOut
}

var requests = store.NewTable[Request]("approval.requests")

// Open stores a new request.
func Open(tx *store.Tx, r Request) Request {
	r.ID, r.Nonce, r.Deadline = requests.NextID(tx), rand.Text()[:12], time.Now().Add(r.Timeout)
	requests.Put(tx, r.Conversation, r)
	return r
}

// RequestOf gives a conversation's request, waiting or answered.
func RequestOf(tx *store.Tx, conversation string) (Request, bool) {
	return requests.Get(tx, conversation)
}

// WaitingIn lists the unanswered requests of the conversations whose names start with prefix.
func WaitingIn(tx *store.Tx, prefix string) []Request {
	var waiting []Request
	for _, r := range requests.Scan(tx, prefix) {
		if r.Outcome == Waiting {
			waiting = append(waiting, r)
		}
	}
	return waiting
}

// Resolve gives a waiting request its outcome.
func Resolve(tx *store.Tx, r Request, outcome Outcome, by platforms.User) Request {
	r.Outcome, r.By = outcome, by
	requests.Put(tx, r.Conversation, r)
	if outcome == ForSession {
		grantSession(tx, r)
	}
	return r
}

// Close removes a conversation's request. Doing so in the commit that marks the act as
// started is what makes one approval good for one run.
func Close(tx *store.Tx, conversation string) { requests.Delete(tx, conversation) }
