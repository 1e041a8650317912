package agent

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// A run is one stretch of work on a turn.
type run struct {
	*Agent
	Turn

	journal  journal
	begun    bool // by an earlier run
	account  account
	messages []llm.Message     // the whole conversation
	request  *approval.Request // the answer that woke the turn, until it is taken up

	// What the next commit has to write.
	dropped int // messages to remove from the start of the history
	undone  int // messages to remove from its end
	unsaved int // messages to add then
	notes   []markup.Text
	files   []*platforms.File
	events  []audit.Event
	spent   atomic.Int64 // tokens
}

func (r *run) load(tx *store.Tx) {
	if request, ok := approval.RequestOf(tx, r.Conversation); ok {
		r.request = &request
	}
	r.account, _ = accounts.Get(tx, r.Conversation)
	r.journal, r.begun = journals.Get(tx, r.Conversation)
	if r.Direct {
		r.account.Unanswered = new(llm.Message) // /retry does not repeat a command
		if !r.begun {
			r.journal = journal{Direct: true, Calls: []call{{Name: tools.TerminalName, Arguments: tools.TerminalArguments(r.Text)}}}
		}
		return
	}
	r.messages = History(tx, r.Conversation)
	if r.begun {
		r.Attachments = nil // they are in the history
	} else if r.Order == "" && r.Task == nil {
		r.add(llm.Message{Role: llm.User, Text: r.Text})
	} else if r.Task != nil && r.Task.Source == task.Background {
		r.account.Model = ChosenModel(tx, r.Workspace)
	}
}

// caller is the person as they are now: their role, and what their skills have granted.
func (r *run) caller() (c tools.Caller, err error) {
	if c.Role, err = r.Person.Role(); err != nil {
		return c, err
	}
	c.Chat, c.User, c.Who, c.Use = r.Chat, r.User, r.who(), r.callFromTool
	c.ID, c.Owner = r.Conversation, c.Role == authz.Owner
	if t := r.Task; t != nil {
		c.Task, c.Shares, c.Dir = t.Source, r.Workspace, t.Dir
		if !r.Direct {
			c.Toolsets = t.Toolsets
		}
	}
	if c.Owner { // a grant lapses with the role
		err = r.DB.View(func(tx *store.Tx) { c.Env, c.CredentialFiles = r.Skills.Granted(tx, r.Conversation) })
	}
	return c, err
}

func (r *run) add(messages ...llm.Message) {
	r.messages = append(r.messages, messages...)
	r.unsaved += len(messages)
}

// note tells the person something with the next commit.
func (r *run) note(text markup.Text) { r.notes = append(r.notes, text) }

// save commits the turn's progress together with also.
func (r *run) save(ctx context.Context, also func(*store.Tx)) error {
	return r.commit(ctx, func(tx *store.Tx) {
		journals.Put(tx, r.Conversation, r.journal)
		if also != nil {
			also(tx)
		}
	})
}

// finish commits the turn's end together with its answer.
func (r *run) finish(ctx context.Context, answer markup.Text) error {
	if r.Settings().ReportFailedEdits {
		answer = slices.Concat(answer, failedEditsFooter(r.journal.FailedEdits))
	}
	return r.commit(ctx, func(tx *store.Tx) {
		journals.Delete(tx, r.Conversation)
		r.Person.Finish(tx, answer)
	})
}

func (r *run) commit(ctx context.Context, last func(*store.Tx)) error {
	spent := r.spent.Swap(0)
	err := r.DB.Persist(ctx, func(tx *store.Tx) {
		r.pay(tx, spent)
		for _, e := range r.events {
			r.Trail.Add(tx, e)
		}
		trimHistory(tx, r.Conversation, r.dropped, r.undone)
		accounts.Put(tx, r.Conversation, r.account)
		appendHistory(tx, r.Conversation, r.messages[len(r.messages)-r.unsaved:])
		if r.request == nil {
			approval.Close(tx, r.Conversation)
		}
		for _, note := range r.notes {
			r.Person.Say(tx, note)
		}
		last(tx)
		for _, file := range r.files {
			r.Person.SendFile(tx, file)
		}
	})
	r.dropped, r.undone, r.unsaved, r.notes, r.files, r.events = 0, 0, 0, nil, nil, nil
	return err
}

// who names the person whose turn it is, or the account of a task that has none.
func (r *run) who() string {
	if r.Task != nil && r.User.ID == "" {
		return r.Workspace
	}
	return authz.Name(r.Chat.Platform, r.User.ID)
}
