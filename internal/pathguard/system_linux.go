package pathguard

import (
	"runtime"

	"golang.org/x/sys/unix"
)

const searchOnly = unix.O_PATH | unix.O_DIRECTORY

// isProc finds a proc file system wherever it is mounted.
func isProc(fd int) bool {
	var st unix.Statfs_t
	return unix.Fstatfs(fd, &st) != nil || st.Type == unix.PROC_SUPER_MAGIC
}

// asShell runs f without capabilities, as commands run, so that a gateway that is root
// does not open other users' files for them. Within another call it costs little.
func asShell(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	if held[0].Effective|held[1].Effective == 0 {
		return f()
	}
	none := held
	none[0].Effective, none[1].Effective = 0, 0
	defer func() {
		// A thread that cannot regain them stays locked, and ends with its goroutine.
		if unix.Capset(&header, &held[0]) != nil {
			runtime.LockOSThread()
		}
	}()
	if err := unix.Capset(&header, &none[0]); err != nil {
		return err
	}
	return f()
}
