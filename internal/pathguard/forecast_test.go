package pathguard

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// forecast gives one that holds, even if other tests change the folders above the disk's.
func (d *disk) forecast() *Forecast {
	f := NewForecast(d.config)
	f.Grants(true)
	f.begun = f.begun.Add(time.Hour)
	for dir := range f.disk.stamps {
		if !Within(dir, d.root) {
			delete(f.disk.stamps, dir)
		}
	}
	return f
}

func TestAForecastHoldsOnlyWhileTheDiskIsTheSame(t *testing.T) {
	byPath := func(a, b Rule) int { return strings.Compare(a.Path, b.Path) }
	for name, c := range map[string]struct {
		change func(*disk)
		holds  bool
	}{
		"nothing":           {func(*disk) {}, true},
		"a file in a grant": {func(d *disk) { d.put("project/b", "") }, true},
		"the settings":      {func(d *disk) { d.config.Write = []string{d.at("project")} }, true},
		"the role":          {func(d *disk) { d.config.Owner = false }, true},
		"a new folder":      {func(d *disk) { d.put("home/new/a", "") }, false},
		"a new credential":  {func(d *disk) { d.put("home/.kube/config", secret) }, false},
		"a linked key":      {func(d *disk) { d.link("home/.ssh/other", "project/a") }, false},
		"a replaced file": {func(d *disk) {
			d.must(os.Rename(d.at("project/a"), d.at("home/.bashrc")))
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDisk(t, true)
			time.Sleep(20 * time.Millisecond) // a step of the file system's clock
			f := d.forecast()
			c.change(d)
			got, holds := f.Confirm(d.config)
			if holds != c.holds || !slices.Equal(got.Rules(), d.policy().Rules()) {
				t.Errorf("holds is %t, with the rules %v", holds, got.Rules())
			}
			own := func(p *Policy) []Rule {
				return slices.SortedFunc(slices.Values(slices.DeleteFunc(p.Grants(true), func(r Rule) bool { return !Within(r.Path, d.root) })), byPath)
			}
			if want := own(d.policy()); !slices.Equal(own(got), want) {
				t.Errorf("grants %v, want %v", own(got), want)
			}
		})
	}
}

func TestAForecastDoesNotTrustAFolderThatHasJustChanged(t *testing.T) {
	begun := time.Now()
	d := newDisk(t, true)
	f := d.forecast()
	f.begun = begun
	if _, holds := f.Confirm(d.config); holds {
		t.Error("a second change in the same step of the clock would have gone unseen")
	}
}
