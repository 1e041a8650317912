package pathguard

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A builder fills in a Policy. Later steps override earlier ones.
type builder struct {
	*Policy
	// links lead to protected paths. Replacing one would change what is protected.
	links []string
	// limited are the paths that were to be read-only at most.
	limited []location
}

func (b *builder) build() {
	c := b.config
	home := b.disk.resolve(c.Home)
	b.userHome = home.path
	var cwd location
	if c.Cwd != "" {
		cwd = b.setting(c.Cwd)
	}
	if c.Owner {
		b.ownerRules(cwd)
		b.limit(home)
	} else {
		b.memberRules(home, cwd)
	}
	b.hideGateway()
	for _, link := range b.links {
		b.limit(location{path: link, kind: Link})
	}
	b.openGateway(cwd)

	b.Dir = b.disk.resolve(c.Workspace).path
	b.Home, b.Scratch = b.Dir, b.disk.resolve(c.Scratch).path
	if !c.Owner {
		return
	}
	if b.Access(home.path) != Hidden || c.Unconfined {
		b.Home = c.Home
	}
	switch {
	case c.Cwd == "":
	case cwd.kind != Folder:
		b.ignore(c.Cwd, "it is not a folder")
	case b.Access(cwd.path) == Hidden && !c.Unconfined:
		b.ignore(c.Cwd, "it is closed to commands")
	default:
		b.Dir = cwd.path
	}
}

func (b *builder) memberRules(home, cwd location) {
	b.set(location{path: "/", kind: Folder}, Hidden)
	for _, path := range systemFolders {
		b.grant(b.disk.resolve(path), Read)
	}
	// The owner's files may lie in a system folder, as /opt/app does.
	for _, private := range []location{home, cwd} {
		_, isSystem := b.rules[private.path]
		if private.kind == Folder && !isSystem && !b.onPath(private.path) {
			b.hide(private)
		}
	}
	b.hideSystemCredentials()
}

func (b *builder) ownerRules(cwd location) {
	c := b.config
	b.set(location{path: "/", kind: Folder}, Read)
	for _, path := range kernelFolders {
		b.hide(b.disk.resolve(path))
	}
	writable, homeLinks := b.ordinaryFolders()
	read, write := b.settings(c.Read), b.settings(c.Write)
	// A command that can replace a link on the way to a granted path could point it anywhere.
	exposed := []string{cwd.path, parent(b.disk.resolve(c.Workspace).path)}
	for _, at := range slices.Concat(writable, write) {
		exposed = append(exposed, at.path)
	}
	untrusted := func(at location) bool {
		for _, link := range at.links {
			if dir := parent(link); dir != b.userHome && dir != "/" && withinAny(dir, exposed) {
				b.ignore(link, "a command could replace this link; name the real path")
				return true
			}
		}
		return false
	}
	read, write = slices.DeleteFunc(read, untrusted), slices.DeleteFunc(write, untrusted)
	if cwd.kind == Folder && cwd.path != "/" && !withinAny(cwd.path, kernelFolders) && !untrusted(cwd) {
		writable = append(writable, cwd)
	}
	for _, at := range slices.DeleteFunc(b.settings(c.Sockets), untrusted) {
		b.Sockets = append(b.Sockets, at.path)
	}

	for _, at := range slices.Concat(writable, write) {
		b.grant(at, Write)
	}
	b.limitWhatRunsLater(homeLinks)
	b.hideHomeCredentials()
	b.hideSystemCredentials()
	// A setting that names a protected path opens it. One that lies above it does not.
	for _, at := range write {
		b.grant(at, Write)
	}
	for _, at := range read {
		b.grant(at, Read)
	}
}

// ordinaryFolders returns what an owner can write by default, and the dot files of the home that are links.
func (b *builder) ordinaryFolders() (folders []location, dotLinks []string) {
	for _, path := range b.config.SharedTemp {
		folders = append(folders, b.disk.resolve(path))
	}
	if parent(b.userHome) == "/" && b.userHome != "/root" {
		return folders, nil // a service's "home" such as / or /var
	}
	for _, entry := range b.disk.list(b.userHome) {
		path, dot := child(b.userHome, entry.Name()), entry.Name()[0] == '.'
		switch {
		case dot && entry.Type()&fs.ModeSymlink != 0:
			dotLinks = append(dotLinks, path)
		case !dot && entry.IsDir():
			folders = append(folders, location{path: path, kind: b.disk.kind(path)}) // a dead mount is Missing
		}
	}
	return folders, dotLinks
}

// limitWhatRunsLater keeps a command from planting code that runs outside the sandbox.
func (b *builder) limitWhatRunsLater(homeLinks []string) {
	paths := slices.Concat(systemReadOnly, homeLinks, filepath.SplitList(b.config.Path))
	for _, name := range homeReadOnly {
		paths = append(paths, child(b.userHome, name))
	}
	for _, path := range paths {
		if filepath.IsAbs(path) {
			b.limit(b.disk.resolve(path))
		}
	}
}

func (b *builder) hideHomeCredentials() {
	names := homeCredentials
	if npmrcHasSecret(child(b.userHome, ".npmrc")) {
		names = append(slices.Clip(names), ".npmrc")
	}
	for _, name := range names {
		b.credentials = append(b.credentials, b.hideWithLinks(child(b.userHome, name))...)
	}
}

func (b *builder) hideSystemCredentials() {
	paths := systemCredentials
	if os.Geteuid() == 0 {
		paths = slices.Concat(paths, rootCredentials, privateInEtc())
	}
	for _, path := range paths {
		if at := b.disk.resolve(path); at.kind != Missing {
			b.hide(at)
			b.credentials = append(b.credentials, at.path)
		}
	}
}

