package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/store"
)

const (
	databaseName = "gateway.db"
	// claimWait covers a daemon that is starting or stopping, and another command at work.
	claimWait = sendWait + 5*time.Second
)

// claim opens a home's database, or finds the daemon that has it open.
func claim(home string) (*store.DB, *control.Client, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, nil, fmt.Errorf("cannot create the gateway's home; set HERMES_HOME to a folder that you can write: %w", err)
	}
	path := filepath.Join(home, databaseName)
	for deadline := time.Now().Add(claimWait); ; time.Sleep(10 * time.Millisecond) {
		db, err := store.Open(path)
		if !errors.Is(err, store.ErrLocked) {
			return db, nil, err
		}
		client, dialErr := control.Dial(home)
		if dialErr == nil {
			dialErr = client.Ping()
		}
		if dialErr == nil {
			return nil, client, nil
		}
		if time.Now().After(deadline) {
			return nil, nil, fmt.Errorf("another process has %s open, and no gateway answers for it: %w", path, dialErr)
		}
	}
}

// admin does the operations of the command line, in the daemon or, if none runs, in place.
type admin struct {
	*app
	db     *store.DB
	daemon *daemon // nil if none runs
}

func (a admin) handlers() control.Handlers {
	h := control.Handlers{}
	statusOp.Handle(h, a.status)
	settingOp.Handle(h, a.setting)
	heirOp.Handle(h, a.heir)
	listOp.Handle(h, a.list)
	approveOp.Handle(h, a.approve)
	revokeOp.Handle(h, a.revoke)
	clearPendingOp.Handle(h, a.clearPending)
	claimOp.Handle(h, a.newClaim)
	approvedOp.Handle(h, a.approved)
	sendOp.Handle(h, a.send)
	recordRollbackOp.Handle(h, a.recordRollback)
	cronOp.Handle(h, a.cron)
	unreadyOp.Handle(h, a.unready)
	a.handleWebhooks(h)
	snapshotOp.Handle(h, a.snapshot)
	a.handleAudit(h)
	a.handleSessions(h)
	a.handleService(h)
	return h
}

// borrowDaemon gives the running daemon or, if there is none, one that is not run and that release closes.
func (a admin) borrowDaemon() (d *daemon, release func(), err error) {
	if a.daemon != nil {
		return a.daemon, func() {}, nil
	}
	if d, err = newGatewayDaemon(a.app, a.db); err != nil {
		return nil, nil, err
	}
	return d, d.close, nil
}

// none is the input of an operation that takes nothing.
type none struct{}

// call has an operation done on the present home.
func call[In, Out any](op control.Op[In, Out], in In) (out Out, err error) {
	home, err := config.Home()
	if err != nil {
		return out, err
	}
	db, running, err := claim(home)
	if err != nil {
		return out, err
	}
	if running != nil {
		return op.Call(running, in)
	}
	defer db.Close()
	return callInPlace(db, op, in)
}

// look is call for an operation that only reads. It leaves a home without a database as it is.
func look[In, Out any](op control.Op[In, Out], in In) (out Out, err error) {
	if home, err := config.Home(); err != nil || hasDatabase(home) {
		return call(op, in)
	}
	db, err := passingDatabase()
	if err != nil {
		return out, err
	}
	defer db.Close()
	return callInPlace(db, op, in)
}

// passingDatabase gives an empty one, whose file has lost its name before anything is put in it.
func passingDatabase() (*store.DB, error) {
	dir, err := os.MkdirTemp("", "hermes")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder; set TMPDIR to one that you can write: %w", err)
	}
	defer os.RemoveAll(dir)
	return store.Open(filepath.Join(dir, databaseName))
}

func callInPlace[In, Out any](db *store.DB, op control.Op[In, Out], in In) (out Out, err error) {
	app, err := openApp(false)
	if err != nil {
		return out, err
	}
	if _, err := app.importPeople(db); err != nil { // so that they can be listed and revoked before the first start
		return out, err
	}
	return op.Call(admin{app: app, db: db}.handlers(), in)
}

func isHomeDatabase(path, home string) bool {
	given, errGiven := os.Stat(path)
	own, errOwn := os.Stat(filepath.Join(home, databaseName))
	return errGiven == nil && errOwn == nil && os.SameFile(given, own)
}
