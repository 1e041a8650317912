package pathguard

import (
	"time"

	"github.com/hermesgw/hermes/internal/stamp"
)

// A Forecast is a policy built ahead of need, with the stamp of every folder that it looked into.
// What it saw is good for one more policy, if none of those has changed.
type Forecast struct {
	*Policy
	begun time.Time
}

// NewForecast looks at the disk for a session like the one to come.
func NewForecast(c Config) *Forecast {
	disk, begun := newResolver(), time.Now()
	disk.stamps = map[string]stamp.Stamp{}
	return &Forecast{Policy: build(c, disk), begun: begun}
}

// Confirm gives what New would, and is much quicker if the forecast still holds.
func (f *Forecast) Confirm(c Config) (p *Policy, holds bool) {
	for dir, then := range f.disk.stamps {
		if !then.Settled(f.begun) || stamp.Of(dir) != then {
			return New(c), false
		}
	}
	disk := f.disk
	disk.stamps = nil
	return build(c, disk), true
}
