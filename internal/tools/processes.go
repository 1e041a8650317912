package tools

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

// Bounds on background processes.
const (
	maxRunning      = 8 // in one conversation
	maxRunningInAll = 64
	maxEnded        = 8 // kept for one conversation
	longestLife     = 24 * time.Hour
	keepEndedFor    = 30 * time.Minute
	// collectWithin lets a model that is still at work collect an end before the chat is told.
	collectWithin = 3 * time.Second
)

// ProcessOptions configure Processes.
type ProcessOptions struct {
	DB       *store.DB
	Runner   sandbox.Runner
	Redactor *redact.Redactor
	// Ended reports an end that the model has not collected, in the commit that removes the
	// process's record. With wake the text is for the model, which asked to be notified.
	// Otherwise it is plain text for the chat.
	Ended func(tx *store.Tx, chat platforms.Chat, user platforms.User, text string, wake bool)
	// Trail, if set, takes the end of every process.
	Trail *audit.Trail
	Log   *slog.Logger
}

// Processes holds the background commands of every conversation. It is the tool
// process_manage, and a Keeper.
type Processes struct {
	opts     ProcessOptions
	grace    time.Duration
	watchers sync.WaitGroup
	// life ends with Close, and every process with it.
	life context.Context
	stop context.CancelFunc

	mu  sync.Mutex
	all []*process // oldest first
}

// A processRecord is stored while a process runs, so that its end is reported even after a crash.
type processRecord struct {
	ID      string         `json:"id"`
	Command string         `json:"command"` // its start
	Chat    platforms.Chat `json:"chat"`
	User    platforms.User `json:"user"`
	Notify  bool           `json:"notify,omitempty"`
	Life    int64          `json:"life"`
}

var processRecords = store.NewTable[processRecord]("processes")

func processPrefix(conversation string) string { return store.ListPrefix(strconv.Quote(conversation)) }

// NewProcesses returns an empty Processes.
func NewProcesses(opts ProcessOptions) *Processes {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	ps := &Processes{opts: opts, grace: collectWithin}
	ps.life, ps.stop = context.WithCancel(context.Background())
	return ps
}

// Recover reports the processes that ended with an earlier run of the daemon.
func (ps *Processes) Recover() error {
	left := map[string]processRecord{}
	err := ps.opts.DB.View(func(tx *store.Tx) {
		for key, record := range processRecords.Scan(tx, "") {
			if record.Life != ps.opts.DB.Life() {
				left[key] = record
			}
		}
	})
	if err != nil || len(left) == 0 {
		return err
	}
	return ps.opts.DB.Update(func(tx *store.Tx) {
		for key, record := range left {
			ps.retire(tx, key, record.notice("was killed when the gateway stopped, and has not been started again"))
		}
	})
}

// ForgetProcesses leaves Recover nothing to report.
func ForgetProcesses(tx *store.Tx) { processRecords.Drop(tx) }

// Release implements Keeper. It kills the conversation's processes, and reports nothing.
func (ps *Processes) Release(tx *store.Tx, conversation string) {
	for _, key := range processRecords.Keys(tx, processPrefix(conversation)) {
		processRecords.Delete(tx, key)
	}
	tx.OnCommit(func() {
		for _, p := range ps.of(conversation) {
			p.collect()
			p.kill()
			ps.forget(p.ID)
		}
	})
}

// Demote kills what was started in a workspace as an owner's, and waits. Those processes have an
// owner's reach, and share their folders with whatever the person does from now on.
func (ps *Processes) Demote(ctx context.Context, workspace string) {
	for _, p := range ps.where(func(s sandbox.Session) bool { return s.Owner && s.Workspace() == workspace }) {
		p.kill()
		select {
		case <-p.done:
		case <-ctx.Done():
		}
	}
}

// Close kills every process and waits. Their records stay, for Recover to report.
// Call it before closing the database.
func (ps *Processes) Close() {
	ps.mu.Lock()
	ps.stop()
	ps.mu.Unlock()
	ps.watchers.Wait()
}

