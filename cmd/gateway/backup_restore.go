package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/backup"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/pairing"
)

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restore FILE", Short: "Put a backup in place of the home; - reads standard input", Args: exactly(1)}
	check := cmd.Flags().Bool("check", false, "only verify the backup, which a running gateway allows")
	settings := cmd.Flags().String("settings", "", "`WHOSE` settings to keep if they differ: home or backup")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if !slices.Contains([]string{"", "home", "backup"}, *settings) {
			return usagef("--settings takes home or backup")
		}
		archive := os.Stdin
		if args[0] != "-" {
			if err := orAsRoot(func() (err error) { archive, err = os.Open(args[0]); return err }); err != nil {
				return fmt.Errorf("cannot read the backup: %w", err)
			}
			defer archive.Close()
		}
		return restoreHome(archive, *check, *settings)
	}
	return cmd
}

func restoreHome(archive io.Reader, checkOnly bool, whoseSettings string) error {
	home, err := config.Home()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	if !checkOnly {
		release, err := reserveHome(home)
		defer release()
		if err != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
	}
	work, err := backup.NewWorkspace(home)
	if err != nil {
		return err
	}
	defer work.Close()
	summary, err := backup.Unpack(archive, work.Dir)
	if err == nil {
		err = checkDatabases(work.Dir)
	}
	if err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	what := fmt.Sprintf("backup of %s, with %s", summary.Created.Local().Format(time.DateTime), describeBackup(summary))
	warnOfLinks(summary)
	differing := differingSettings(home, work.Dir)
	if len(differing) > 0 {
		fmt.Print(describeDifferences(home, work.Dir, differing))
	}
	if checkOnly {
		fmt.Printf("The %s, is whole. Nothing was changed.\n", what)
		return nil
	}
	// Either side may admit someone, or lack a guard, that the other does not. Only the operator knows which is meant.
	if len(differing) > 0 && whoseSettings == "" {
		return errors.New("nothing was restored: add `--settings home` to keep this home's settings, or `--settings backup` to go back to the backup's")
	}
	report, err := keepWithdrawn(home, work.Dir)
	if err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	var stay []string
	if whoseSettings == "home" {
		stay = differing
	}
	if hasSoundWhatsAppKeys(home, work.Dir) {
		stay = append(stay, filepath.Dir(whatsAppKeys))
	}
	kept, err := backup.Swap(home, work.Dir, stay)
	if err != nil {
		return err
	}
	fmt.Printf("Restored the %s.\n", what)
	for _, line := range report {
		fmt.Println(plainText(line))
	}
	if len(stay) > 0 {
		fmt.Println("Left as they were:", strings.Join(stay, ", "))
	}
	if kept != "" {
		fmt.Println("What it replaced is in", kept)
	}
	return nil
}

// reserveHome also locks the databases, for a process that started before the home existed.
func reserveHome(home string) (release func(), err error) {
	lock, err := backup.Reserve(home)
	locks := []*os.File{lock}
	for _, name := range databasesIn(home) {
		if err != nil {
			break
		}
		switch lock, err = store.Reserve(filepath.Join(home, name)); {
		case errors.Is(err, store.ErrLocked):
			err = backup.ErrInUse
		case errors.Is(err, fs.ErrNotExist):
			err = nil
		}
		locks = append(locks, lock)
	}
	return func() {
		for _, lock := range locks {
			_ = lock.Close() // nothing was written, and it may be nil
		}
	}, err
}

func checkDatabases(dir string) error {
	for _, name := range databasesIn(dir) {
		path := filepath.Join(dir, name)
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			return fmt.Errorf("the backup lacks the file %q", name)
		}
		if err := store.Check(path); errors.Is(err, store.ErrDamaged) {
			return fmt.Errorf("the backup's %q is damaged; try an earlier backup", name)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// forgetConsent clears a snapshot of what may be used up or withdrawn by the time that it is restored.
func forgetConsent(tx *store.Tx) {
	approval.ForgetAll(tx)
	pairing.UseClaim(tx)
	pairing.ClearPending(tx)
	tools.ForgetProcesses(tx)
}

// afterRestore keeps the first daemon on a snapshot from doing what its original may have done since.
func (d *daemon) afterRestore() error {
	db, now := d.db, time.Now()
	var rewind store.Rewind
	var restored bool
	if err := db.View(func(tx *store.Tx) { rewind, restored = store.LastRewind(tx) }); err != nil || !restored || !rewind.Resumed.IsZero() {
		return err
	}
	taken := rewind.Taken.Local().Format(time.DateTime)
	notice := fmt.Sprintf("The gateway was restored from its backup of %s. Nothing that was waiting then, or has been sent or fallen due since, "+
		"is carried out, as it may have been done already.", taken)
	return db.Update(func(tx *store.Tx) {
		store.SetRewind(tx, store.Rewind{Taken: rewind.Taken, Resumed: now})
		d.gateway.AfterRestore(tx, now, notice)
		mailCursors.Drop(tx) // so that it starts from now, as at first
		d.trail.Add(tx, audit.Event{Kind: audit.Settings, Subject: "the backup of " + taken, Outcome: "restored"})
		if d.cron != nil {
			d.cron.SkipDue(tx)
		}
	})
}
