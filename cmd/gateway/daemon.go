package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/gateway"
	"github.com/hermesgw/hermes/internal/agent"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/cron"
	"github.com/hermesgw/hermes/internal/netguard"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/undo"
	"github.com/hermesgw/hermes/platforms"
)

// A daemon is the gateway with all its parts chosen and connected.
type daemon struct {
	*app
	role    daemonRole
	db      *store.DB
	gateway *gateway.Gateway
	guard   *netguard.Guard
	backend *backends
	toolbox *toolbox
	undo    *undo.Store
	servers []httpServer
	tally   tally
	cron    *cron.Scheduler // nil in a terminal chat

	agentSettings func() *agent.Settings
	// restart, if set, ends the run so that another follows.
	restart func()
}

// A daemonRole is what sets the gateway and the terminal chat apart.
type daemonRole struct {
	Adapters []platforms.Adapter
	Origin   approval.Origin
	Spool    string
	// Dir, if set, takes the place of terminal.cwd.
	Dir string
	// TurnFailed, if set, is called when a turn ends without the model's answer.
	TurnFailed func()
}

// newGatewayDaemon serves the configured platforms.
func newGatewayDaemon(a *app, db *store.DB) (*daemon, error) {
	adapters, err := a.adapters(db)
	if err != nil {
		return nil, err
	}
	d, err := newDaemon(a, db, daemonRole{Adapters: adapters, Origin: approval.Chat, Spool: filepath.Join(a.home, "spool")})
	if err == nil {
		d.serveCron()
	}
	return d, err
}

func newDaemon(a *app, db *store.DB, role daemonRole) (d *daemon, err error) {
	d = &daemon{app: a, role: role, db: db}
	d.guard = netguard.New(derive(a.config, func(s *config.Settings) netguard.Policy {
		return netguard.Policy{AllowPrivate: s.Security.AllowPrivateURLs, Blocklist: s.Security.Blocklist}
	}))
	d.backend = a.backends(a.localBackend(d.guard, role.Dir), strings.TrimPrefix(role.Spool, a.home))
	d.undo = a.checkpoints(d.backend, a.recorder(db))
	d.toolbox = newToolbox(d)
	d.gateway, err = gateway.New(gateway.Options{
		DB: db, Adapters: role.Adapters, Spool: role.Spool,
		Agent:      agentShim{d.newAgent(), role.Origin, &d.tally},
		Settings:   liveSettings{a.config},
		Authorizer: a.authorizer(db), Budgets: a.budgets(), Trail: a.trail, Log: a.log, Redact: a.redactor.Values,
		Setup: d.setup, Expelled: d.expel, Restart: d.askRestart, Tidy: d.tidy,
	})
	return d, err
}

func (d *daemon) expel(tx *store.Tx, platform, user string, conversations []string) {
	for _, conversation := range conversations {
		d.toolbox.processes.Release(tx, conversation)
	}
	if d.cron != nil {
		d.cron.Expel(tx, platform, user)
	}
}

// tidy frees the temporary folders that have long been idle, with the tools' caches in them. Workspaces hold people's files, and stay.
func (d *daemon) tidy(ctx context.Context, days int) {
	const century = 36500 // a date further back could overflow
	if err := sandbox.EmptyStale(ctx, filepath.Join(d.home, "scratch"), time.Now().AddDate(0, 0, -min(days, century))); err != nil && ctx.Err() == nil {
		d.log.Warn("cannot empty an idle temporary folder under scratch/") // the error may name a person's file
	}
}

func (d *daemon) askRestart() error {
	if d.restart == nil {
		return errors.New("this chat is not the gateway; leave it and start it again")
	}
	if err := cmp.Or(d.config.Problem(), d.portsFree()); err != nil {
		return fmt.Errorf("the gateway would not start with the settings on disk: %w", err)
	}
	d.restart()
	return nil
}

// run reports the background commands that ended with an earlier run, and then serves.
func (d *daemon) run(ctx context.Context) error {
	if err := d.afterRestore(); err != nil {
		return err
	}
	d.backend.sweep(ctx)
	if err := d.toolbox.processes.Recover(); err != nil {
		return err
	}
	if d.cron != nil {
		defer d.cron.Close()
		if err := d.cron.Start(ctx); err != nil {
			return err
		}
	}
	return d.gateway.Run(ctx)
}

// close ends the gateway's work, and then all that its tools have started.
func (d *daemon) close() {
	d.gateway.Close()
	d.toolbox.close()
	d.backend.close()
}
