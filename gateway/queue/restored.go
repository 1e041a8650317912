package queue

import (
	"os"
	"path/filepath"
	"time"

	"github.com/hermesgw/hermes/internal/store"
)

// AfterRestore marks each item of the inbox as Restored, and has each piece sent as one that may have arrived already.
func (o *Outbox) AfterRestore(tx *store.Tx) {
	for _, key := range inbox.Keys(tx, "") {
		item, _ := inbox.Get(tx, key)
		item.Restored, item.Draft = true, ""
		inbox.Put(tx, key, item)
	}
	rewind, _ := store.LastRewind(tx)
	for _, key := range outbox.Keys(tx, "") {
		p, _ := outbox.Get(tx, key)
		p.SendingIn, p.Unknown = 0, 1
		if p.Tried.IsZero() {
			p.Tried = rewind.Taken.Add(-time.Second)
		}
		if p.File != nil {
			p.File.Path = filepath.Join(o.spool, filepath.Base(p.File.Path)) // the home may have moved
			if _, err := os.Stat(p.File.Path); err != nil {                  // it was sent while the backup was made
				outbox.Delete(tx, key)
				continue
			}
		}
		outbox.Put(tx, key, p)
	}
}
