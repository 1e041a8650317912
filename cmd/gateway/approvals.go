package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/store"
)

const approvedOp = control.Op[time.Time, []approval.Record]("approvals approved")

func approvalsCommand(yolo *bool) *cobra.Command {
	return group("approvals", "Try the command policy, and tune it", approvalsTestCommand(yolo), suggestCommand())
}

type suggestFlags struct {
	days, minCount, limit int
	apply                 []int
	db                    string
	json                  bool
}

func suggestCommand() *cobra.Command {
	var f suggestFlags
	cmd := &cobra.Command{
		Use: "suggest", Short: "Propose command_allowlist entries from what people have approved", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return suggest(f) },
	}
	cmd.Flags().IntVar(&f.days, "days", 90, "how far to look back; 0 is all that is on record")
	cmd.Flags().IntVar(&f.minCount, "min-count", 2, "fewest approvals for a proposal")
	cmd.Flags().IntVar(&f.limit, "limit", 20, "most proposals; 0 is no limit")
	cmd.Flags().IntSliceVar(&f.apply, "apply", nil, "add these proposals, by number, to config.yaml")
	cmd.Flags().StringVar(&f.db, "db", "", "read this gateway.db rather than the home's")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func suggest(f suggestFlags) error {
	if min(f.days, f.minCount, f.limit) < 0 {
		return errors.New("--days, --min-count and --limit cannot be negative")
	}
	app, err := openApp(false)
	if err != nil {
		return err
	}
	approved, err := f.records(app.home)
	if err != nil {
		return err
	}
	proposals := app.policy(nil).Suggest(approved, f.minCount)
	if f.limit > 0 {
		proposals = proposals[:min(len(proposals), f.limit)]
	}

	applied := []string{}
	for _, n := range f.apply {
		if n < 1 || n > len(proposals) {
			return fmt.Errorf("there is no proposal %d, so nothing was added; `hermes approvals suggest` lists them", n)
		}
		applied = append(applied, proposals[n-1].Entry)
	}
	if err := app.remember(applied, nil); err != nil {
		return err
	}
	if f.json {
		return printJSON(struct {
			Days      int                   `json:"days"`
			Proposals []approval.Suggestion `json:"proposals"`
			Applied   []string              `json:"applied"`
		}{f.days, proposals, applied})
	}
	printProposals(f, proposals, applied)
	return nil
}

func (f suggestFlags) records(home string) ([]approval.Record, error) {
	var since time.Time
	if f.days > 0 {
		since = time.Now().AddDate(0, 0, -min(f.days, 365*100))
	}
	if f.db == "" || isHomeDatabase(f.db, home) {
		trails, err := openTrails()
		defer trails.close()
		var all []approval.Record
		for _, t := range trails {
			records, unread := askTrail(t, approvedOp, since)
			all, err = append(all, records...), errors.Join(err, unread)
		}
		return all, err
	}
	db, err := store.OpenReadOnly(f.db)
	if err != nil {
		return nil, fmt.Errorf("--db takes a gateway.db that no gateway has open: %w", err)
	}
	defer db.Close()
	return admin{db: db}.approved(since)
}

func (a admin) approved(since time.Time) (records []approval.Record, err error) {
	viewErr := a.db.View(func(tx *store.Tx) { records, err = approval.ApprovedSince(tx, since) })
	return records, errors.Join(viewErr, err)
}

func printProposals(f suggestFlags, proposals []approval.Suggestion, applied []string) {
	period := fmt.Sprintf("last %d days", f.days)
	if f.days == 0 {
		period = "all on record"
	}
	switch {
	case len(applied) > 0:
		fmt.Printf("Added to command_allowlist:\n  %s\n", strings.Join(applied, "\n  "))
	case len(proposals) == 0:
		fmt.Printf("Nothing to propose (from approval history, %s). Destructive commands are never proposed.\n", period)
	default:
		fmt.Printf("Proposed command_allowlist additions (from approval history, %s):\n\n", period)
		for i, p := range proposals {
			kind := ""
			if p.Class {
				kind = " (class key)"
			}
			fmt.Printf("  %d. %s    — approved %dx%s\n", i+1, plainText(p.Entry), p.Approved, kind)
		}
		fmt.Println("\nNothing was changed. Add some with: hermes approvals suggest --apply 1,2")
	}
}
