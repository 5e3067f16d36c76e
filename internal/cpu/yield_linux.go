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
	move(func(allowed unix.CPUSet, here int) unix.CPUSet {
		allowed.Clear(here)
		return allowed
	})
}

// MoveTo is Move to the core that has this index among the thread's, modulo their number. It reports whether it had to move.
func MoveTo(index int) bool {
	return move(func(allowed unix.CPUSet, _ int) (target unix.CPUSet) {
		core := -1
		for range index%allowed.Count() + 1 {
			for core++; !allowed.IsSet(core); {
				core++
			}
		}
		target.Set(core)
		return target
	})
}

func move(choose func(allowed unix.CPUSet, here int) unix.CPUSet) bool {
	if keepsAffinity.Load() {
		return false
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	var here uint32
	_, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&here)), 0, 0)
	if errno != 0 || unix.SchedGetaffinity(0, &allowed) != nil {
		return false
	}
	target := choose(allowed, int(here))
	if target.IsSet(int(here)) || !setAffinity(&target) {
		return false
	}
	return setAffinity(&allowed)
}

// setAffinity is raw, or the Go scheduler would take the wait for the new core for a blocked thread.
func setAffinity(cores *unix.CPUSet) bool {
	_, _, errno := unix.RawSyscall(unix.SYS_SCHED_SETAFFINITY, 0, unsafe.Sizeof(*cores), uintptr(unsafe.Pointer(cores)))
	return errno == 0
}

// Nap sleeps for a moment, unknown to the Go scheduler, so that the caller keeps its P. A signal ends it early.
func Nap(length time.Duration) {
	span := unix.NsecToTimespec(int64(length))
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&span)), 0, 0)
}
