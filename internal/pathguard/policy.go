// Package pathguard decides what a session may read and write.
//
// A Policy is a set of rules on real paths, of which the deepest wins. The kernel's rules
// (Grants, Mounts) and the file tools' checks (Open, Walk, WriteFile) both derive from it.
// It is a snapshot of the disk and the settings: build one for each command or tool call.
package pathguard

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Access is how far a path may be used. Each level includes those before it.
type Access int

// The levels of access.
const (
	Hidden Access = iota
	Read
	Write
)

// A Kind is what was at a path when the policy was built.
type Kind int

// The kinds of thing at a path.
const (
	Missing Kind = iota
	Folder
	File
	Link
)

// A Rule sets the access to a real path and all beneath it that has no deeper rule.
type Rule struct {
	Path   string
	Access Access
	Kind   Kind
}

// Config is what a policy is made from. Its paths are absolute, except as noted.
type Config struct {
	Owner bool
	// Unconfined says that this owner's shell has no sandbox. Protected paths stay closed to the file tools.
	Unconfined bool
	// HermesHome is the gateway's folder, Home the user's, and Binary the gateway itself.
	HermesHome, Home, Binary string
	// Workspace and Scratch are the session's own folders.
	Workspace, Scratch string
	// SharedTemp are the system's temporary folders, which an owner can write.
	SharedTemp []string
	// Path is the value of PATH.
	Path string
	// SessionFiles are credential files in HermesHome that this session may read, in either role.
	SessionFiles []string

	// The settings from here on may be relative to Home, or start with "~".

	// Cwd is an owner's default folder, if set.
	Cwd string
	// Read, Write and Sockets give an owner more.
	Read, Write, Sockets []string
	// SafeRoots, if any, bound WriteFile.
	SafeRoots []string
	// CredentialFiles, absolute or relative to HermesHome, are readable by an owner.
	CredentialFiles []string
}

// A Policy is one session's reach. It implements sandbox.Files.
type Policy struct {
	// Dir is the session's default folder, Home its HOME and Scratch its TMPDIR.
	Dir, Home, Scratch string
	// Sockets are the real paths of the Unix sockets, or folders of them, that were granted.
	Sockets []string
	// Ignored explains each setting that could not be honoured.
	Ignored []string

	config   Config
	disk     resolver
	userHome string
	rules    map[string]Rule
	// gateway holds the gateway's own folders and files, credentials the user's and the system's.
	gateway, credentials []string
	skills, binary       string
	secretInodes         func() map[inode]bool
}

// New builds the policy for one session.
func New(c Config) *Policy { return build(c, newResolver()) }

func build(c Config, disk resolver) *Policy {
	p := &Policy{config: c, disk: disk, rules: make(map[string]Rule, 128)}
	p.secretInodes = sync.OnceValue(p.findSecretInodes)
	b := builder{Policy: p}
	b.build()
	return p
}

// Access returns the access to a real path.
func (p *Policy) Access(path string) Access { return p.ruleFor(path).Access }

// CanRead says whether an absolute path, which may hold links, leads to something readable.
func (p *Policy) CanRead(path string) bool { return p.Access(RealPath(path)) != Hidden }

// Rules returns every rule, with each folder ahead of what lies beneath it.
func (p *Policy) Rules() []Rule {
	return slices.SortedFunc(maps.Values(p.rules), func(a, b Rule) int { return strings.Compare(a.Path, b.Path) })
}

// Resolve makes a model's path absolute, without looking at the disk.
func (p *Policy) Resolve(path string) string { return absolute(path, p.Home, p.Dir) }

// ruleFor returns the deepest rule at or above path.
func (p *Policy) ruleFor(path string) Rule {
	for {
		if rule, ok := p.rules[path]; ok || path == "/" {
			return rule
		}
		path = parent(path)
	}
}

func absolute(path, home, dir string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join(home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// parent is filepath.Dir for a clean, absolute path.
func parent(path string) string {
	if i := strings.LastIndexByte(path, '/'); i > 0 {
		return path[:i]
	}
	return "/"
}

// child is filepath.Join for a clean, absolute path and one name.
func child(dir, name string) string {
	if dir == "/" {
		return dir + name
	}
	return dir + "/" + name
}

// Within says whether path is dir or lies beneath it.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// Overlap says whether two paths are the same, or one lies beneath the other.
func Overlap(a, b string) bool { return Within(a, b) || Within(b, a) }

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}
