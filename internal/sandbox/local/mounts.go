package local

import "golang.org/x/sys/unix"

// A mountWatch notices that something was mounted or unmounted. Where the system has no
// such list, it is -1 and notices nothing.
type mountWatch int

func watchMounts() mountWatch {
	// An os.File would join the runtime's poller, which would take the news.
	fd, _ := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return mountWatch(fd)
}

func (w mountWatch) changed() bool {
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(w), Events: unix.POLLPRI}}, 0)
	return n != 0 || err != nil
}

func (w mountWatch) Close() error { return unix.Close(int(w)) }