// hideGateway hides this gateway's folder and those of its other profiles, whatever was granted.
func (b *builder) hideGateway() {
	for _, home := range b.disk.gatewayHomes(b.config.HermesHome, b.userHome) {
		b.gateway = append(b.gateway, b.hideWithLinks(home)...)
		// Another profile, or a file of it, may be a link to a folder that commands can read.
		profiles := child(home, "profiles")
		for _, entry := range b.disk.list(profiles) {
			if profile := child(profiles, entry.Name()); b.disk.resolve(profile).kind == Folder {
				b.gateway = append(b.gateway, b.hideWithLinks(profile)...)
			}
		}
	}
	b.Sockets = slices.DeleteFunc(b.Sockets, func(socket string) bool {
		reaches := slices.ContainsFunc(b.gateway, func(dir string) bool { return Overlap(dir, socket) })
		if reaches {
			b.ignore(socket, "it would open the gateway's own socket")
		}
		return reaches
	})
	if b.config.Binary != "" {
		binary := b.disk.resolve(b.config.Binary)
		b.limit(binary)
		b.binary = binary.path
	}
}

// openGateway opens the few parts of HERMES_HOME that a session may use.
func (b *builder) openGateway(cwd location) {
	c := b.config
	own := b.disk.resolve(c.HermesHome).path
	b.set(b.disk.resolve(c.Workspace), Write)
	b.set(b.disk.resolve(c.Scratch), Write)
	if skills := b.disk.resolve(child(own, "skills")); skills.kind == Folder && !Within(own, skills.path) {
		b.set(skills, Read)
		b.skills = skills.path
	}
	for _, path := range c.SessionFiles {
		b.openSessionFile(own, path)
	}
	if !c.Owner {
		return
	}
	spare := func(at location) bool {
		relative, err := filepath.Rel(own, at.path)
		return err == nil && !IsGateways(relative)
	}
	if cwd.kind == Folder && spare(cwd) {
		b.openDefaultFolder(cwd)
	}
	for _, name := range c.CredentialFiles {
		switch at := b.disk.resolve(absolute(name, c.Home, own)); {
		case at.kind == Missing:
		case at.kind == File && spare(at):
			b.set(at, Read)
		default:
			b.ignore(name, "a credential file must lie in HERMES_HOME and not be the gateway's own")
		}
	}
}

// openDefaultFolder opens a terminal.cwd that lies inside HERMES_HOME.
func (b *builder) openDefaultFolder(cwd location) {
	overlaps := func(path string) bool { return Overlap(path, cwd.path) }
	// HERMES_HOME may be the home, with its credentials and programs.
	if slices.ContainsFunc(b.credentials, overlaps) ||
		slices.ContainsFunc(cwd.links, func(link string) bool { return b.Access(link) == Write }) {
		return
	}
	b.set(cwd, Write)
	for _, at := range b.limited {
		if Within(at.path, cwd.path) {
			b.limit(at)
		}
	}
}

// hideWithLinks hides a path and, if it is a folder, the targets of the links directly in it,
// such as a config.yaml kept among dotfiles. It returns the real paths.
func (b *builder) hideWithLinks(path string) []string {
	at := b.disk.resolve(path)
	b.hide(at)
	hidden := []string{at.path}
	if at.kind != Folder {
		return hidden
	}
	for _, entry := range b.disk.list(at.path) {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		name := entry.Name()
		target := b.disk.resolve(child(at.path, name))
		// Where the gateway's folder is the home, its other links may lead to any folder at all.
		if target.kind == Folder && !IsGateways(name) || Within(at.path, target.path) || b.isSystem(target.path) {
			continue
		}
		b.hide(target)
		hidden = append(hidden, target.path)
	}
	return hidden
}

// isSystem says whether a path is a device or a system program, which a link does not make secret.
func (b *builder) isSystem(path string) bool {
	return parent(path) == "/dev" || Within(path, "/usr") && b.onPath(parent(path))
}

func (b *builder) onPath(dir string) bool {
	return strings.Contains(":"+b.config.Path+":", ":"+dir+":")
}

func (b *builder) set(at location, access Access) {
	b.rules[at.path] = Rule{Path: at.path, Access: access, Kind: at.kind}
}

// grant raises the access to something that exists.
func (b *builder) grant(at location, access Access) {
	switch {
	case at.kind != Folder && at.kind != File:
	case at.path == "/" || at.path == "/dev" || Within(at.path, "/proc"):
		b.ignore(at.path, "it is too much to grant")
	case b.Access(at.path) < access || access == Write: // a later limit above it must not take it back
		b.set(at, access)
	}
}

// limit makes a path read-only if it is writable.
func (b *builder) limit(at location) {
	b.links, b.limited = append(b.links, at.links...), append(b.limited, at)
	if b.Access(at.path) == Write {
		b.set(at, Read)
	}
}

// hide closes a path and all beneath it.
func (b *builder) hide(at location) {
	b.links = append(b.links, at.links...)
	if at.kind == Folder {
		for path := range b.rules {
			if Within(path, at.path) {
				delete(b.rules, path)
			}
		}
	}
	b.set(at, Hidden)
}

func (b *builder) setting(path string) location {
	return b.disk.resolve(absolute(path, b.config.Home, b.config.Home))
}

func (b *builder) settings(paths []string) (all []location) {
	for _, path := range paths {
		if path != "" {
			all = append(all, b.setting(path))
		}
	}
	return all
}

func (b *builder) ignore(setting, why string) {
	if note := fmt.Sprintf("%s is ignored: %s", setting, why); !slices.Contains(b.Ignored, note) {
		b.Ignored = append(b.Ignored, note)
	}
}
