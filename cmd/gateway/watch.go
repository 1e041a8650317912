package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/store"
)

const watchInterval = time.Second

// watch tells the owners, once each, about the problems and bypasses that an edit brings.
func (d *daemon) watch(ctx context.Context) {
	settings := d.config.Current()
	known := d.warnings(settings)
	var recorded *config.Settings
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if now := d.config.Current(); now != settings {
			settings = now
			d.log.Info("settings reloaded")
		}
		if recorded != settings && d.recordChanges(settings) == nil { // after a failure, the next tick tries again
			recorded = settings
		}
		present := d.warnings(settings)
		if err := d.config.Problem(); err != nil {
			present = append(present, brokenSettings(err))
		}
		news := slices.DeleteFunc(slices.Clone(present), func(line string) bool { return slices.Contains(known, line) })
		if known = present; len(news) > 0 {
			text := strings.Join(news, "\n")
			d.log.Warn(text)
			d.gateway.TellOwners(text)
		}
	}
}

// recordedSettings holds the settings that were not defaults when the trail last looked, with secrets masked.
var recordedSettings = store.NewTable[map[string]string]("settings.recorded")

// recordChanges puts on the audit trail how the settings differ from those last recorded,
// which covers edits made while the gateway was off.
func (d *daemon) recordChanges(s *config.Settings) error {
	const key = "values"
	now, sources := map[string]string{}, map[string]string{}
	for _, v := range s.Values() {
		if v.Source != "default" {
			now[v.Key], sources[v.Key] = v.Value, v.Source
		}
	}
	if d.yoloFlag {
		now["--yolo"], sources["--yolo"] = "true", "the command line"
	}
	var before map[string]string
	if err := d.db.View(func(tx *store.Tx) { before, _ = recordedSettings.Get(tx, key) }); err != nil || maps.Equal(before, now) {
		return err
	}
	return d.db.Update(func(tx *store.Tx) {
		for _, name := range slices.Sorted(maps.Keys(now)) {
			if old, had := before[name]; !had || old != now[name] {
				d.trail.Add(tx, audit.Event{Kind: audit.Settings, Subject: name + " = " + now[name], Outcome: "set", Detail: "in " + sources[name]})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(before)) {
			if _, has := now[name]; !has {
				d.trail.Add(tx, audit.Event{Kind: audit.Settings, Subject: name, Outcome: "unset"})
			}
		}
		recordedSettings.Put(tx, key, now)
	})
}
