package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/pairing"
)

const (
	listOp         = control.Op[none, pairings]("pairing list")
	approveOp      = control.Op[target, admission]("pairing approve")
	revokeOp       = control.Op[target, none]("pairing revoke")
	clearPendingOp = control.Op[none, int]("pairing clear-pending")
	claimOp        = control.Op[none, string]("pairing claim")
)

type pairings struct {
	Pending  []pairing.Request `json:"pending"`
	Approved []pairing.Grant   `json:"approved"`
	// Problems are those of Hermes Agent's files, which explain who is missing.
	Problems []string `json:"problems,omitempty"`
}

// A target is whom a pairing command is about.
type target struct {
	Platform string
	Who      string // a code, a request id or a user id
	Owner    bool
}

func newTarget(args []string, owner bool) target {
	t := target{Platform: strings.ToLower(args[0]), Who: strings.TrimSpace(args[1]), Owner: owner}
	if t.Platform == "email" { // addresses are kept in lower case
		t.Who = strings.ToLower(t.Who)
	}
	return t
}

type admission struct {
	Grant pairing.Grant
	Role  authz.Role
}

func pairingCommand() *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List waiting requests and paired people", Args: cobra.NoArgs}
	asJSON := list.Flags().Bool("json", false, "print JSON")
	list.RunE = func(*cobra.Command, []string) error { return listPairings(*asJSON) }

	approve := &cobra.Command{Use: "approve PLATFORM CODE", Short: "Admit a person by their code, request id or user id", Args: exactly(2)}
	owner := approve.Flags().Bool("owner", false, "make them an owner; others who are paired or listed then become members")
	approve.RunE = func(_ *cobra.Command, args []string) error {
		return approvePairing(newTarget(args, *owner))
	}

	revoke := &cobra.Command{Use: "revoke PLATFORM USER_ID", Short: "End a person's pairing", Args: exactly(2)}
	revoke.RunE = func(_ *cobra.Command, args []string) error {
		t := newTarget(args, false)
		if _, err := call(revokeOp, t); err != nil {
			return err
		}
		fmt.Printf("Revoked %s user %s.\n", t.Platform, t.Who)
		return nil
	}

	clearPending := &cobra.Command{Use: "clear-pending", Short: "Withdraw all waiting requests", Args: cobra.NoArgs}
	clearPending.RunE = func(*cobra.Command, []string) error {
		n, err := call(clearPendingOp, none{})
		if err == nil {
			fmt.Printf("Waiting requests withdrawn: %d.\n", n)
		}
		return err
	}
	return group("pairing", "Admit people who wrote to the bot, and revoke them", list, approve, revoke, clearPending)
}

func listPairings(asJSON bool) error {
	all, err := look(listOp, none{})
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(all)
	}
	printNotes(all.Problems)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if len(all.Pending) == 0 {
		fmt.Fprintln(w, "No requests are waiting.")
	} else {
		fmt.Fprintln(w, "Waiting; admit one with `hermes pairing approve PLATFORM REQUEST_ID`:\nPLATFORM\tREQUEST_ID\tUSER_ID\tEXPIRES IN\tNAME")
	}
	for _, r := range all.Pending {
		fmt.Fprintf(w, "%s\t%s\t%s\t%.0f min\t%s\n", r.Platform, r.ID, r.UserID, time.Until(r.Expires).Minutes(), plainText(r.UserName))
	}
	if len(all.Approved) == 0 {
		fmt.Fprintln(w, "\nNobody is paired.")
	} else {
		fmt.Fprintln(w, "\nPaired:\nPLATFORM\tUSER_ID\tNAMED OWNER\tSINCE\tNAME")
	}
	for _, g := range all.Approved {
		owner := "no"
		if g.Owner {
			owner = "yes"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", g.Platform, g.UserID, owner, g.Approved.Local().Format(time.DateOnly), plainText(g.UserName))
	}
	return w.Flush()
}

func approvePairing(t target) error {
	admitted, err := call(approveOp, t)
	if err != nil {
		return err
	}
	g := admitted.Grant
	fmt.Printf("Approved %s user %s (%s). Role: %s.\n", g.Platform, g.UserID, plainText(g.UserName), admitted.Role)
	if admitted.Role == authz.Owner && !g.Owner {
		fmt.Println("Until you name an owner, with --owner or GATEWAY_OWNERS, everyone who is paired or listed is one.")
	}
	return nil
}

func (a admin) list(none) (all pairings, err error) {
	err = a.db.View(func(tx *store.Tx) { all = pairings{Pending: pairing.Pending(tx), Approved: pairing.Approved(tx)} })
	_, all.Problems = a.hermesApproved()
	return all, err
}

// changeRoster commits what change does, and gives its refusal.
func (a admin) changeRoster(platform string, change func(gateway.Roster) error) error {
	if err := a.checkPlatform(platform); err != nil {
		return err
	}
	roster := gateway.Roster{Rules: a.authorizer(a.db).Rules, Trail: a.trail, By: authz.Terminal}
	if a.daemon != nil {
		roster.Running = a.daemon.gateway
	}
	var refusal error
	err := a.db.Update(func(tx *store.Tx) {
		roster.Tx = tx
		refusal = change(roster)
	})
	return cmp.Or(err, refusal)
}

func (a admin) approve(t target) (out admission, err error) {
	err = a.changeRoster(t.Platform, func(r gateway.Roster) (err error) {
		out.Grant, err = r.Approve(t.Platform, t.Who, t.Owner)
		out.Role = r.Decide(out.Grant).Role
		return err
	})
	switch {
	case errors.Is(err, pairing.ErrLocked):
		return out, fmt.Errorf("%w; a request id from `hermes pairing list` still works", err)
	case errors.Is(err, pairing.ErrNoMatch):
		return out, fmt.Errorf("%w; codes last one hour, and `hermes pairing list` shows who is waiting", err)
	}
	return out, err
}

func (a admin) revoke(t target) (none, error) {
	return none{}, a.changeRoster(t.Platform, func(r gateway.Roster) error { return r.Revoke(t.Platform, t.Who) })
}

func (a admin) newClaim(none) (code string, err error) {
	err = a.db.Update(func(tx *store.Tx) {
		code = pairing.NewClaim(tx)
		a.trail.Add(tx, audit.Event{Kind: audit.Access, By: authz.Terminal, Subject: "claim code", Outcome: "issued"})
	})
	return code, err
}

func (a admin) clearPending(none) (n int, err error) {
	err = a.db.Update(func(tx *store.Tx) { n = pairing.ClearPending(tx) })
	return n, err
}
