package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms/terminal"
)

// settlingTime is how long after the start other work is kept from the messages that waited for it.
const settlingTime = 250 * time.Millisecond

func gatewayCommand(yolo *bool) *cobra.Command {
	run := func(cmd *cobra.Command, _ []string) error {
		program, _ := os.Executable() // asked now, as an update may replace the file
		var again atomic.Bool
		if err := runGateway(cmd.Context(), *yolo, func() { again.Store(true) }); err != nil || !again.Load() {
			return err
		}
		// The process keeps its id, so this works under any supervisor, and under none.
		return fmt.Errorf("cannot restart %s: %w", program, syscall.Exec(program, os.Args, os.Environ()))
	}
	cmd := &cobra.Command{Use: "gateway", Short: "Run the gateway", Args: cobra.NoArgs, RunE: run}
	cmd.AddCommand(
		&cobra.Command{Use: "run", Short: "Run the gateway in the foreground", Args: cobra.NoArgs, RunE: run},
		setupCommand(),
	)
	cmd.AddCommand(serviceCommands(yolo)...)
	return cmd
}

// runGateway calls restarting if it ends because an owner asked for a restart.
func runGateway(ctx context.Context, yolo bool, restarting func()) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	// A closed log pipe must not kill the daemon. Ignoring the signal would pass that on to commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	app, db, err := openHome(yolo)
	if err != nil {
		return err
	}
	defer db.Close()

	console := slog.LevelInfo
	if !isDaemon(app.config.Current()) {
		console = slog.LevelError // the terminal is the chat
		if terminal.Interactive(os.Stdin, os.Stdout) {
			console = silent
		}
	}
	logs := openLogs(app.home, console, app.redactor)
	defer logs.Close()
	app.log = logs.Logger
	db.OnFailure(func(err error) { // a kill is safe at any instant, and a shutdown would need the database
		logs.announce("hermes: " + err.Error())
		os.Exit(1)
	})
	if err := app.takeOver(db, logs); err != nil {
		return err
	}

	defer app.installOnDemand()()
	d, err := newGatewayDaemon(app, db)
	if err != nil {
		return err
	}
	defer d.close()
	d.gateway.Notice = app.advisoryNotice()
	if err := d.listen(); err != nil {
		return err
	}
	d.restart = func() {
		restarting()
		stop()
	}
	server, err := control.Serve(app.home, admin{app: app, db: db, daemon: d}.handlers())
	if err != nil {
		return err
	}
	defer server.Close()

	d.greet(logs)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() { d.watch(ctx) })
	watcher.Go(func() { d.announceAdvisories(ctx, logs) })

	app.log.Info("gateway started", "version", version(), "pid", os.Getpid(), "home", app.home)
	defer app.log.Info("gateway stopped")
	return d.runWithServers(ctx)
}

// openHome reads the settings while it waits for the disk to open the database.
func openHome(yolo bool) (a *app, db *store.DB, err error) {
	home, err := config.Home()
	if err != nil {
		return nil, nil, err
	}
	var settings errgroup.Group
	settings.Go(func() (err error) {
		if a, err = openApp(yolo); err != nil {
			return withWayToEdit(err)
		}
		return nil
	})
	db, running, err := claim(home)
	if running != nil {
		err = fmt.Errorf("a gateway is already running on %s (PID %d); stop it first, or set HERMES_HOME to another folder", home, running.PID)
	}
	if err = cmp.Or(settings.Wait(), err); err != nil && db != nil {
		_ = db.Close() // nothing was written
	}
	return a, db, err
}
