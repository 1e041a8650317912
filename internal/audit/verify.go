package audit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/store"
)

// A Pin names the latest act and the latest refusal. Kept elsewhere, it later shows that
// nothing up to them was rewritten, even by someone who computed every hash anew.
type Pin struct {
	act, refusal link
}

// MarshalText gives "SEQ-HASH.SEQ-HASH".
func (p Pin) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%d-%x.%d-%x", p.act.Seq, p.act.Hash[:], p.refusal.Seq, p.refusal.Hash[:]), nil
}

// UnmarshalText reads what MarshalText gave.
func (p *Pin) UnmarshalText(text []byte) error {
	act, refusal, _ := strings.Cut(strings.TrimSpace(string(text)), ".")
	if !p.act.parse(act) || !p.refusal.parse(refusal) {
		return errors.New("it is not a pin; copy the whole of one from `hermes audit verify`")
	}
	return nil
}

func (l *link) parse(text string) bool {
	number, digits, _ := strings.Cut(text, "-")
	seq, err := strconv.ParseUint(number, 10, 64)
	l.Seq = seq
	return err == nil && l.Hash.UnmarshalText([]byte(digits)) == nil
}

// Latest pins the trail as it is now.
func Latest(tx *store.Tx) Pin {
	a, _ := bounds.Get(tx, acts.name)
	f, _ := bounds.Get(tx, refusals.name)
	return Pin{a.Head, f.Head}
}

// Holds reports whether the trail has the pinned act, and so went on from the one that was pinned.
func Holds(tx *store.Tx, pin Pin) bool {
	for seq, raw := range acts.log.After(tx, max(pin.act.Seq, 1)-1) {
		return pin.act.Seq == 0 || link{seq, record(raw).hash()} == pin.act
	}
	return pin.act.Seq == 0
}

// A Report is what Verify found.
type Report struct {
	// Problems is empty if the trail is whole.
	Problems []string `json:"problems"`
	Records  int      `json:"records"`
	// Pruned counts the records that retention has removed, and Oldest dates the first act that is left.
	Pruned uint64    `json:"pruned"`
	Oldest time.Time `json:"oldest,omitzero"`
	Pin    Pin       `json:"pin"`
}

// Verify checks every record against the one before it, and against a pin, unless that is zero.
func Verify(tx *store.Tx, pin Pin) Report {
	r := Report{Problems: []string{}}
	a, _ := bounds.Get(tx, acts.name)
	f, _ := bounds.Get(tx, refusals.name)
	r.Pin, r.Records = Latest(tx), a.Count+f.Count
	note := func(c chain, err error) {
		if err != nil {
			r.Problems = append(r.Problems, fmt.Sprintf("Among the %s, %v.", c.name, err))
		}
	}
	note(acts, acts.verify(tx, a, pin.act))
	note(refusals, refusals.verify(tx, f, pin.refusal))
	// Strangers can push a pinned refusal out at will, so only a pinned act has to be there.
	if pin.act.Seq != 0 && pin.act.Seq <= a.Pruned.Seq {
		note(acts, fmt.Errorf("the pinned record %d is no longer kept, so the pin proves nothing", pin.act.Seq))
	}
	if added, last := acts.log.LastID(tx), max(a.Head.Seq, f.Head.Seq); added != last && len(r.Problems) == 0 {
		r.Problems = append(r.Problems, fmt.Sprintf("%d records were added, but the trail ends at number %d.", added, last))
	} else if len(r.Problems) == 0 {
		r.Pruned = added - uint64(r.Records)
	}
	for _, first := range acts.log.After(tx, 0) {
		if l, _, ok := record(first).label(); ok {
			r.Oldest = time.Unix(0, l.at).UTC()
		}
		break
	}
	return r
}

func (c chain) verify(tx *store.Tx, b bound, pin link) error {
	last, count, pinned := b.Pruned, 0, pin.Seq <= b.Pruned.Seq
	for seq, raw := range c.log.After(tx, 0) {
		r := record(raw)
		if r.sum(last.Hash, seq) != r.hash() {
			return fmt.Errorf("record %d was changed or moved, or what came before it was removed", seq)
		}
		last, count = link{seq, r.hash()}, count+1
		pinned = pinned || last == pin
	}
	switch {
	case last != b.Head || count != b.Count:
		return fmt.Errorf("%d records end at number %d, where %d should end at number %d", count, last.Seq, b.Count, b.Head.Seq)
	case !pinned:
		return fmt.Errorf("record %d is not the pinned one: the trail was rewritten, or restored from an earlier backup", pin.Seq)
	}
	return nil
}
