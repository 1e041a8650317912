package pairing

import (
	"slices"

	"github.com/hermesgw/hermes/internal/store"
)

// Withdrawals are what a database knows of access that was taken away, for a backup that replaces it.
type Withdrawals struct {
	revoked []string
	// owner tells, of everyone who is paired, whether they are an owner.
	owner      map[string]bool
	ownerNamed bool
}

// WithdrawalsOf reads them.
func WithdrawalsOf(tx *store.Tx) Withdrawals {
	w := Withdrawals{owner: map[string]bool{}}
	w.ownerNamed, _ = flags.Get(tx, ownerNamed)
	for _, g := range Approved(tx) {
		w.owner[grantKey(g.Platform, g.UserID)], w.owner[grantKey(g.Platform, g.Alias)] = g.Owner, g.Owner
	}
	w.revoked = slices.DeleteFunc(settled.Keys(tx, ""), func(key string) bool {
		_, paired := w.owner[key]
		return paired
	})
	return w
}

// Apply revokes and demotes the same people in another database, and gives the grants that it changed.
// named says that it also made members of those who were owners only because none had been named.
func (w Withdrawals) Apply(tx *store.Tx) (changed []Grant, named bool) {
	if already, _ := flags.Get(tx, ownerNamed); w.ownerNamed && !already {
		flags.Put(tx, ownerNamed, true)
		named = true
	}
	for _, key := range w.revoked {
		settled.Put(tx, key, true)
		if g, paired := grants.Get(tx, key); paired {
			grants.Delete(tx, key)
			changed = append(changed, g)
		}
	}
	for _, g := range Approved(tx) {
		if owner, paired := w.owner[grantKey(g.Platform, g.UserID)]; paired && g.Owner && !owner {
			g.Owner = false
			Admit(tx, g)
			changed = append(changed, g)
		}
	}
	return changed, named
}
