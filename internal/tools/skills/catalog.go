package skills

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// maxDepth allows skills/category/subcategory/name, and ends a loop of links.
	maxDepth = 3
	maxIndex = 8 << 10
)

// A catalog is the library's folder as it was at one time. It does not change once read.
type catalog struct {
	dir    string
	skills []Skill
	index  string
	// working holds the folder of each skill that works, by the spelling of its name.
	working map[string]string
	// seen holds each path that the catalog depends on, with nil for one that was missing.
	seen map[string]fs.FileInfo
}

func readCatalog(dir string) *catalog {
	c := &catalog{dir: dir, working: map[string]string{}, seen: map[string]fs.FileInfo{}}
	if c.watch(dir) != nil {
		c.search("", 1)
	}
	return c
}

func (c *catalog) watch(path string) fs.FileInfo {
	c.seen[path], _ = os.Stat(path) // a path that cannot be reached counts as missing
	return c.seen[path]
}

func (c *catalog) search(category string, depth int) {
	entries, _ := os.ReadDir(filepath.Join(c.dir, category)) // what could be listed is used
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || entry.Type().IsRegular() {
			continue
		}
		folder := path.Join(category, entry.Name())
		dir := filepath.Join(c.dir, folder)
		switch {
		case c.watch(filepath.Join(dir, manifest)) != nil:
			s, _ := readSkill(dir, folder)
			c.add(s)
		case depth < maxDepth && c.watch(dir) != nil:
			c.search(folder, depth+1)
		}
	}
}

func (c *catalog) add(s Skill) {
	switch other, taken := c.working[spelling(s.Name)]; {
	case s.Unusable() != "":
	case taken:
		s.Problem = "the skill in " + other + " has the same name; rename or remove one"
	default:
		c.working[spelling(s.Name)] = s.Folder
	}
	c.skills = append(c.skills, s)
}

func (c *catalog) changed(path string) bool {
	old := c.seen[path]
	now, err := os.Stat(path)
	if old == nil || err != nil {
		return (old == nil) != (err != nil)
	}
	return !os.SameFile(old, now) || old.Size() != now.Size() || old.Mode() != now.Mode() || !old.ModTime().Equal(now.ModTime())
}

func (c *catalog) anyChanged() bool {
	for path := range c.seen {
		if c.changed(path) {
			return true
		}
	}
	return false
}

// find takes a skill's name in any spelling, or else its folder. It prefers a skill that works.
func (c *catalog) find(name string) (Skill, bool) {
	key := spelling(name)
	for _, matches := range []func(Skill) bool{
		func(s Skill) bool { return spelling(s.Name) == key && s.Unusable() == "" },
		func(s Skill) bool { return s.Folder == name },
		func(s Skill) bool { return spelling(s.Name) == key },
	} {
		if i := slices.IndexFunc(c.skills, matches); i >= 0 {
			return c.skills[i], true
		}
	}
	return Skill{}, false
}

// spelling is the same for a name and for the chat command made of it.
func spelling(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

// lines gives a line for each skill that works, with so much of its description.
func (c *catalog) lines(width int) string {
	var b strings.Builder
	for _, s := range c.skills {
		if s.Unusable() == "" {
			fmt.Fprintf(&b, "\n- %s: %s", s.Name, clip(s.Description, width))
		}
	}
	return b.String()
}

// brief gives the index for the model's instructions. The more skills, the less of each.
func (c *catalog) brief() string {
	lines := c.lines(200)
	if len(lines) > maxIndex {
		lines = c.lines(60)
	}
	if len(lines) > maxIndex {
		lines = lines[:strings.LastIndexByte(lines[:maxIndex], '\n')] + "\nThere are more: call skills_list."
	}
	if lines == "" {
		return ""
	}
	return "# Skills\n\nBefore a task that one of these covers, load it with skill_view and follow it." + lines
}
