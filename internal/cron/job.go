// Package cron keeps scheduled jobs, and hands their runs to the gateway as tasks.
//
// A job moves on to its next time in the commit that submits its run, and is not due again
// until that run has ended. So a kill neither skips nor doubles a run, and runs never pile up.
package cron

import (
	"crypto/rand"
	"encoding/hex"
	"time"

	"github.com/hermesgw/hermes/platforms"
)

const (
	// keepCompleted is how long a job that has had its last run stays on the list.
	keepCompleted = 30 * 24 * time.Hour
	// memberCompleted is how many of those a member keeps.
	memberCompleted = 100

	sortableTime = "20060102150405.000000000"
)

// A State says whether a job follows its schedule.
type State string

// The states.
const (
	Scheduled State = "scheduled"
	Paused    State = "paused"
	Completed State = "completed"
)

// A Job is work to do on a schedule.
type Job struct {
	ID       string   `json:"id"`
	Schedule Schedule `json:"schedule"`
	Repeat   int      `json:"repeat,omitempty"` // 0 for no end
	Work

	// User created the job, in Chat. A job without a User is the operator's.
	User platforms.User `json:"user,omitzero"`
	Chat platforms.Chat `json:"chat,omitzero"`
	// Shared says that all of Work was written in Chat, a group, and so may be shown there.
	Shared  bool      `json:"shared,omitempty"`
	Created time.Time `json:"created_at"`

	State State `json:"state"`
	// Reason says why the gateway paused the job.
	Reason string    `json:"reason,omitempty"`
	Next   time.Time `json:"next_run_at,omitzero"`
	// Asked is set while a run outside the schedule waits to start.
	Asked bool `json:"asked,omitempty"`
	// Runs counts the scheduled runs that have started.
	Runs     int      `json:"runs,omitempty"`
	Running  *Run     `json:"running,omitempty"`
	Last     *Run     `json:"last_run,omitempty"`
	Delivery Delivery `json:"delivery,omitzero"`
}

// Work is the part of a job that is private to its creator.
type Work struct {
	Name        string   `json:"name,omitempty"`
	Prompt      string   `json:"prompt,omitempty"`
	Deliver     []string `json:"deliver,omitempty"`
	Skills      []string `json:"skills,omitempty"`
	Script      string   `json:"script,omitempty"`
	NoAgent     bool     `json:"no_agent,omitempty"`
	Workdir     string   `json:"workdir,omitempty"`
	ContextFrom []string `json:"context_from,omitempty"`
	Model       string   `json:"model,omitempty"`
	Toolsets    []string `json:"toolsets,omitempty"`
}

// A Run is one execution of a job.
type Run struct {
	Due     time.Time `json:"due_at"`
	Started time.Time `json:"started_at"`
	Ended   time.Time `json:"ended_at,omitzero"`
	Silent  bool      `json:"silent,omitempty"`
	Error   string    `json:"error,omitempty"`
	// Gathering is set while the script runs whose output the model will get.
	Gathering bool `json:"gathering,omitempty"`
	// Unreachable says why some target gets no answer.
	Unreachable string `json:"unreachable,omitempty"`
}

// A Delivery follows a job's answers to their chats, apart from how its runs went.
type Delivery struct {
	// Sent counts the answers, and Lost is the number of the latest one that failed to arrive.
	Sent  int    `json:"sent,omitempty"`
	Lost  int    `json:"lost,omitempty"`
	Error string `json:"error,omitempty"`
}

// person names the creator as the audit trail does. It is empty for the operator.
func (j *Job) person() string { return personKey(j.Chat.Platform, j.User.ID) }

func personKey(platform, user string) string {
	if user == "" {
		return ""
	}
	return platform + ":" + user
}

// settle completes a job that has no run left.
func (j *Job) settle() {
	if j.State == Scheduled && j.Next.IsZero() && j.Running == nil {
		j.State = Completed
	}
}

func (j *Job) spent() bool { return j.Repeat > 0 && j.Runs >= j.Repeat }

func newID() string {
	var id [6]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}
