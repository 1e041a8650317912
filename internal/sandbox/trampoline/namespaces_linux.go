package trampoline

import (
	"errors"
	"syscall"
)

// enterNamespaces furnishes the namespaces that the trampoline was started in.
func enterNamespaces(spec *Spec) error {
	if syscall.Getpid() != 1 {
		return errors.New("not in new namespaces")
	}
	if spec.UIDMap != "" {
		// The daemon cannot write these: its child is not dumpable until it has run exec.
		err := errors.Join(writeFile("/proc/self/setgroups", "deny"),
			writeFile("/proc/self/uid_map", spec.UIDMap), writeFile("/proc/self/gid_map", spec.GIDMap))
		if err != nil {
			return failed("map the user", err)
		}
		if err := limitTasks(); err != nil {
			return failed("limit processes", err)
		}
	}
	// When memory runs out, the kernel is to kill a command before the gateway, even a smaller one.
	// Only here is that safe: if it picks this process, the rest of the command goes with it.
	_ = writeFile("/proc/self/oom_score_adj", "1000") // a preference, not a guard
	if spec.Loopback {
		if err := startNetwork(spec.ProxyPort); err != nil {
			return failed("start the network", err)
		}
	}
	return mountAll(spec.Mounts, spec.ruleset)
}

// maxTasks is half of what the systemd units allow, so that no one command leaves the gateway without threads.
const maxTasks = 2048

// limitTasks bounds this command alone, since the kernel counts tasks for each user namespace.
func limitTasks() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(rlimitTasks, &limit); err != nil {
		return err
	}
	return syscall.Setrlimit(rlimitTasks, &syscall.Rlimit{Cur: min(limit.Cur, maxTasks), Max: min(limit.Max, maxTasks)})
}

func writeFile(path, text string) error {
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	_, err = syscall.Write(fd, []byte(text))
	return err
}

// startNetwork brings up loopback and hands the daemon a socket that listens there.
func startNetwork(proxyPort int) error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	if err := loopbackUp(fd); err != nil || proxyPort == 0 {
		return err
	}
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: proxyPort}); err != nil {
		return err
	}
	if err := syscall.Listen(fd, syscall.SOMAXCONN); err != nil {
		return err
	}
	return syscall.Sendmsg(ControlFD, []byte{Listening, 0}, syscall.UnixRights(fd), nil, 0)
}

// mountAll makes the whole tree read-only, which stops what Landlock does not (chmod, for one),
// and then applies the mounts in order.
func mountAll(mounts []Mount, ruleset int) error {
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return failed("make mounts private", err)
	}
	// Take the sources first, while they are writable and not covered.
	sources := make([]int, len(mounts))
	for i, m := range mounts {
		var err error
		if sources[i], err = m.source(); err != nil {
			return failed("bind "+m.Path, err)
		}
	}
	root, err := openExactly("/")
	if err == nil {
		err = setAttributes(root, atRecursive, mountReadOnly)
	}
	if err != nil {
		return failed("make mounts read-only", err)
	}
	ours := map[string]bool{} // the empty file systems mounted so far
	for i, m := range mounts {
		if err := m.apply(sources[i], ruleset, ours); err != nil {
			return failed("mount "+m.Path, err)
		}
	}
	for i, m := range mounts {
		if m.Kind == Cover && m.Folder {
			if err := setAttributes(sources[i], 0, mountReadOnly); err != nil {
				return failed("seal "+m.Path, err)
			}
		}
	}
	return nil
}

// source returns a mount that is not attached yet.
func (m Mount) source() (int, error) {
	const plain = mountNoSuid | mountNoDevices
	switch {
	case m.Kind == BindWritable:
		return cloneTree(m.Path, 0)
	case m.Kind == BindReadOnly:
		return cloneTree(m.Path, mountReadOnly)
	case m.Kind == Processes:
		return newFileSystem("proc", plain|mountNoExec|mountReadOnly, "", "")
	case m.Kind == Terminals:
		return newFileSystem("devpts", mountNoSuid, "ptmxmode", "666")
	case m.Folder:
		return newFileSystem("tmpfs", plain, "mode", "755")
	}
	// A device on a mount that forbids devices cannot be opened.
	return cloneTree("/dev/null", plain|mountReadOnly)
}

func (m Mount) apply(source, ruleset int, ours map[string]bool) error {
	target, err := openExactly(m.Path)
	if errors.Is(err, syscall.ENOENT) && makeTarget(m, ours) {
		target, err = openExactly(m.Path)
	}
	if err != nil {
		return err
	}
	defer syscall.Close(target)
	if err := attach(source, target); err != nil {
		return err
	}
	ours[m.Path] = m.Kind == Cover || m.Kind == Memory
	if m.Rights == 0 {
		return nil
	}
	return allowBeneath(ruleset, source, m.Rights)
}

// makeTarget creates a place to mount on, but only inside one of our empty file systems.
func makeTarget(m Mount, ours map[string]bool) bool {
	inside := false
	for end := 1; end < len(m.Path); end++ {
		if m.Path[end] != '/' {
			continue
		}
		if empty, mounted := ours[m.Path[:end]]; mounted {
			inside = empty
		} else if inside {
			_ = syscall.Mkdir(m.Path[:end], 0o755) // it may be there from an earlier mount
		}
	}
	if !inside {
		return false
	} else if m.Folder {
		return syscall.Mkdir(m.Path, 0o755) == nil
	}
	return syscall.Mknod(m.Path, syscall.S_IFREG|0o644, 0) == nil
}
