package gateway

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAFirstRunUnderAFastClockDoesNotEndCatchingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := serve(t, newScripted("chat", healthy)).links["chat"]
		l.CaughtUp(time.Now().AddDate(1, 0, 0))
		corrected := time.Now()
		l.CaughtUp(corrected)
		time.Sleep(time.Hour)
		if gap, err := l.Gap(); err != nil || !gap.Since.Equal(corrected) {
			t.Errorf("it would look back to %v, not %v (%v)", gap.Since, corrected, err)
		}
	})
}
