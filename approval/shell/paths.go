package shell

import (
	"path"
	"strings"
)

// place is the kind of location that a path names.
type place int

const (
	ordinary  place = iota
	system          // the system's programs and configuration
	software        // /usr/local, where installing is the ordinary thing to do
	sensitive       // a user's credentials, or a file that runs at login
	settings        // the gateway's own settings and state
	device          // a disk
	sysrq           // the kernel's emergency keys
)

const (
	systemFolders = "etc usr bin sbin lib lib32 lib64 boot sys proc System Library var/spool/cron var/lib/dpkg var/lib/rpm run/systemd"
	vitalFolders  = "etc usr bin sbin lib lib32 lib64 boot var home root dev sys proc System Library Users Applications private"
	diskNames     = "sd hd vd xvd nvme mmcblk md dm- loop nbd rbd zd sr mtd disk rdisk mapper/ block/ zvol/ root mem kmem dasd ada nvd"
	notDisks      = "fd shm pts pty mqueue tcp udp bus input snd dri net serial usb hugepages"

	// These are relative to a home folder.
	credentialFiles = ".ssh .aws .kube .gnupg .azure .netrc .pgpass .npmrc .pypirc .git-credentials .my.cnf .docker/config.json " +
		".config/gcloud .config/gh/hosts.yml .cargo/credentials.toml .vault-token"
	startupFiles = ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin .zlogout .kshrc .cshrc .tcshrc " +
		".xprofile .xinitrc .pam_environment .config/fish .config/autostart .config/systemd .config/environment.d Library/LaunchAgents"
	// These are relative to the gateway's home.
	hermesSecrets = ".env auth.json .anthropic_oauth.json mcp-tokens pairing gateway.db gateway.token state.db whatsapp profiles chat browser memories"
	hermesFiles   = hermesSecrets + " config.yaml cron hooks skills plugins bin SOUL.md mcp spool tirith scripts checkpoints"
)

// resolve makes a path absolute and clean. The result starts with a hole if its folder is unknown.
func (w *walker) resolve(file string) string {
	if !strings.HasPrefix(file, "/") && !strings.HasPrefix(file, hole) {
		file = w.dir + "/" + file
	}
	if !w.spend(len(file) / 4) {
		return hole
	}
	file = path.Clean(file)
	for _, alias := range [...]string{"/proc/self/root", "/proc/1/root"} {
		if rest, ok := below(file, alias); ok {
			file = "/" + rest
		}
	}
	if strings.HasPrefix(file, "/private/etc") || file == "/private/var" {
		return file[len("/private"):]
	}
	return file
}

// below returns what is left of file if it is folder or lies in it.
func below(file, folder string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(file, folder)
	if !ok || folder == hole || rest != "" && rest[0] != '/' {
		return "", false
	}
	return strings.TrimPrefix(rest, "/"), true
}

// within reports whether the relative path is one of the space-separated entries or lies in one. With glob, wildcards
// in it count as whatever they could match.
func (w *walker) within(relative, entries string, glob bool) bool {
	if w.env.MacOS {
		relative, entries = strings.ToLower(relative), strings.ToLower(entries)
	}
	if glob {
		for entry := range strings.SplitSeq(entries, " ") {
			if globReaches(relative, entry) {
				return true
			}
		}
	}
	const deepest = 3 // of any entry
	for end, depth := 0, 0; end < len(relative) && depth < deepest; depth++ {
		if end = past(relative, end, "/"); among(strings.TrimSuffix(relative[:end], "/"), entries) {
			return true
		}
	}
	return false
}

func globReaches(pattern, entry string) bool {
	const longest = 255 // of a file name
	for name := range strings.SplitSeq(entry, "/") {
		var element string
		element, pattern, _ = strings.Cut(pattern, "/")
		if len(element) > longest || name[0] == '.' && !strings.HasPrefix(element, ".") || !fnmatch(element, name) {
			return false
		}
	}
	return true
}