// start runs a job in the background.
func (ps *Processes) start(c Caller, job sandbox.Job, place sandbox.Place, notify bool) Result {
	ctx, kill := context.WithCancel(ps.life)
	p := newProcess(job, place, ps.opts.Redactor, kill)
	p.who = c.Who
	p.unconfined = job.Unconfined || job.Backend == "" && ps.opts.Runner.Confinement(job.Session).Mode != sandbox.Confined
	p.processRecord = processRecord{
		ID: "proc_" + strings.ToLower(rand.Text()[:8]), Command: ClipLine(ps.opts.Redactor.Output(job.Command), 0, 200),
		Chat: c.Listener(), User: c.User, Notify: notify, Life: ps.opts.DB.Life(),
	}
	if err := ps.admit(p); err != nil {
		kill()
		return Result{Error: err.Error()}
	}
	if err := ps.opts.DB.Update(func(tx *store.Tx) { processRecords.Put(tx, p.key(), p.processRecord) }); err != nil {
		kill()
		ps.forget(p.ID)
		ps.watchers.Done()
		return Result{Error: "The command was not started: " + err.Error()}
	}
	go ps.watch(ctx, p)
	return Result{Output: "Started in the background. session_id: " + p.ID, Advice: "Follow it with " + ProcessName + "."}
}

// admit takes in a process if there is room, and counts its watcher.
func (ps *Processes) admit(p *process) error {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	var running, own int
	var ended []*process
	for _, other := range ps.all {
		switch same := other.job.Session.ID == p.job.Session.ID; {
		case other.running() && same:
			running, own = running+1, own+1
		case other.running():
			running++
		case same:
			ended = append(ended, other)
		}
	}
	switch {
	case ps.life.Err() != nil:
		return errors.New("the gateway is stopping, so the command was not started")
	case own >= maxRunning:
		return fmt.Errorf("this conversation already has %d background processes; kill one with %s first", own, ProcessName)
	case running >= maxRunningInAll:
		return errors.New("the gateway has no room for another background process; run it in the foreground, or try later")
	}
	oldest := ended[:max(0, len(ended)-maxEnded)]
	ps.all = append(slices.DeleteFunc(ps.all, func(other *process) bool { return slices.Contains(oldest, other) }), p)
	ps.watchers.Add(1)
	return nil
}

// watch runs a process and reports its end.
func (ps *Processes) watch(ctx context.Context, p *process) {
	defer ps.watchers.Done()
	p.run(ctx, ps.opts.Runner)
	if errors.Is(p.err, context.Canceled) && ps.life.Err() != nil {
		return
	}
	select {
	case <-p.collected:
	case <-ps.life.Done():
	case <-time.After(ps.grace):
	}
	text := p.notice(p.status())
	if output := p.log.tail(2000); p.Notify && output != "" {
		text += "\n" + Untrusted("the end of its output", output)
	}
	err := ps.opts.DB.Persist(ps.life, func(tx *store.Tx) {
		if ps.opts.Trail != nil {
			ps.opts.Trail.Add(tx, audit.Event{
				Kind: audit.Result, User: p.who, Conversation: p.job.Session.ID,
				Subject: p.Command, Outcome: "ended in the background", Detail: p.status(),
			})
		}
		if isClosed(p.collected) {
			processRecords.Delete(tx, p.key())
		} else {
			ps.retire(tx, p.key(), text)
		}
	})
	if err != nil {
		ps.opts.Log.Error("cannot record the end of a background process", "error", err)
	}
	id := p.ID // the timer must not keep the log
	time.AfterFunc(keepEndedFor, func() { ps.forget(id) })
}

// retire removes a record and reports its end, unless it is already gone.
func (ps *Processes) retire(tx *store.Tx, key, text string) {
	if record, found := processRecords.Get(tx, key); found {
		processRecords.Delete(tx, key)
		ps.opts.Ended(tx, record.Chat, record.User, text, record.Notify)
	}
}

func (r processRecord) notice(status string) string {
	return fmt.Sprintf("Background process %s %s. Its command: %s", r.ID, status, r.Command)
}

// of lists a conversation's processes.
func (ps *Processes) of(conversation string) []*process {
	return ps.where(func(s sandbox.Session) bool { return s.ID == conversation })
}

func (ps *Processes) where(matches func(sandbox.Session) bool) []*process {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(ps.all), func(p *process) bool { return !matches(p.job.Session) })
}

func (ps *Processes) forget(id string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.all = slices.DeleteFunc(ps.all, func(p *process) bool { return p.ID == id })
}
