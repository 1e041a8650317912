package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/cron"
	"github.com/hermesgw/hermes/internal/task"
)

const cronOp = control.Op[cron.Request, cronReply]("cron")

type cronReply struct {
	cron.Reply
	// Import is news of Hermes Agent's jobs.
	Import string
}

// serveCron makes this daemon the one that keeps the jobs.
func (d *daemon) serveCron() {
	d.cron = cron.New(cron.Options{
		DB: d.db, Queue: d.gateway.Tasks(), Home: d.home, HasSkill: d.toolbox.skills.Has, Redact: d.redactor.Values, Trail: d.trail, Log: d.log,
		Settings: func() cron.Settings { return cron.Settings(d.config.Current().Cron) },
	})
	d.gateway.Serve(task.Cron, d.cron)
}

// jobs serves the tool and /cron. A terminal chat has a database of its own, so it asks as the command line does.
func (d *daemon) jobs() cron.Manager {
	return func(actor cron.Actor, r cron.Request) (cron.Reply, error) {
		if d.cron != nil {
			return d.cron.Do(actor, r)
		}
		reply, err := call(cronOp, r)
		return reply.Reply, err
	}
}

func (a admin) cron(r cron.Request) (out cronReply, err error) {
	d, release, err := a.borrowDaemon()
	if err != nil {
		return out, err
	}
	defer release()
	if out.Import, err = d.cron.Import(); err != nil {
		out.Import = "⚠ " + err.Error()
	}
	out.Reply, err = d.cron.Do(cron.Operator(), r)
	return out, err
}

func cronCommand() *cobra.Command {
	create := cronAction("create SCHEDULE [PROMPT]", "Schedule a job", "add")
	create.Example = `  hermes cron create "in 30m" "Remind me to stretch" --deliver telegram
  hermes cron create "weekdays at 9am" "Summarise the news" --name news --deliver slack:C0123
  hermes cron create "*/5 * * * *" --script disk.sh --no-agent --deliver telegram`
	return group("cron", "Schedule jobs, and manage them",
		create,
		cronAction("list", "List the jobs"),
		cronAction("show JOB", "Show a job and its latest answer"),
		cronAction("edit JOB", "Change a job", "update"),
		cronAction("pause JOB", "Stop a job until it is resumed"),
		cronAction("resume JOB", "Let a paused job run again"),
		cronAction("run JOB", "Run a job now, outside its schedule"),
		cronAction("remove JOB", "Delete a job and its output", "rm", "delete"),
		cronAction("status", "Say whether jobs are running, and what is next"),
		tickCommand(),
	)
}

// cronAction makes the subcommand that its usage line describes.
func cronAction(use, short string, aliases ...string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Aliases: aliases, Args: exactly(len(strings.Fields(use)) - 1)}
	r := cron.Request{Action: cmd.Name()}
	var asJSON bool
	if r.Action != "status" && r.Action != "remove" {
		cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	}
	if r.Action == "create" || r.Action == "edit" {
		for _, option := range r.Options() {
			if option.Switch {
				cmd.Flags().BoolFunc(option.Name, option.Help, option.Set)
			} else {
				cmd.Flags().Func(option.Name, option.Help, option.Set)
			}
		}
	}
	if r.Action == "create" {
		cmd.Args = cobra.ArbitraryArgs
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if r.Action == "create" {
			args = takeArguments(args, &r.Schedule, &r.Prompt)
		} else {
			args = takeArguments(args, &r.Job)
		}
		if len(args) > 0 || r.Action == "create" && r.Schedule == "" {
			return usagef("usage: %s; put quotes around the schedule and around the prompt", cmd.UseLine())
		}
		return runCron(r, asJSON)
	}
	return cmd
}

// takeArguments fills the places that no flag has filled, and gives the arguments that are left.
func takeArguments(args []string, places ...*string) []string {
	for _, place := range places {
		if *place == "" && len(args) > 0 {
			*place, args = args[0], args[1:]
		}
	}
	return args
}

func runCron(r cron.Request, asJSON bool) (err error) {
	if dir := r.Workdir; dir != nil && *dir != "" && !strings.HasPrefix(*dir, "~") {
		if *dir, err = filepath.Abs(*dir); err != nil {
			return err
		}
	}
	ask := call[cron.Request, cronReply]
	if r.Action == "list" || r.Action == "show" || r.Action == "status" {
		ask = look
	}
	reply, err := ask(cronOp, r)
	if err != nil {
		return err
	}
	if reply.Import != "" {
		fmt.Fprintln(os.Stderr, reply.Import)
	}
	if asJSON {
		return printJSON(reply.Jobs)
	}
	for line := range strings.SplitSeq(reply.Text, "\n") {
		fmt.Println(plainText(line))
	}
	return nil
}