// inHome returns file relative to the home folder that holds it, whoever's that is. An unknown folder may be a home.
func (w *walker) inHome(file string) (relative string, ok bool) {
	if rest, ok := below(file, w.env.Home); ok {
		return rest, true
	}
	first, rest, _ := strings.Cut(strings.TrimPrefix(file, "/"), "/")
	switch first {
	case "root", hole:
		return rest, true
	case "home", "Users":
		_, relative, _ = strings.Cut(rest, "/")
		return relative, rest != ""
	}
	return file[min(1, len(file)):], w.env.Home == "/"
}

// inHermesHome returns file relative to the gateway's home, or to a ~/.hermes.
func (w *walker) inHermesHome(file string, glob bool) (relative string, ok bool) {
	if rest, ok := below(file, w.env.HermesHome); ok && !w.inWorkspace(file) && (rest != "" || file != w.env.Home && file != w.env.Dir) {
		if rest == "" || w.within(rest, hermesFiles, glob) || w.env.HermesHome != w.env.Home {
			return rest, true
		}
	}
	if rest, ok := w.inHome(file); ok && w.within(rest, ".hermes", glob) {
		_, relative, _ = strings.Cut(rest, "/")
		return relative, true
	}
	return "", false
}

func (w *walker) inWorkspace(file string) bool {
	rest, ok := below(file, w.env.HermesHome)
	return ok && strings.HasPrefix(rest, "workspaces/")
}

// isOwn reports whether file lies where ordinary work is done: the working directory, the home or a workspace.
func (w *walker) isOwn(file string) bool {
	for _, folder := range [...]string{w.env.Dir, w.env.Home} {
		if _, ok := below(file, folder); ok && (folder == "/root" || !among(folder[1:], vitalFolders)) && !hasAnyPrefix(folder, "/etc/ /boot/ /usr/bin /usr/local/bin") {
			return true
		}
	}
	return w.inWorkspace(file)
}

func (w *walker) placeOf(file word) place {
	name := w.resolve(file.text)
	if rest, ok := below(name, "/dev"); ok {
		if isDisk(rest, file.glob) {
			return device
		}
		return ordinary
	}
	if rest, ok := w.inHome(name); ok && (w.within(rest, credentialFiles, file.glob) || w.within(rest, startupFiles, file.glob)) {
		return sensitive
	}
	if rest, ok := w.inHermesHome(name, file.glob); ok && (rest == "" || w.within(rest, hermesFiles, file.glob) || hasAnyPrefix(rest, "gateway. control.")) {
		return settings
	}
	switch {
	case name == "/proc/sysrq-trigger":
		return sysrq
	case name == "" || name[0] != '/' || w.isOwn(name) || strings.HasPrefix(name, "/proc/") && strings.Contains(name, "/fd/"):
		return ordinary
	case w.within(name[1:], systemFolders, file.glob) && (!w.within(name[1:], "usr/local", false) || strings.HasPrefix(name, "/usr/local/etc/")):
		return system
	case w.within(name[1:], "usr/local", false):
		return software
	}
	return ordinary
}

// isDisk reports whether a path below /dev is a disk. Logical volumes are /dev/GROUP/NAME.
func isDisk(name string, glob bool) bool {
	folder, _, nested := strings.Cut(name, "/")
	return hasAnyPrefix(name, diskNames) || nested && !among(folder, notDisks) || glob && !nested && !strings.HasPrefix(name, "tty")
}

// isSecret reports whether a file holds credentials.
func (w *walker) isSecret(file word) bool {
	name := w.resolve(file.text)
	base := baseName(name)
	switch {
	case strings.HasSuffix(base, ".pub") || among(base, "known_hosts authorized_keys .env.example .env.sample .env.template"):
		return false
	case base == ".env" || strings.HasPrefix(base, ".env.") || among(base, "id_rsa id_dsa id_ecdsa id_ed25519"),
		among(name, "/etc/shadow /etc/gshadow /etc/passwd"), hasAnyPrefix(name, "/etc/ssh/ssh_host_ /etc/ssl/private"),
		strings.HasPrefix(name, "/proc/") && base == "environ":
		return true
	}
	if rest, ok := w.inHermesHome(name, file.glob); ok && (rest == "" || w.within(rest, hermesSecrets, file.glob)) {
		return true
	}
	rest, ok := w.inHome(name)
	return ok && w.within(rest, credentialFiles, file.glob)
}
