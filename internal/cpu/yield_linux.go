//go:build !portable

package cpu

import "golang.org/x/sys/unix"

// Yield offers this core to another process. It is a raw call, because the Go
// scheduler would take a yield that lasts for a blocked thread, and start another.
func Yield() {
	_, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0)
}
