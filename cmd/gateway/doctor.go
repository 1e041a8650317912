package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/internal/config"
)

// checkTimeout bounds a live check. A model on a small machine may have to load first.
const checkTimeout = 90 * time.Second

// A grade is how much a finding matters.
type grade string

const (
	gradeOK      grade = "ok"
	gradeNote    grade = "note"
	gradeSkipped grade = "skipped"
	gradeFixed   grade = "fixed"
	gradeWarning grade = "warning"
	gradeFailure grade = "failure"
)

// A finding is one thing that doctor has to say.
type finding struct {
	Check  string   `json:"check"`
	Status grade    `json:"status"`
	Detail string   `json:"detail"`
	Remedy []string `json:"remedy,omitempty"`
}

func passed(detail string) finding { return finding{Status: gradeOK, Detail: detail} }

func skipped(detail string) finding { return finding{Status: gradeSkipped, Detail: detail} }

func noted(detail string, remedy ...string) finding {
	return finding{Status: gradeNote, Detail: detail, Remedy: remedy}
}

func warned(detail string, remedy ...string) finding {
	return finding{Status: gradeWarning, Detail: detail, Remedy: remedy}
}

func failed(detail string, remedy ...string) finding {
	return finding{Status: gradeFailure, Detail: detail, Remedy: remedy}
}

func orPassed(findings []finding, detail string) []finding {
	if len(findings) == 0 {
		return []finding{passed(detail)}
	}
	return findings
}

// An exam is one run of doctor.
type exam struct {
	*app
	settings     *config.Settings
	fix, offline bool
	// state reads the database once, for the checks that need it.
	state func() homeState
}

type check struct {
	name string
	run  func(context.Context) []finding
}

func (x *exam) checks() []check {
	all := []check{{"advisories", x.checkAdvisories}, {"settings", x.checkSettings}, {"from-hermes", x.checkFromHermes}, {"model", x.checkModels}}
	for _, c := range enabledChannels(x.settings) {
		all = append(all, check{c.name, func(ctx context.Context) []finding { return x.checkChannel(ctx, c) }})
	}
	return append(all, []check{
		{"gateway", x.checkGateway}, {"database", x.checkDatabase}, {"sandbox", x.checkSandbox}, {"tirith", x.checkTirith},
		{"audit", x.checkAudit}, {"backups", x.checkBackups}, {"ports", x.checkPorts}, {"webhooks", x.checkWebhooks}, {"cron", x.checkJobs},
		// The deployment checklist.
		{"allowlist", x.checkAllowlist}, {"backend", x.checkBackend}, {"limits", x.checkLimits}, {"secrets", x.checkSecrets},
		{"pairing", x.checkPairing}, {"commands", x.checkCommands}, {"cwd", x.checkCwd}, {"user", checkUser},
		{"logs", x.checkLogs}, {"updates", x.checkUpdates},
	}...)
}

func doctorCommand() *cobra.Command {
	x := &exam{}
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the settings, credentials and sandbox, and say what to mend", Args: cobra.NoArgs,
		Long: "Check the settings, credentials and sandbox, and say what to mend.\nThe exit code is 1 if any check fails. Run it as the gateway's user, with the gateway's variables.",
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	strict := cmd.Flags().Bool("strict", false, "exit with 1 on a warning too")
	ack := cmd.Flags().String("ack", "", "stop warning of the advisory with this `ID`, and check nothing")
	cmd.Flags().BoolVar(&x.fix, "fix", false, "take other users' permissions off the gateway's private files")
	cmd.Flags().BoolVar(&x.offline, "offline", false, "skip the checks that use the network")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("ack") {
			return acknowledge(*ack)
		}
		return reportFindings(x.run(cmd.Context()), *asJSON, *strict)
	}
	return cmd
}

// run makes the checks side by side, and gives their findings in order.
func (x *exam) run(ctx context.Context) []finding {
	var err error
	if x.app, err = openApp(false); err != nil {
		all := named("settings", []finding{failed(err.Error(), "Mend that first: the gateway does not start, and most checks cannot run.", wayToEdit+".")})
		if home, err := config.Home(); err == nil {
			all = append(all, named("secrets", checkModes(home, x.fix))...)
		}
		return all
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	x.settings, x.state, x.log = x.config.Current(), sync.OnceValue(x.readState), slog.New(slog.DiscardHandler)
	checks := x.checks()
	results := make([][]finding, len(checks))
	var running sync.WaitGroup
	for i, c := range checks {
		running.Go(func() { results[i] = named(c.name, c.run(ctx)) })
	}
	running.Wait()
	all := slices.Concat(results...)
	for i := range all {
		all[i].Detail = x.redactor.Values(all[i].Detail)
	}
	return all
}

func named(check string, findings []finding) []finding {
	for i := range findings {
		findings[i].Check = check
	}
	return findings
}

func reportFindings(all []finding, asJSON, strict bool) error {
	counts := map[grade]int{}
	for _, f := range all {
		counts[f.Status]++
	}
	healthy := counts[gradeFailure] == 0 && (!strict || counts[gradeWarning] == 0)
	summary := fmt.Sprintf("Failures: %d. Warnings: %d.", counts[gradeFailure], counts[gradeWarning])
	if asJSON {
		if err := printJSON(struct {
			OK       bool      `json:"ok"`
			Version  string    `json:"version"`
			Findings []finding `json:"findings"`
		}{healthy, version(), all}); err != nil {
			return err
		}
	} else {
		printFindings(all)
		fmt.Println("\n" + summary)
	}
	if !healthy {
		return errors.New("the gateway needs attention")
	}
	return nil
}

func printFindings(all []finding) {
	for _, f := range all {
		status := string(f.Status)
		if f.Status == gradeFailure || f.Status == gradeWarning {
			status = strings.ToUpper(status)
		}
		fmt.Printf("%-8s %-11s %s\n", status, f.Check, plainText(strings.ReplaceAll(f.Detail, "\n", " ")))
		for _, step := range f.Remedy {
			fmt.Printf("%20s → %s\n", "", plainText(step))
		}
	}
}
