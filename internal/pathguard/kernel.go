package pathguard

import (
	"io/fs"
	"slices"
	"strings"
)

// Grants states the policy for a kernel that can only add rights to whole trees, as Landlock does.
// A folder with a stricter rule beneath it is split: its entries are granted one by one, so
// nothing can be created directly in it. With mounted, the caller also applies Mounts, and
// a writable folder that these can guard stays whole.
func (p *Policy) Grants(mounted bool) []Rule {
	rules := p.Rules()
	var grants []Rule
	for _, rule := range rules {
		if rule.Access == Hidden || rule.Kind == Missing || rule.Kind == Link {
			continue
		}
		if rule.Access == Write && mounted && p.mountsGuard(rule, rules) {
			grants = append(grants, rule)
			continue
		}
		for access := rule.Access; access > Hidden; access-- {
			above := ancestorsOfStricter(rule.Path, access, rules)
			grants = p.split(grants, Rule{Path: rule.Path, Access: access, Kind: rule.Kind}, above)
			if len(above) == 0 {
				break
			}
		}
	}
	return grants
}

// ancestorsOfStricter returns the folders, from top down, that hold a rule giving less than access.
func ancestorsOfStricter(top string, access Access, rules []Rule) map[string]bool {
	above := map[string]bool{}
	for _, rule := range rules {
		if rule.Access >= access || !Within(rule.Path, top) {
			continue
		}
		for path := rule.Path; path != top; {
			path = parent(path)
			above[path] = true
		}
	}
	return above
}

func (p *Policy) split(grants []Rule, rule Rule, above map[string]bool) []Rule {
	if !above[rule.Path] {
		return append(grants, rule)
	}
	for _, entry := range p.disk.list(rule.Path) {
		next := Rule{Path: child(rule.Path, entry.Name()), Access: rule.Access, Kind: File}
		// A rule on a link would open its target.
		if _, ruled := p.rules[next.Path]; ruled || entry.Type()&fs.ModeSymlink != 0 {
			continue
		}
		if entry.IsDir() {
			next.Kind = Folder
		}
		grants = p.split(grants, next, above)
	}
	return grants
}

// mountsGuard says whether mounts can hold every stricter rule beneath a writable folder.
// Nothing can be mounted on a link or on a path that a command could still create, and
// the cover on a secret file falls off when an editor outside replaces that file.
func (p *Policy) mountsGuard(top Rule, rules []Rule) bool {
	return !slices.ContainsFunc(rules, func(rule Rule) bool {
		unguarded := rule.Kind == Missing || rule.Kind == Link || rule.Kind == File && rule.Access == Hidden
		return unguarded && Within(rule.Path, top.Path) && p.Access(parent(rule.Path)) == Write
	})
}

// Mounts states the policy as mounts over a read-only tree, in the order to apply them.
// Hidden means covered up; Read and Write mean bound onto itself with that access.
func (p *Policy) Mounts() []Rule {
	mounts := map[string]Rule{}
	for _, rule := range p.Rules() {
		if rule.Kind == Missing || rule.Kind == Link || rule.Path == "/" {
			continue
		}
		outer := Rule{Path: "/", Access: Read}
		for path := parent(rule.Path); path != "/"; path = parent(path) {
			if mount, ok := mounts[path]; ok {
				outer = mount
				break
			}
		}
		if rule.Access == outer.Access || rule.Access == Hidden && !p.needsCover(rule) {
			continue
		}
		// A folder that is a mount cannot be renamed, which would carry the protected path away.
		for path := parent(rule.Path); outer.Access == Write && path != outer.Path; path = parent(path) {
			mounts[path] = Rule{Path: path, Access: Write, Kind: Folder}
		}
		mounts[rule.Path] = rule
	}
	ordered := make([]Rule, 0, len(mounts))
	for _, mount := range mounts {
		ordered = append(ordered, mount)
	}
	slices.SortFunc(ordered, func(a, b Rule) int { return strings.Compare(a.Path, b.Path) })
	return ordered
}

// needsCover says whether a hidden path needs a mount: to hide the names in the gateway's or
// the user's secret folders, or because a grant above it may stay whole.
func (p *Policy) needsCover(rule Rule) bool {
	if rule.Kind == Folder && (slices.Contains(p.gateway, rule.Path) || p.config.Owner && Within(rule.Path, p.userHome)) {
		return !slices.Contains(kernelFolders, rule.Path)
	}
	for path := rule.Path; path != "/"; {
		path = parent(path)
		if p.rules[path].Access == Write {
			return true
		}
	}
	return false
}
