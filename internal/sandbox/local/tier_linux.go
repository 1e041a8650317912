package local

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hermesgw/hermes/internal/pathguard"
	"github.com/hermesgw/hermes/internal/sandbox/trampoline"
)

// proxyPort is on the loopback of the command's own network namespace.
const proxyPort = 3128

// A tier is a way to confine commands. Every tier has Landlock and seccomp.
type tier struct {
	abi        abi
	namespaces bool
	// user adds a user namespace, which root does not need.
	user    bool
	filters sync.Map // from filterKind to filter
}

func tiers() ([]*tier, error) {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return nil, fmt.Errorf("there is no seccomp filter for %s", runtime.GOARCH)
	}
	version, err := landlockABI()
	if err != nil {
		return nil, fmt.Errorf("this kernel has no Landlock (Linux 5.13 or later, with landlock in its lsm= list): %w", err)
	}
	all := []*tier{{abi: version, namespaces: true, user: true}, {abi: version}}
	if os.Geteuid() == 0 {
		all = append([]*tier{{abi: version, namespaces: true}}, all...)
	}
	return all, nil
}

func (t *tier) String() string {
	if t.namespaces {
		return fmt.Sprintf("Landlock (ABI %d), seccomp and namespaces", t.abi)
	}
	return fmt.Sprintf("Landlock (ABI %d) and seccomp, no namespaces", t.abi)
}

// canFilter needs a network namespace: Landlock can limit ports, but not hosts.
func (t *tier) canFilter() bool { return t.namespaces }

func (t *tier) canGrantSockets() bool { return t.abi.guardsSockets() }

// prepare sets what must be known before the trampoline starts.
func (t *tier) prepare(l *launch) error {
	if !t.namespaces {
		return nil
	}
	sys := l.attr.Sys
	l.spec.Namespaces = true
	sys.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if l.network != open {
		sys.Cloneflags |= unix.CLONE_NEWNET
		l.spec.Loopback = true
	}
	if l.network == filtered {
		l.spec.ProxyPort, l.proxyURL = proxyPort, fmt.Sprint("http://127.0.0.1:", proxyPort)
	}
	if t.user {
		sys.Cloneflags |= unix.CLONE_NEWUSER
		// CAP_SETFCAP is what mapping root takes.
		sys.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETFCAP}
		l.spec.UIDMap = fmt.Sprintf("%d %[1]d 1", os.Geteuid())
		l.spec.GIDMap = fmt.Sprintf("%d %[1]d 1", os.Getegid())
	}
	return nil
}

func (t *tier) newRuleset(l *launch) (ruleset, error) {
	rules, err := t.abi.newRuleset()
	if err != nil {
		return rules, fmt.Errorf("creating a Landlock ruleset: %w", err)
	}
	l.closers = append(l.closers, rules)
	return rules, nil
}

// lay fills a ruleset with the grants of the launch's forecast, less the stand-in for a session's own folders.
// It leaves out files with several names too: only the command's own policy knows which of them are secrets.
func (t *tier) lay(l *launch) error {
	rules, err := t.newRuleset(l)
	if err != nil {
		return err
	}
	grants := slices.DeleteFunc(l.forecast.Grants(t.namespaces), func(grant pathguard.Rule) bool {
		var st unix.Stat_t
		return grant.Path == l.forecast.Scratch || grant.Kind == pathguard.File && unix.Lstat(grant.Path, &st) == nil && st.Nlink > 1
	})
	l.laid = laidRules{fd: rules.fd, grants: make(map[pathguard.Rule]bool, len(grants))}
	for _, grant := range grants {
		l.laid.grants[grant] = true
	}
	return rules.grant(l.forecast.Policy, grants)
}

// send gives the trampoline the policy, as a spec and as the ruleset.
func (t *tier) send(l *launch, policy *pathguard.Policy, control *net.UnixConn) error {
	filter, err := t.filter(filterKind{offline: l.network != open && !t.namespaces})
	if err != nil {
		return fmt.Errorf("assembling the seccomp filter: %w", err)
	}
	l.spec.Filter, l.spec.Brokered = filter.program, filter.brokered
	grants := policy.Grants(t.namespaces)
	if t.namespaces {
		l.spec.Mounts = t.mounts(policy, l.paths.Owner)
	} else {
		for _, grant := range grants {
			if grant.Access == pathguard.Write {
				l.spec.Writable = append(l.spec.Writable, grant.Path)
			}
		}
	}
	rules := ruleset{fd: l.laid.fd, abi: t.abi}
	if rest, usable := l.laid.lacking(grants); usable {
		grants = rest
	} else if rules, err = t.newRuleset(l); err != nil {
		return err
	}
	spec := l.spec.Encode()
	if _, _, err := control.WriteMsgUnix(spec[:1], unix.UnixRights(rules.fd), nil); err != nil {
		return err
	}
	if _, err := control.Write(spec[1:]); err != nil {
		return err
	}
	if l.job.Terminal { // so that /dev/stdout can be opened
		if err := rules.add(policy, l.streams.theirs[0].Name(), deviceRights); err != nil {
			return fmt.Errorf("granting the terminal: %w", err)
		}
	}
	if err := errors.Join(rules.grant(policy, grants), rules.furnish(policy, l.paths.Owner, t.namespaces)); err != nil {
		return err
	}
	_, _ = control.Write([]byte{0}) // if the trampoline has failed meanwhile, its report says why
	return nil
}

func (t *tier) mounts(policy *pathguard.Policy, owner bool) []trampoline.Mount {
	fresh := func(path string, kind trampoline.MountKind, rights uint64) trampoline.Mount {
		return trampoline.Mount{Path: path, Kind: kind, Folder: true, Rights: int(rights & t.abi.handled())}
	}
	mounts := []trampoline.Mount{fresh("/proc", trampoline.Processes, readRights)}
	if isFolder("/dev/pts") {
		mounts = append(mounts, fresh("/dev/pts", trampoline.Terminals, deviceRights))
	}
	if !owner && isFolder("/dev/shm") {
		mounts = append(mounts, fresh("/dev/shm", trampoline.Memory, writeRights))
	}
	kinds := [...]trampoline.MountKind{
		pathguard.Hidden: trampoline.Cover, pathguard.Read: trampoline.BindReadOnly, pathguard.Write: trampoline.BindWritable,
	}
	for _, rule := range policy.Mounts() {
		mounts = append(mounts, trampoline.Mount{Path: rule.Path, Kind: kinds[rule.Access], Folder: rule.Kind == pathguard.Folder})
	}
	return mounts
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
