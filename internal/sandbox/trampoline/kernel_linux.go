package trampoline

import (
	"runtime"
	"syscall"
	"unsafe"
)

// What package syscall lacks. A test checks each value against golang.org/x/sys/unix.
const (
	sysOpenTree         = 428
	sysMoveMount        = 429
	sysFsopen           = 430
	sysFsconfig         = 431
	sysFsmount          = 432
	sysCloseRange       = 436
	sysOpenat2          = 437
	sysMountSetattr     = 442
	sysLandlockAddRule  = 445
	sysLandlockRestrict = 446

	atCwd       = -100
	atNoFollow  = 0x100
	atEmptyPath = 0x1000
	atRecursive = 0x8000
	oPath       = 0x200000
	noSymlinks  = 0x4

	prSetChildSubreaper = 36
	prSetNoNewPrivs     = 38
	capabilityVersion   = 0x20080522
	closeRangeOnExec    = 0x4
	landlockPathBeneath = 1
	rlimitTasks         = 6

	mountReadOnly  = 0x1
	mountNoSuid    = 0x2
	mountNoDevices = 0x4
	mountNoExec    = 0x8
	openTreeClone  = 0x1
	moveMountByFDs = 0x44
	fsconfigString = 1
	fsconfigCreate = 6

	seccompSetFilter    = 1
	seccompNewListener  = 0x8
	seccompWaitKillable = 0x20
	seccompReceive      = 0xc0502100
	seccompSend         = 0xc0182101
	seccompContinue     = 0x1
)

// sysSeccomp is older than the calls that have one number everywhere.
// Commands are confined on these two architectures only.
func sysSeccomp() uintptr {
	if runtime.GOARCH == "arm64" {
		return 277
	}
	return 317
}

func result(value, _ uintptr, errno syscall.Errno) (int, error) {
	if errno != 0 {
		return -1, errno
	}
	return int(value), nil
}

func outcome(_, _ uintptr, errno syscall.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

func cString(s string) unsafe.Pointer { return unsafe.Pointer(&append([]byte(s), 0)[0]) }

func prctl(option, value uintptr) error {
	return outcome(syscall.RawSyscall6(syscall.SYS_PRCTL, option, value, 0, 0, 0, 0))
}

// dropCapabilities affects the calling thread only.
func dropCapabilities() error {
	header, none := [2]uint32{capabilityVersion}, [6]uint32{}
	return outcome(syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0))
}

func allowBeneath(ruleset, fd, rights int) error {
	rule := struct {
		rights uint64
		fd     int32
	}{uint64(rights), int32(fd)}
	return outcome(syscall.RawSyscall6(sysLandlockAddRule, uintptr(ruleset), landlockPathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0))
}

func loopbackUp(socket int) error {
	request := struct {
		name  [16]byte
		flags uint16
		_     [22]byte
	}{name: [16]byte{'l', 'o'}, flags: syscall.IFF_UP | syscall.IFF_LOOPBACK | syscall.IFF_RUNNING}
	return outcome(syscall.RawSyscall(syscall.SYS_IOCTL, uintptr(socket), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&request))))
}

// openExactly follows no link, as another command may have planted one since the policy was made.
func openExactly(path string) (int, error) {
	how := struct{ flags, mode, resolve uint64 }{flags: oPath | syscall.O_CLOEXEC, resolve: noSymlinks}
	return result(syscall.RawSyscall6(sysOpenat2, 0, uintptr(cString(path)), uintptr(unsafe.Pointer(&how)), unsafe.Sizeof(how), 0, 0))
}

// cloneTree returns a copy of the mounts at and beneath path, not attached anywhere.
func cloneTree(path string, attributes uint64) (int, error) {
	fd, err := openExactly(path)
	if err != nil {
		return -1, err
	}
	defer syscall.Close(fd)
	tree, err := result(syscall.RawSyscall(sysOpenTree, uintptr(fd), uintptr(cString("")), atEmptyPath|atRecursive|openTreeClone|syscall.O_CLOEXEC))
	if err != nil || attributes == 0 {
		return tree, err
	}
	return tree, setAttributes(tree, atRecursive, attributes)
}

// newFileSystem returns a mount that is not attached anywhere.
func newFileSystem(kind string, attributes uintptr, option, value string) (int, error) {
	const closeOnExec = 1
	fd, err := result(syscall.RawSyscall(sysFsopen, uintptr(cString(kind)), closeOnExec, 0))
	if err != nil {
		return -1, err
	}
	defer syscall.Close(fd)
	if option != "" {
		err = outcome(syscall.RawSyscall6(sysFsconfig, uintptr(fd), fsconfigString, uintptr(cString(option)), uintptr(cString(value)), 0, 0))
	}
	if err == nil {
		err = outcome(syscall.RawSyscall6(sysFsconfig, uintptr(fd), fsconfigCreate, 0, 0, 0, 0))
	}
	if err != nil {
		return -1, err
	}
	return result(syscall.RawSyscall(sysFsmount, uintptr(fd), closeOnExec, attributes))
}

func attach(source, target int) error {
	return outcome(syscall.RawSyscall6(sysMoveMount, uintptr(source), uintptr(cString("")), uintptr(target), uintptr(cString("")), moveMountByFDs, 0))
}

func setAttributes(mount int, flags uintptr, attributes uint64) error {
	change := struct{ set, _, _, _ uint64 }{set: attributes}
	return outcome(syscall.RawSyscall6(sysMountSetattr, uintptr(mount), uintptr(cString("")), flags|atEmptyPath,
		uintptr(unsafe.Pointer(&change)), unsafe.Sizeof(change), 0))
}
