package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/cron"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/webhook"
	"github.com/hermesgw/hermes/pairing"
	"github.com/hermesgw/hermes/platforms/whatsapp"
)

// This file keeps a restore from undoing what was decided after its backup.

// differingSettings names the settings files that the home has, and that an unpacked backup would change.
func differingSettings(home, unpacked string) (files []string) {
	content := func(dir, name string) ([]byte, error) {
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			return []byte(target), nil
		}
		return os.ReadFile(filepath.Join(dir, name))
	}
	for _, name := range []string{"config.yaml", ".env"} {
		saved, _ := content(unpacked, name) // a missing file sets as little as an empty one
		if present, err := content(home, name); !errors.Is(err, os.ErrNotExist) && (err != nil || !bytes.Equal(present, saved)) {
			files = append(files, name)
		}
	}
	return files
}

// describeDifferences lists the settings that differ, as far as both sides load. Secrets are masked, and so look alike.
func describeDifferences(home, unpacked string, files []string) string {
	text := "The backup's settings differ from this home's, in " + strings.Join(files, " and ") + ".\n"
	here, err := config.Open(home)
	if err != nil {
		return text + "  This home's do not load: " + plainText(err.Error()) + "\n"
	}
	saved, err := config.Open(unpacked)
	if err != nil {
		return text + "  The backup's do not load by themselves.\n"
	}
	values := map[string][2]string{}
	for side, live := range []*config.Live{here, saved} {
		for _, v := range live.Current().Values() {
			if v.Source != "default" {
				pair := values[v.Key]
				pair[side] = v.Value
				values[v.Key] = pair
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if pair := values[key]; pair[0] != pair[1] {
			text += plainText(fmt.Sprintf("  %s: %s here, %s in the backup", key, cmp.Or(pair[0], "unset"), cmp.Or(pair[1], "unset"))) + "\n"
		}
	}
	return text
}

// hasSoundWhatsAppKeys reports a key store that can be read. Its sessions have moved on since any
// backup, whose keys would be used a second time and could not decrypt what comes.
func hasSoundWhatsAppKeys(home, work string) bool {
	keys, trial := filepath.Join(home, filepath.Dir(whatsAppKeys)), filepath.Join(work, "trial.lock") // a name that no archive holds
	defer os.Remove(trial)
	return whatsapp.Linked(keys) && whatsapp.SnapshotKeys(keys, trial) == nil
}

// withdrawals are what the database that a restore replaces knows of access, jobs and routes that were taken away.
type withdrawals struct {
	people pairing.Withdrawals
	// continues says that the database went on from the backup, so that what it lacks was removed.
	continues bool
	jobs      cron.Standing
	routes    map[string]webhook.Route
}

func readWithdrawals(home string, backedUp audit.Pin) (w withdrawals, err error) {
	db, err := store.OpenCopy(filepath.Join(home, databaseName))
	if err != nil {
		return w, err
	}
	defer db.Close()
	err = db.View(func(tx *store.Tx) {
		w = withdrawals{pairing.WithdrawalsOf(tx), audit.Holds(tx, backedUp), cron.StandingJobs(tx), webhook.Subscriptions(tx)}
	})
	return w, err
}

func (w withdrawals) apply(tx *store.Tx) (report []string) {
	changed, ownerNamed := w.people.Apply(tx)
	for _, g := range changed {
		report = append(report, authz.Name(g.Platform, g.UserID)+" was revoked or demoted after the backup, and stays so.")
	}
	if ownerNamed {
		report = append(report, "An owner was named after the backup, so the others stay members. `hermes setup --claim` names one again.")
	}
	if !w.continues {
		return append(report, "This home did not go on from the backup, so jobs and webhooks are as they were then.")
	}
	if n := w.jobs.PauseOthers(tx); n > 0 {
		report = append(report, "Paused "+prose.Count(n, "job")+" that had been removed, paused or changed since; see `hermes cron list`.")
	}
	for _, name := range webhook.Withdraw(tx, w.routes) {
		report = append(report, "The webhook "+name+" was removed or changed after the backup, and stays so.")
	}
	return report
}

// keepWithdrawn carries the home's withdrawals over to an unpacked backup, and says how that went.
func keepWithdrawn(home, unpacked string) (report []string, err error) {
	restored, err := store.Open(filepath.Join(unpacked, databaseName))
	if err != nil {
		return nil, err
	}
	var backedUp audit.Pin
	if err := restored.View(func(tx *store.Tx) { backedUp = audit.Latest(tx) }); err != nil {
		return nil, errors.Join(err, restored.Close())
	}
	past, unreadable := readWithdrawals(home, backedUp)
	err = restored.Update(func(tx *store.Tx) {
		if unreadable == nil {
			report = past.apply(tx)
			return
		}
		// A lost or damaged database is what backups are for.
		report = []string{"This home has no readable database, so paired people, jobs and webhooks are as they were then. Take out what you have removed since."}
		for _, g := range pairing.Approved(tx) {
			report = append(report, "  Admitted: "+authz.Name(g.Platform, g.UserID)+" "+g.UserName)
		}
	})
	return report, errors.Join(err, restored.Close())
}
