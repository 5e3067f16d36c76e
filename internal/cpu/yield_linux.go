//go:build !portable

package cpu

import (
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Yield offers this core to another process. It is a raw call, because the Go
// scheduler would take a yield that lasts for a blocked thread, and start another.
func Yield() {
	_, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0)
}

// Move has the kernel put this thread on another of its cores, if it has another. It binds nothing.
func Move() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	var core uint32
	_, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&core)), 0, 0)
	if errno != 0 || unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	others := allowed
	if others.Clear(int(core)); unix.SchedSetaffinity(0, &others) == nil {
		_ = unix.SchedSetaffinity(0, &allowed)
	}
}

// Nap sleeps for a moment, unknown to the Go scheduler, so that the caller keeps its P. A signal ends it early.
func Nap(length time.Duration) {
	span := unix.NsecToTimespec(int64(length))
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&span)), 0, 0)
}
