// Package stamp tells, without reading it, that a file or folder has not changed.
package stamp

import (
	"time"

	"golang.org/x/sys/unix"
)

// Tick exceeds the step of a file system's clock, unless that counts whole seconds.
const Tick = 50 * time.Millisecond

// A Stamp is what stat says of a file; the zero Stamp if it says nothing.
type Stamp struct {
	inode   uint64
	size    int64
	changed int64 // Unix nanoseconds
}

// Of goes by the inode's change time, which unlike the modification time
// also moves on chmod and cannot be set back.
func Of(path string) Stamp {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return Stamp{}
	}
	return Stamp{inode: st.Ino, size: st.Size, changed: st.Ctim.Nano()}
}

// Age is the time since the last change.
func (s Stamp) Age(now time.Time) time.Duration { return now.Sub(time.Unix(0, s.changed)) }

// Settled reports that any change after now must give another stamp. Until then one could
// land in the same tick of the clock.
func (s Stamp) Settled(now time.Time) bool {
	if s.changed%int64(time.Second) == 0 {
		return s.Age(now) > 2*time.Second
	}
	return s.Age(now) > Tick
}
