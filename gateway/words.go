package gateway

import (
	"cmp"
	"fmt"
	"time"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/platforms"
)

// nameOf shows a person by the name that they chose, and the id that they could not.
func nameOf(u platforms.User) string {
	name, _ := shell.Visible(prose.OneLine(u.Name))
	if name == "" {
		return cmp.Or(u.ID, "someone")
	}
	return fmt.Sprintf("%.40s (%s)", name, u.ID)
}

func duration(d time.Duration) string {
	n, unit := d.Round(time.Second)/time.Second, "second"
	if d >= time.Minute && d%time.Minute == 0 {
		n, unit = d/time.Minute, "minute"
	}
	return prose.Count(int(n), unit)
}

func age(t time.Time) string { return time.Since(t).Round(time.Second).String() }
