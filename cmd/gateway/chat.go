package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/gateway"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/terminal"
)

// silent is a log level that nothing reaches, for a screen that the chat needs to itself.
const silent = slog.Level(math.MaxInt)

func chatCommand(yolo *bool) *cobra.Command {
	var query string
	cmd := &cobra.Command{Use: "chat", Short: "Talk to the agent in this terminal and directory", Args: cobra.NoArgs}
	cmd.Flags().StringVarP(&query, "query", "q", "", "ask `TEXT` in a fresh conversation, print the answer and exit")
	cmd.Flags().StringVarP(&query, "oneshot", "z", "", "the same as --query `TEXT`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		single := cmd.Flags().Changed("query") || cmd.Flags().Changed("oneshot")
		if single && strings.TrimSpace(query) == "" {
			return usagef(`the query is empty; try: hermes chat -q "What is in this folder?"`)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
		defer stop()
		c, err := openChat(*yolo, single)
		if err != nil {
			return err
		}
		c.db.OnFailure(func(error) { stop() }) // and close gives the error
		if single {
			return errors.Join(c.ask(ctx, query), c.close())
		}
		return errors.Join(c.converse(ctx), c.close())
	}
	return cmd
}

func terminalConversation(chat string) string {
	return queue.Conversation(terminal.Chat(chat), platforms.User{})
}

// terminalOptions connect a chat to this process's terminal.
func (a *app) terminalOptions(db *store.DB, chat string) terminal.Options {
	conversation := terminalConversation(chat)
	return terminal.Options{Chat: chat, In: os.Stdin, Out: os.Stdout, Decode: asText, Commands: gateway.Menu(), State: func() terminal.State {
		approvals := a.config.Current().Approvals
		s := terminal.State{YOLO: a.yoloFlag || approvals.YOLO || approvals.Mode == string(approval.Off)}
		_ = db.View(func(tx *store.Tx) { // the gateway reports a database that cannot be read
			r, asked := approval.RequestOf(tx, conversation)
			s.Unanswered, s.Parked = queue.Length(tx, conversation), asked && r.Outcome == approval.Waiting
			s.YOLO = s.YOLO || approval.SessionOf(tx, conversation).YOLO
		})
		return s
	}}
}

// start makes the chat's daemon, and says on standard error what the person should know.
func (c *localChat) start(role daemonRole) (*daemon, error) {
	role.Dir, role.Spool = c.dir, filepath.Join(c.folder, "spool")
	d, err := newDaemon(c.app, c.db, role)
	if err != nil {
		return nil, err
	}
	conversation, warnings := terminalConversation(c.id), c.warnings(c.config.Current())
	_ = c.db.View(func(tx *store.Tx) { // as in terminalOptions
		if approval.SessionOf(tx, conversation).YOLO {
			warnings = append(warnings, "⚠ YOLO mode: approval prompts are skipped, except to leave the sandbox (/yolo switches it off)")
		}
	})
	session := sandbox.Session{ID: conversation, Owner: true}
	if !d.backend.isLocal() {
		warnings = append(warnings, fmt.Sprintf("⚠ Commands do not run in %s. Backend: %s.", c.dir, d.backend.Confinement(session).Summary))
	} else if place, err := d.backend.Locate(session, ""); err == nil && place.Dir != c.dir {
		warnings = append(warnings, fmt.Sprintf("⚠ The sandbox keeps commands out of %s, so they start in %s.", c.dir, place.Dir))
	} else if files, err := d.backend.Files(session); err == nil {
		if write, _ := files.CheckWrite("new"); write.Ask != "" { // a refusal is the operator's own setting
			warnings = append(warnings, fmt.Sprintf("⚠ The sandbox lets commands create no files directly in %s. For that, start in a project folder.", c.dir))
		}
	}
	if line := c.advisoryLine(c.config.Current()); line != "" {
		warnings = append(warnings, line)
	}
	for _, warning := range warnings {
		c.log.Warn(warning)
		terminal.Warn(os.Stderr, warning)
	}
	return d, nil
}

func (c *localChat) converse(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var failure error
	options := c.terminalOptions(c.db, c.id)
	options.Failed = func(err error) { failure = err; cancel() }
	settings := liveSettings{c.config}
	options.Deletion = &terminal.Deletion{
		Confirms:       func() bool { return settings.Confirms("quit") },
		StopConfirming: func() error { return settings.StopConfirming("quit") },
		Order:          func() { c.deleted = true },
	}
	interactive := terminal.Interactive(options.In, options.Out)
	if interactive {
		c.greet()
	}
	if c.temporary {
		terminal.Warn(os.Stderr, "Another chat is open in this directory, so this one is temporary: it starts empty and is erased at its end.")
	}
	defer c.installOnDemand()()
	var unanswered atomic.Bool
	d, err := c.start(daemonRole{Adapters: []platforms.Adapter{terminal.New(options)}, Origin: approval.Chat, TurnFailed: func() { unanswered.Store(true) }})
	if err != nil {
		return err
	}
	defer d.close()
	var watcher sync.WaitGroup
	watcher.Go(func() { d.watch(ctx) })
	err = d.run(ctx)
	cancel()
	watcher.Wait()
	if err == nil && unanswered.Load() && !interactive { // a script sees only the exit code
		err = errors.New("the model did not answer every message")
	}
	return errors.Join(err, failure)
}

func (c *localChat) greet() {
	s, model := c.config.Current(), "no model"
	if len(s.Models) > 0 {
		model = s.Models[0].Name
	}
	fmt.Fprintf(os.Stderr, "Hermes · %s · %s\n", plainText(model), plainText(c.dir))
	if !c.temporary {
		fmt.Fprintln(os.Stderr, "Each directory keeps its conversation; /new starts afresh.")
	}
	fmt.Fprintln(os.Stderr, "/help lists the commands. Alt-Enter starts a new line; Ctrl-D or /quit leaves.")
	if len(s.Models) == 0 {
		fmt.Fprintf(os.Stderr, "%s\n%s\n", s.ModelProblem, withoutModel)
	}
}

// ask prints the answer to one message. Anything else goes to standard error.
func (c *localChat) ask(ctx context.Context, text string) error {
	options := c.terminalOptions(c.db, c.id)
	options.Out = os.Stderr
	query := terminal.NewQuery(options, text)
	var failed atomic.Bool
	fail := func() { failed.Store(true) }
	d, err := c.start(daemonRole{Adapters: []platforms.Adapter{query}, Origin: approval.SingleQuery, TurnFailed: fail})
	if err != nil {
		return err
	}
	d.gateway.Agent = watchedAgent{d.gateway.Agent, fail}
	err = d.run(ctx)
	d.close()
	if err != nil {
		return err
	}
	answer, err := query.Answer()
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return errors.New("the query was interrupted")
	case failed.Load():
		return errors.New(answer)
	}
	_, err = fmt.Println(answer)
	return err
}

// A watchedAgent reports the turns that the gateway abandons, as after an internal error.
type watchedAgent struct {
	gateway.Agent
	abandoned func()
}

func (a watchedAgent) Abandon(tx *store.Tx, conversation, text, reason string) bool {
	tx.OnCommit(a.abandoned)
	return a.Agent.Abandon(tx, conversation, text, reason)
}
