package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/internal/task"
)

func tickCommand() *cobra.Command {
	return &cobra.Command{
		Use: "tick", Short: "Run the jobs that are due and exit, where no gateway runs", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return tick(cmd.Context()) },
	}
}

// tick prints nothing when all is well, since the system's cron mails what is printed.
func tick(ctx context.Context) error {
	app, err := openApp(false)
	if err != nil {
		return withWayToEdit(err)
	}
	db, running, err := claim(app.home)
	if err != nil || running != nil { // a running gateway keeps the time itself
		return err
	}
	defer db.Close()
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	d, err := newGatewayDaemon(app, db)
	if err != nil {
		return err
	}
	defer d.close()
	if news, err := d.cron.Import(); err != nil {
		return err
	} else if news != "" {
		fmt.Fprintln(os.Stderr, news)
	}
	if err := d.afterRestore(); err != nil {
		return err
	}
	if err := d.cron.Tick(ctx); err != nil {
		return err
	}
	return d.gateway.Drain(ctx, task.Cron, sendWait)
}
