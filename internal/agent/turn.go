package agent

import (
	"context"
	"io"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// A Turn is one message to answer.
type Turn struct {
	Conversation string
	Text         string
	Attachments  []platforms.Attachment
	// Direct says that Text is a shell command, to be run without the model.
	Direct bool
	// Order names a chat command, whose argument Text is.
	Order  string
	Chat   platforms.Chat
	User   platforms.User
	Origin approval.Origin
	Person Person
	// Task is set if nobody is watching, and Workspace then names the conversation whose files it uses.
	Task      *task.Task
	Workspace string
}

// A Person is the other side of a turn. What they are told commits with the turn's own progress.
type Person interface {
	approval.Prompter
	// Role is their role now, which may differ from when the turn began.
	Role() (authz.Role, error)
	Say(tx *store.Tx, text markup.Text)
	// Finish says the last word and marks their message as answered.
	Finish(tx *store.Tx, text markup.Text)
	// Fail goes before a Finish whose last word is not the model's answer.
	Fail()
	// Conclude is Finish for a task.
	Conclude(tx *store.Tx, result task.Result, files []*platforms.File)

	// Steering gives what they have added to this turn since, and take marks that as answered.
	Steering(tx *store.Tx) (texts []string, take func(*store.Tx))

	// Stream shows an answer as it grows, until stop. show may be nil.
	Stream() (show func(soFar string), stop func())
	Progress(tool, subject string)

	// Download copies an attachment of at most limit bytes, or 0 for the platform's limit.
	Download(ctx context.Context, a platforms.Attachment, w io.Writer, limit int64) error
	// Spool readies a file for SendFile.
	Spool(name string, content io.Reader) (*platforms.File, error)
	SendFile(tx *store.Tx, file *platforms.File)
}
