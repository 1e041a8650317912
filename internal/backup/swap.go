package backup

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/hermesgw/hermes/internal/durable"
)

// A home may be a mount point, so it is swapped name by name. From the moment that the
// unpacked files and their plan are in swapFolder, the swap is decided: whoever next uses the home finishes it.
const (
	swapFolder = Folder + "/.swap"
	planName   = Folder // a name that no archive holds
)

// A plan lists the names that leave the home for Folder/Kept, and those that enter it.
type plan struct {
	Kept string `json:"kept"`
	// JSON would change a string that is not UTF-8.
	Out [][]byte `json:"out"`
	In  [][]byte `json:"in"`
}

// Swap puts an unpacked folder of the home's Workspace in place of what the home holds, but for the names in stay.
// It gives the folder that has what was replaced, or "" if there was nothing. The caller must have reserved the home.
func Swap(home, unpacked string, stay []string) (kept string, err error) {
	p, err := decideSwap(home, unpacked, stay)
	if err != nil {
		return "", err
	}
	if len(p.Out) > 0 {
		kept = filepath.Join(home, Folder, p.Kept)
	}
	return kept, finishSwap(home)
}

func decideSwap(home, unpacked string, stay []string) (p plan, err error) {
	if p.In, err = saved(unpacked, stay); err != nil {
		return p, err
	}
	if p.Out, err = saved(home, stay); err != nil {
		return p, err
	}
	stamp := "replaced-" + time.Now().Format("20060102-150405")
	p.Kept = stamp
	for n := 2; exists(filepath.Join(home, Folder, p.Kept)); n++ {
		p.Kept = fmt.Sprintf("%s-%d", stamp, n)
	}
	data, _ := json.Marshal(p) // plain fields always encode
	if err := renameio.WriteFile(filepath.Join(unpacked, planName), data, 0o600, renameio.WithTempDir(unpacked)); err != nil {
		return p, err
	}
	if err := durable.SyncFolder(unpacked); err != nil {
		return p, err
	}
	if err := os.Rename(unpacked, filepath.Join(home, swapFolder)); err != nil {
		return p, err
	}
	return p, durable.SyncFolder(filepath.Join(home, Folder))
}

func saved(dir string, stay []string) (names [][]byte, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if !staysBehind(e.Name()) && !slices.Contains(stay, e.Name()) {
			names = append(names, []byte(e.Name()))
		}
	}
	return names, err
}

// A move has been made if its end outside the home says so. The name in the home cannot tell, as two files have it in turn.
type move struct {
	from, to string
	made     func() bool
}

func (p plan) moves(home string) (moves []move) {
	for _, raw := range p.Out {
		name := string(raw)
		to := filepath.Join(home, Folder, p.Kept, name)
		moves = append(moves, move{filepath.Join(home, name), to, func() bool { return exists(to) }})
	}
	for _, raw := range p.In {
		name := string(raw)
		from := filepath.Join(home, swapFolder, name)
		moves = append(moves, move{from, filepath.Join(home, name), func() bool { return !exists(from) }})
	}
	return moves
}

// finishSwap makes the moves that are left or, if one fails, takes them all back. It may be killed at any point.
func finishSwap(home string) error {
	swap := filepath.Join(home, swapFolder)
	if !exists(filepath.Join(swap, planName)) {
		return os.RemoveAll(swap) // what is left of one that has ended
	}
	var p plan
	data, err := os.ReadFile(filepath.Join(swap, planName))
	if err == nil {
		err = json.Unmarshal(data, &p)
	}
	if err != nil {
		return fmt.Errorf("cannot finish the restore in %s: %w", swap, err)
	}
	kept, moves := filepath.Join(home, Folder, p.Kept), p.moves(home)
	failure := errors.Join(os.MkdirAll(kept, 0o700), durable.SyncFolder(filepath.Dir(kept)))
	for _, m := range moves {
		if failure == nil && !m.made() {
			failure = rename(m.from, m.to)
		}
	}
	if failure != nil {
		for _, m := range slices.Backward(moves) {
			if !m.made() {
				continue
			}
			if err := rename(m.to, m.from); err != nil {
				return fmt.Errorf("a restore is stuck half way; mend this, and any hermes command finishes it: %w", errors.Join(failure, err))
			}
		}
		failure = fmt.Errorf("the home is as it was, because a part of it cannot be moved, as happens to a mount or a link to another disk: %w", failure)
	}
	_ = os.Remove(kept) // only if it is empty
	if err := errors.Join(os.Remove(filepath.Join(swap, planName)), durable.SyncFolder(swap)); err != nil {
		return errors.Join(failure, err)
	}
	return errors.Join(failure, os.RemoveAll(swap))
}

// rename returns once the move is on disk, so that a power cut keeps the order of moves.
func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(durable.SyncFolder(filepath.Dir(to)), durable.SyncFolder(filepath.Dir(from)))
}
