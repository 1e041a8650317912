package local

import (
	"errors"
	"fmt"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/hermesgw/hermes/internal/pathguard"
)

const (
	readRights   = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	deviceRights = ll.AccessFSReadFile | ll.AccessFSReadDir | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	// writeRights make no device, and reach no socket: /tmp holds those of tmux and ssh-agent.
	// Landlock always lets a command connect to the sockets that it made itself.
	writeRights = readRights | deviceRights | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSRefer |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
	// fileRights are those that a rule on something other than a folder may have.
	fileRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate |
		ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
)

var (
	devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
	// machineFacts are the parts of a shared /proc that say nothing of other people's commands.
	machineFacts = []string{"/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/uptime", "/proc/loadavg", "/proc/version", "/proc/filesystems"}
)

// An abi is a version of Landlock.
type abi int

func landlockABI() (abi, error) {
	version, err := ll.LandlockGetABIVersion()
	return abi(version), err
}

func (v abi) guardsTruncate() bool { return v >= 3 }
func (v abi) hasScopes() bool      { return v >= 6 }
func (v abi) guardsSockets() bool  { return v >= 9 }

// handled returns the file rights that this version knows. All that are not granted are denied.
func (v abi) handled() uint64 {
	last := uint64(ll.AccessFSMakeSym)
	switch {
	case v.guardsSockets():
		last = ll.AccessFSResolveUnix
	case v >= 5:
		last = ll.AccessFSIoctlDev
	case v.guardsTruncate():
		last = ll.AccessFSTruncate
	case v == 2:
		last = ll.AccessFSRefer
	}
	return last<<1 - 1
}

// A ruleset is filled by the daemon and enforced by the trampoline. Its rules hold on inodes,
// so they follow the trampoline's bind mounts.
type ruleset struct {
	fd  int
	abi abi
}

func (v abi) newRuleset() (ruleset, error) {
	attr := ll.RulesetAttr{HandledAccessFS: v.handled()}
	if v.hasScopes() {
		attr.Scoped = ll.ScopeAbstractUnixSocket | ll.ScopeSignal
	}
	fd, err := ll.LandlockCreateRuleset(&attr, 0)
	return ruleset{fd: fd, abi: v}, err
}

func (r ruleset) Close() error { return unix.Close(r.fd) }

// grant adds a policy's grants.
func (r ruleset) grant(policy *pathguard.Policy, grants []pathguard.Rule) error {
	for _, grant := range grants {
		rights := uint64(readRights)
		if grant.Access == pathguard.Write {
			rights = writeRights
		}
		if err := r.add(policy, grant.Path, rights); err != nil {
			return fmt.Errorf("granting %s: %w", grant.Path, err)
		}
	}
	return nil
}

// furnish adds the devices, sockets and facts about processes that a command needs beside its files.
func (r ruleset) furnish(policy *pathguard.Policy, owner, namespaces bool) error {
	var failure error
	allow := func(rights uint64, paths ...string) {
		for _, path := range paths {
			if err := r.add(policy, path, rights); err != nil {
				failure = fmt.Errorf("granting %s: %w", path, err)
			}
		}
	}
	allow(deviceRights, devices...)
	allow(ll.AccessFSResolveUnix, policy.Sockets...)
	if owner {
		// Listing is inherited like every right, so without this `ls ~` would fail.
		allow(ll.AccessFSReadDir, "/")
	}
	switch {
	case namespaces:
		allow(deviceRights, "/dev/ptmx")
	case owner:
		allow(readRights, "/proc")
	default:
		allow(readRights, machineFacts...)
	}
	return failure
}

// add passes over a path that is gone, closed to the user, or now leads through a link.
// That only denies more.
func (r ruleset) add(policy *pathguard.Policy, path string, rights uint64) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOSYS) {
		return err
	}
	var st unix.Stat_t
	if err == nil {
		defer unix.Close(fd)
		err = unix.Fstat(fd, &st)
	}
	if st.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	// A rule on a hard link would open the secret under all its names.
	if rights &= r.abi.handled(); err == nil && rights != 0 && !policy.IsSecretLink(&st) {
		err := ll.LandlockAddPathBeneathRule(r.fd, &ll.PathBeneathAttr{AllowedAccess: rights, ParentFd: fd}, 0)
		if !errors.Is(err, unix.EBADFD) { // a file system that takes no rules, such as a bound namespace
			return err
		}
	}
	return nil
}
