package trampoline

import (
	"errors"
	"syscall"
	"unsafe"
)

// confine restricts the calling thread, and so all that it starts.
func confine(spec *Spec, attr *syscall.SysProcAttr) error {
	attr.Pdeathsig = syscall.SIGKILL
	if err := prctl(prSetChildSubreaper, 1); err != nil {
		return failed("adopt orphans", err)
	}
	// The daemon may itself have inherited descriptors that do not close on exec.
	err := outcome(syscall.RawSyscall(sysCloseRange, ControlFD, 1<<31-1, closeRangeOnExec))
	if spec.Filter == "" {
		return nil // a kernel too old to confine may lack close_range too
	} else if err != nil {
		return failed("close descriptors", err)
	}
	if spec.Namespaces {
		if err := enterNamespaces(spec); err != nil {
			return err
		}
	}
	// The other threads stay free, so the command must not reach this process's memory.
	if err := prctl(syscall.PR_SET_DUMPABLE, 0); err != nil {
		return failed("guard memory", err)
	}
	// With no_new_privs not even root regains a capability by exec.
	if err := errors.Join(dropCapabilities(), prctl(prSetNoNewPrivs, 1)); err != nil {
		return failed("drop privileges", err)
	}
	if _, err := (control{}).Read(make([]byte, 1)); err != nil {
		return failed("wait for the ruleset", err)
	}
	if err := outcome(syscall.RawSyscall(sysLandlockRestrict, uintptr(spec.ruleset), 0, 0)); err != nil {
		return failed("apply Landlock", err)
	}
	return failed("apply seccomp", applyFilter(spec))
}

func applyFilter(spec *Spec) error {
	code := []byte(spec.Filter)
	program := syscall.SockFprog{Len: uint16(len(code) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(&code[0]))}
	install := func(flags uintptr) (uintptr, syscall.Errno) {
		fd, _, errno := syscall.RawSyscall(sysSeccomp(), seccompSetFilter, flags, uintptr(unsafe.Pointer(&program)))
		return fd, errno
	}
	var flags uintptr
	if len(spec.Brokered) > 0 {
		flags = seccompNewListener | seccompWaitKillable
	}
	listener, errno := install(flags)
	if errno == syscall.EINVAL { // before Linux 5.19
		listener, errno = install(flags &^ seccompWaitKillable)
	}
	if errno != 0 {
		return errno
	}
	if flags != 0 {
		go broker{spec: spec, listener: listener}.serve()
	}
	return nil
}

func isCurrent(dir string) bool {
	current, err := syscall.Getwd()
	return err == nil && current == dir
}
