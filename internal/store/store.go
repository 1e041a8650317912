// Package store keeps the gateway's state in one bbolt file. Each package owns its tables.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/hermesgw/hermes/internal/durable"
)

// Format is the version of the layout that this build reads and writes.
const Format = 1

var meta = NewTable[int]("meta")

// ErrLocked means that another process has the database open.
var ErrLocked = errors.New("another process has the database open")

// A DB is an open database.
type DB struct {
	bolt *bolt.DB
	file *os.File
	path string
	life int64

	// readers is held by each View, so that a commit can tell when the earlier ones have ended.
	readers sync.RWMutex
	failure atomic.Pointer[error]
	scanned atomic.Int64 // see Tx.scanned

	mu        sync.Mutex
	waiting   []*write
	writing   bool
	trouble   error
	onFailure func(error)
}

// Open opens or creates the database. It does not wait for another process to close it.
func Open(path string) (*DB, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return nil, fmt.Errorf("cannot create %s: %w", path, err)
		}
	}
	return open(path, path, os.O_RDWR, openingCheck)
}

// OpenReadOnly opens an existing database without changing it.
func OpenReadOnly(path string) (*DB, error) { return open(path, path, os.O_RDONLY, openingCheck) }

// Check reads a whole database, and reports damage or a newer format.
func Check(path string) error {
	db, err := open(path, path, os.O_RDONLY, wholeCheck)
	if err != nil {
		return err
	}
	return db.Close()
}

// create makes a database under another name first, so that an empty file is always a damaged one.
func create(path string) error {
	draft := path + ".new"
	file, err := lock(draft, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := os.Lstat(path); err == nil { // another process was quicker
		return os.RemoveAll(draft)
	}
	if err := file.Truncate(0); err != nil {
		return err
	}
	db := &DB{file: file, path: path}
	if err := db.attach(false); err != nil {
		return err
	}
	defer db.Close()
	db.bolt.NoSync, db.bolt.NoGrowSync = true, true // a draft needs one flush, before it gets its name
	if err := errors.Join(db.Update(func(tx *Tx) { meta.Put(tx, "format", Format) }), file.Sync()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return durable.SyncFolder(filepath.Dir(path))
}

// lock opens a file, and takes the lock that bbolt takes.
func lock(path string, flag int) (*os.File, error) {
	file, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	how := syscall.LOCK_EX
	if flag == os.O_RDONLY {
		how = syscall.LOCK_SH
	}
	switch err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return nil, errors.Join(ErrLocked, file.Close())
	case err != nil:
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", path, err), file.Close())
	}
	return file, nil
}

// Reserve keeps other processes from opening a database, damaged or not, until the file is closed.
func Reserve(path string) (*os.File, error) { return lock(path, os.O_RDWR) }

// open opens the file at path, which errors call name.
func open(path, name string, flag int, budget int64) (*DB, error) {
	file, err := lock(path, flag)
	if err != nil {
		return nil, err
	}
	if err := checkPages(file, budget); err != nil {
		return nil, errors.Join(damaged(name, err), file.Close())
	}
	db := &DB{file: file, path: name, life: time.Now().UnixNano()}
	if err := db.attach(flag == os.O_RDONLY); err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", name, err)
	}
	if err := db.checkFormat(); err != nil {
		_ = db.Close() // which would repeat the error
		return nil, err
	}
	return db, nil
}

// attach hands the file to bbolt, which closes it on an error.
func (db *DB) attach(readOnly bool) (err error) {
	db.bolt, err = bolt.Open(db.file.Name(), 0, &bolt.Options{
		ReadOnly: readOnly, FreelistType: bolt.FreelistMapType, NoStatistics: true,
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return db.file, nil },
	})
	return err
}

func (db *DB) checkFormat() error {
	var version int
	err := db.View(func(tx *Tx) { version, _ = meta.Get(tx, "format") })
	switch {
	case errors.Is(err, ErrDamaged):
		return err
	case err != nil:
		return damaged(db.path, err)
	case version > Format:
		return fmt.Errorf("%s has format %d, and this hermes reads format %d: install a newer hermes", db.path, version, Format)
	case version < 1:
		return damaged(db.path, errors.New("it names no format"))
	}
	return nil
}

// Life differs for each opening of the database, so a record can tell whether the
// process that wrote it is the present one.
func (db *DB) Life() int64 { return db.life }

// Close waits for open transactions and releases the file. It gives the error that stopped the database, if one did.
func (db *DB) Close() error {
	if err := db.failed(); err != nil {
		// A fault can leave bbolt's own locks held, so that its Close would never return.
		_ = syscall.Flock(int(db.file.Fd()), syscall.LOCK_UN) // the mapping would keep the lock
		_ = db.file.Close()
		return err
	}
	return db.bolt.Close()
}

// View runs read in a read-only transaction.
func (db *DB) View(read func(*Tx)) error {
	db.readers.RLock()
	defer db.readers.RUnlock()
	return db.guard(func() error {
		return db.bolt.View(func(tx *bolt.Tx) error { return (&Tx{db: db, bolt: tx}).run(read) })
	})
}
