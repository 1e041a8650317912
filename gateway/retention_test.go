package gateway

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hermesgw/hermes/internal/assert"
	"github.com/hermesgw/hermes/internal/budget"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/store/storetest"
)

// forgetful notes which conversations it is told to forget.
type forgetful struct {
	Agent
	forgotten []string
}

func (f *forgetful) Forget(_ *store.Tx, conversation string) {
	f.forgotten = append(f.forgotten, conversation)
}

func (*forgetful) Remembers(*store.Tx, string) bool { return true }
func (*forgetful) Move(*store.Tx, string, string)   {}

func TestWhatIsPutAsideIsBoundedAndAgesByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, agent := storetest.New(t), &forgetful{}
		g, err := New(Options{
			DB: db.DB, Agent: agent, Settings: plainSettings{keepDays: 1},
			Budgets: budget.Budgets{Zone: func() *time.Location { return time.UTC }},
		})
		assert.NoError(t, err)
		assert.NoError(t, db.Update(func(tx *store.Tx) {
			for i := range maxTitled {
				retitle(tx, "busy", strconv.Itoa(i))
				g.swap(tx, "busy", "")
			}
			assert.Contains(t, retitle(tx, "busy", "one more"), "the limit")
		}))
		agent.forgotten = nil
		for range 2 {
			assert.NoError(t, db.Update(func(tx *store.Tx) { noteUse(tx, "busy") }))
			assert.NoError(t, g.sweep(t.Context()))
			time.Sleep(24 * time.Hour)
		}
		assert.NoError(t, db.View(func(tx *store.Tx) {
			if left := titles.Count(tx, ""); left > 0 || len(agent.forgotten) != maxTitled {
				t.Errorf("%d titles are left, and these were forgotten: %q", left, agent.forgotten)
			}
		}))
	})
}

func TestRetentionCountsTheDaysOnWhichTheGatewayRan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, agent := storetest.New(t), &forgetful{}
		g, err := New(Options{
			DB: db.DB, Agent: agent, Log: slog.New(slog.DiscardHandler), Settings: plainSettings{keepDays: 3},
			Budgets: budget.Budgets{Zone: func() *time.Location { return time.UTC }},
		})
		if err != nil {
			t.Fatal(err)
		}
		tidied := 0
		g.Tidy = func(_ context.Context, days int) { tidied += days }
		after := func(pause time.Duration, speaks string, want ...string) {
			t.Helper()
			time.Sleep(pause)
			if err := g.sweep(t.Context()); err != nil {
				t.Fatal(err)
			}
			if err := db.Update(func(tx *store.Tx) { noteUse(tx, speaks) }); err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(agent.forgotten, want) {
				t.Fatalf("forgot %q, want %q", agent.forgotten, want)
			}
		}
		const day = 24 * time.Hour
		after(0, "quiet")
		after(1000*day, "busy") // a clock that jumps
		for range 20 {
			after(time.Hour, "busy")
		}
		after(day, "busy")
		after(day, "busy")
		after(day, "busy", "quiet")
		g.Settings = plainSettings{keepDays: 0}
		for range 5 {
			after(day, "other", "quiet")
		}
		if tidied != 5*3 {
			t.Errorf("Tidy got %d days in all, want 3 on each of 5 days", tidied)
		}
	})
}
