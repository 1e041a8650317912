package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms/terminal"
)

const chatDatabaseName = "chat.db"

// chatFolder is relative to the home.
func chatFolder(id string) string { return filepath.Join("chat", id) }

// chatsIn gives the ids of a home's terminal chats.
func chatsIn(home string) (ids []string) {
	entries, _ := os.ReadDir(filepath.Join(home, chatFolder(""))) // missing until the first
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// A localChat is a terminal conversation with a database of its own, in HERMES_HOME/chat/ID.
type localChat struct {
	*app
	dir        string // where it works
	id, folder string
	// temporary and deleted chats are erased at their end.
	temporary, deleted bool

	lock *os.File
	db   *store.DB
	logs *logs
}

// openChat opens this directory's conversation or, if that is in use or not wanted, a temporary one.
func openChat(yolo, temporary bool) (*localChat, error) {
	a, err := openApp(yolo)
	if err != nil {
		return nil, err
	}
	c := &localChat{app: a}
	if c.dir, err = os.Getwd(); err == nil {
		c.dir, err = filepath.EvalSymlinks(c.dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find the current directory; change to another: %w", err)
	}
	if !temporary {
		err = c.lockFolder(chatID(c.dir))
	}
	// Temporary chats take the first free number, so that their folders do not pile up.
	for n := 1; err == nil && c.lock == nil; n++ {
		c.temporary, err = true, c.lockFolder(fmt.Sprintf("temporary-%d", n))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep a chat under %s; set HERMES_HOME to a folder that you can write: %w", a.home, err)
	}
	if c.temporary {
		err = c.erase() // what a killed one left
	}
	if err == nil {
		c.db, err = store.Open(filepath.Join(c.folder, chatDatabaseName))
	}
	if err != nil {
		return nil, errors.Join(err, c.lock.Close())
	}
	c.logs = openLogs(c.folder, silent, a.redactor)
	a.log = c.logs.Logger
	return c, nil
}

// chatID is a directory's name, for people, and a hash of its path.
func chatID(dir string) string {
	name := strings.Map(func(r rune) rune {
		if ('a' <= r && r <= 'z') || ('0' <= r && r <= '9') {
			return r
		}
		return '_'
	}, strings.ToLower(filepath.Base(dir)))
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("%.24s-%x", name, sum[:8])
}

// lockFolder locks a chat's folder, unless another process has. The database's own lock would not cover its removal.
func (c *localChat) lockFolder(id string) error {
	folder := filepath.Join(c.home, chatFolder(id))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	lock, err := os.OpenFile(filepath.Join(folder, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	switch err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return lock.Close()
	case err != nil:
		return errors.Join(err, lock.Close())
	}
	c.id, c.folder, c.lock = id, folder, lock
	return nil
}

func (c *localChat) erase() error {
	path := filepath.Join(c.folder, chatDatabaseName)
	if err := handOverTrail(path); err != nil {
		terminal.Warn(os.Stderr, "⚠ This chat's acts could not be moved to the audit trail: "+err.Error())
	}
	return errors.Join(os.RemoveAll(path), os.RemoveAll(filepath.Join(c.folder, "spool")))
}

func (c *localChat) close() error {
	defer c.lock.Close()
	err := errors.Join(c.db.Close(), c.logs.Close())
	if c.temporary || c.deleted {
		err = errors.Join(err, c.erase())
	}
	if c.deleted && err == nil {
		fmt.Fprintln(os.Stderr, "The conversation is deleted.")
	}
	return err
}
