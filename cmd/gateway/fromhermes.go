package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/fromhermes"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/internal/tools/memory"
	"github.com/hermesgw/hermes/pairing"
)

func (a *app) hermesApproved() (grants []pairing.Grant, problems []string) {
	s := a.config.Current()
	return fromhermes.Approved(a.home, platformNames(s), s.UserID)
}

// importPeople admits those whom Hermes Agent paired, in one commit with their audit events.
// It gives what there is to tell the operator.
func (a *app) importPeople(db *store.DB) (notes []string, err error) {
	grants, notes := a.hermesApproved()
	if err := db.View(func(tx *store.Tx) { grants = pairing.Unsettled(tx, grants) }); err != nil || len(grants) == 0 {
		return notes, err
	}
	var admitted []pairing.Grant
	err = db.Update(func(tx *store.Tx) {
		admitted = pairing.Import(tx, grants)
		for _, g := range admitted {
			a.trail.Add(tx, audit.Event{Kind: audit.Access, User: authz.Name(g.Platform, g.UserID), Outcome: "imported", Detail: "paired in Hermes Agent"})
		}
	})
	if err != nil {
		return nil, fmt.Errorf("cannot take over the people whom Hermes Agent paired: %w", err)
	}
	if len(admitted) > 0 {
		notes = append(notes, fmt.Sprintf("People taken over from Hermes Agent's pairings: %d. `hermes pairing list` shows them.", len(admitted)))
	}
	return notes, nil
}

// heirs lists the accounts that get Hermes Agent's memories. Those are about one person, and nothing
// says that two accounts are one person's, so among several owners only the operator can choose.
func heirs(s *config.Settings, authorizer authz.Authorizer) (accounts []string, undecided bool) {
	if s.Source(config.MemoryOwnerKey) != "default" {
		return s.Memory.Owner, false
	}
	ids := map[string]bool{} // GATEWAY_ALLOWED_USERS makes one id an owner on every platform
	for _, platform := range platformNames(s) {
		owners, err := authorizer.Owners(platform, false)
		if err != nil {
			return nil, false
		}
		for _, user := range owners {
			ids[user], accounts = true, append(accounts, authz.Name(platform, user))
		}
	}
	if len(ids) > 1 {
		return nil, true
	}
	return accounts, false
}

func (a *app) isHeir(db *store.DB) func(tools.Caller) bool {
	authorizer := a.authorizer(db)
	return func(c tools.Caller) bool {
		accounts, _ := heirs(a.config.Current(), authorizer)
		return slices.Contains(accounts, authz.Name(c.Chat.Platform, c.User.ID)) ||
			c.User.Alias != "" && slices.Contains(accounts, authz.Name(c.Chat.Platform, c.User.Alias))
	}
}

// heirNotice asks for the choice that heirs cannot make.
func (a *app) heirNotice(authorizer authz.Authorizer) []string {
	if !memory.HasInheritance(filepath.Join(a.home, "memories")) {
		return nil
	}
	if _, undecided := heirs(a.config.Current(), authorizer); !undecided {
		return nil
	}
	return []string{"There are several owners' accounts, so no chat gets the memories in memories/MEMORY.md and USER.md. " +
		"Name yours, as in: hermes config set memory.owner telegram:123,discord:456"}
}

// takeOver is done at each start, since the other program may have run in between.
func (a *app) takeOver(db *store.DB, logs *logs) error {
	notes, err := a.importPeople(db)
	for _, note := range append(notes, a.heirNotice(a.authorizer(db))...) {
		logs.announce(plainText(note))
	}
	return err
}

// unsupportedLine stands for the many keys that Hermes Agent writes into a home.
func unsupportedLine(s *config.Settings) []string {
	const shown = 4
	names := s.Unsupported
	switch {
	case len(names) == 0:
		return nil
	case len(names) <= shown:
		return []string{"These settings of Hermes Agent have no effect here: " + strings.Join(names, ", ")}
	}
	return []string{fmt.Sprintf("%d settings of Hermes Agent have no effect here; `hermes config migrate` lists them.", len(names))}
}

// unsupported lists all in the home that has no effect here.
func (a *app) unsupported() []fromhermes.Gap {
	gaps := fromhermes.Unsupported(a.home)
	if names := a.config.Current().Unsupported; len(names) > 0 {
		gaps = append(gaps, fromhermes.Gap{What: "Settings that have no effect, and can stay", Instead: strings.Join(names, ", ")})
	}
	return gaps
}

// toMend lists what of Hermes Agent's would carry over with the operator's help. It creates no database.
func (a *app) toMend() ([]string, error) {
	grants, problems := a.hermesApproved()
	if !memory.HasInheritance(filepath.Join(a.home, "memories")) {
		return problems, nil
	}
	if !hasDatabase(a.home) {
		authorizer := a.authorizer(nil)
		authorizer.Grants = pairing.Listed(grants)
		return append(problems, a.heirNotice(authorizer)...), nil
	}
	notice, err := call(heirOp, none{})
	return append(problems, notice...), err
}

// checkFromHermes has nothing to say of a home that Hermes Agent never used.
func (x *exam) checkFromHermes(context.Context) (all []finding) {
	problems, _ := x.toMend() // checkDatabase reports that
	for _, problem := range problems {
		all = append(all, warned(problem, "See docs/from-hermes.md."))
	}
	for _, gap := range x.unsupported() {
		all = append(all, noted(gap.What+": "+gap.Instead))
	}
	return all
}

const heirOp = control.Op[none, []string]("memory heir")

func (a admin) heir(none) ([]string, error) { return a.heirNotice(a.authorizer(a.db)), nil }

func migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "migrate", Short: "Say what of a Hermes Agent home needs attention; no file needs converting", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			app, err := openSettings()
			if err != nil {
				return err
			}
			problems, err := app.toMend()
			if err != nil {
				return err
			}
			s := app.config.Current()
			if len(s.Models) == 0 {
				problems = append(problems, s.ModelProblem)
			}
			var gaps []string
			for _, gap := range app.unsupported() {
				gaps = append(gaps, gap.What+": "+gap.Instead)
			}
			fmt.Println("Nothing needs converting: config.yaml and .env are read as they are.")
			printSection("To mend", slices.Concat(s.Warnings, problems))
			printSection("Not supported", append(gaps, alternatives(s.Unsupported)...))
			return nil
		},
	}
}

func printSection(title string, lines []string) {
	if len(lines) > 0 {
		fmt.Printf("\n%s:\n", title)
	}
	for _, line := range lines {
		fmt.Println("- " + plainText(line))
	}
}
