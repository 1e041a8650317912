package undo

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/internal/pathguard"
	"github.com/hermesgw/hermes/internal/prose"
)

// A fate is what a deed does to a file.
type fate int

const (
	spared fate = iota // saved only to put things back as they were, like the source of a move
	deleted
	overwritten
	discarded
	fates
)

func (f fate) String() string {
	return [...]string{deleted: "Deletes", overwritten: "Overwrites", discarded: "Discards changes to"}[f]
}

// A tally counts what meets one fate.
type tally struct {
	files, folders int
	bytes          int64
	where          string
}

func (t *tally) add(n *pathguard.Node) {
	t.count(n.Path, n.Is(unix.S_IFDIR), entryOf(n).Size)
}

func (t *tally) count(path string, isFolder bool, size int64) {
	t.where = commonPath(t.where, path)
	if isFolder {
		t.folders++
	} else {
		t.files, t.bytes = t.files+1, t.bytes+size
	}
}

// describe gives "37 files, 1.2 MB, in ~/photos", or "" for nothing.
func (t *tally) describe(home string, atLeast bool) string {
	where, prefix := shorten(t.where, home), ""
	if atLeast {
		prefix = "at least "
	}
	switch {
	case t.files == 1 && t.folders == 0:
		return fmt.Sprintf("%s%s, %s", prefix, where, sizeOf(t.bytes))
	case t.files > 0:
		return fmt.Sprintf("%s%s, %s, in %s", prefix, prose.Count(t.files, "file"), sizeOf(t.bytes), where)
	case t.folders == 1:
		return prefix + "the folder " + where
	case t.folders > 0:
		return fmt.Sprintf("%s%s in %s", prefix, prose.Count(t.folders, "folder"), where)
	}
	return ""
}

func (v *survey) losses() (lines []string) {
	for f := deleted; f < fates; f++ {
		if text := v.tallies[f].describe(v.home, v.unknown || v.stopped); text != "" {
			lines = append(lines, f.String()+" "+text)
		}
	}
	return lines
}

func (v *survey) forecast() Forecast {
	lines := v.losses()
	switch {
	case len(lines) > 0:
	case v.unknown || v.stopped:
		lines = []string{"May delete or overwrite files that could not be counted"}
	case v.deed.Command != "" || v.obstacle != "" || len(v.entries) == 0:
		return Forecast{}
	}
	if v.obstacle != "" {
		return Forecast{Losses: lines, Obstacle: v.obstacle}
	}
	return Forecast{Losses: lines, Undoable: true, Except: v.exceptions}
}

func (v *survey) shorten(path string) string { return shorten(path, v.home) }

// shorten fits a path for one line of a prompt.
func shorten(path, home string) string {
	if len(home) > 1 && pathguard.Within(path, home) {
		path = "~" + path[len(home):]
	}
	return oneLine(path)
}

// oneLine shows hidden characters, and leaves out the middle of a long text.
func oneLine(text string) string {
	const end = 60
	text, _ = shell.Visible(text)
	runes := []rune(strings.NewReplacer("\n", `\n`, "\t", `\t`, "\r", `\r`).Replace(text))
	if len(runes) > 2*end {
		return string(runes[:end]) + "…" + string(runes[len(runes)-end:])
	}
	return string(runes)
}

func sizeOf(bytes int64) string {
	if bytes < 1000 {
		return prose.Count(int(bytes), "byte")
	}
	size, units := float64(bytes)/1000, "kMGTPE"
	for size >= 999.95 {
		size, units = size/1000, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + " " + units[:1] + "B"
}
