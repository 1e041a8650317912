package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/hermesgw/hermes/internal/clock"
	"github.com/hermesgw/hermes/internal/store"
)

const (
	// firstSweep keeps the sweep out of the way of the start.
	firstSweep    = time.Minute
	sweepInterval = time.Hour
	// sweepBatch is how many conversations one commit forgets, so that messages get in between.
	sweepBatch = 100
)

// A calendar counts the days on which the gateway has run. Idleness is measured in those,
// so that neither a clock that jumps nor a long outage erases anything.
type calendar struct {
	Day   int       `json:"day"`
	Since time.Time `json:"since"`
}

var (
	calendars = store.NewTable[calendar]("calendar")
	lastDays  = store.NewTable[int]("conversations.active") // the day of each one's latest message
)

const onlyCalendar = "days"

// noteUse keeps a conversation from being forgotten. It writes once a day at most.
func noteUse(tx *store.Tx, conversation string) {
	today, _ := calendars.Get(tx, onlyCalendar)
	if day, known := lastDays.Get(tx, conversation); !known || day != today.Day {
		lastDays.Put(tx, conversation, today.Day)
	}
}

func (g *Gateway) sweepDaily(ctx context.Context) {
	for pause := firstSweep; clock.Sleep(ctx, pause) == nil; pause = sweepInterval {
		if err := g.sweep(ctx); err != nil && ctx.Err() == nil {
			g.Log.Warn("cannot remove what has passed its retention", "error", err)
		}
	}
}

// sweep removes what has passed its retention, if a day has gone by.
func (g *Gateway) sweep(ctx context.Context) error {
	var today calendar
	var idle []string
	keep, due := g.Settings.Retention(), false
	err := g.DB.View(func(tx *store.Tx) {
		today, _ = calendars.Get(tx, onlyCalendar)
		if due = time.Since(today.Since).Abs() >= 24*time.Hour; !due || keep == 0 {
			return
		}
		for conversation, day := range lastDays.Scan(tx, "") {
			if today.Day-day >= keep {
				idle = append(idle, conversation)
			}
		}
	})
	if err != nil || !due {
		return err
	}
	for batch := range slices.Chunk(idle, sweepBatch) {
		if err := g.DB.Update(func(tx *store.Tx) { g.forgetIdle(tx, batch, today.Day) }); err != nil || ctx.Err() != nil {
			return err
		}
	}
	if g.Tidy != nil && keep > 0 {
		g.Tidy(ctx, keep)
	}
	return g.DB.Update(func(tx *store.Tx) {
		calendars.Put(tx, onlyCalendar, calendar{Day: today.Day + 1, Since: time.Now()})
		g.Budgets.Prune(tx)
		vanishings.DeleteFunc(tx, "", vanishing.lapsed)
		botRuns.DeleteFunc(tx, "", func(run botRun) bool { return time.Since(run.Latest) > botPause })
		knownChats.DeleteFunc(tx, "", func(k knownChat) bool { return time.Since(k.Active) > chatMemory })
		g.outbox.Prune(tx)
	})
}

func (g *Gateway) forgetIdle(tx *store.Tx, conversations []string, today int) {
	for _, conversation := range conversations {
		if day, _ := lastDays.Get(tx, conversation); day != today && !stateOf(tx, conversation).hasItem {
			g.forget(tx, conversation)
			lastDays.Delete(tx, conversation)
		}
	}
}
