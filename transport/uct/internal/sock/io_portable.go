//go:build !linux || portable

package sock

import (
	"math"

	"golang.org/x/sys/unix"
)

// Read reads into a, which is not empty, and then into b.
func Read(fd int, a, b []byte) (int, error) {
	return readResult(unix.Readv(fd, [][]byte{a, b}))
}

// Write writes a, b and c, which are not all empty. The runtime ignores the
// SIGPIPE that a closed socket raises.
func Write(fd int, a, b, c []byte) (int, error) {
	return writeResult(unix.Writev(fd, [][]byte{a, b, c}))
}

// KeepsAcknowledged is false: other kernels may drop what is unread at a reset.
const KeepsAcknowledged = false

// Unacknowledged is at least how many of the bytes that were written the peer's kernel may lack.
func Unacknowledged(int) int { return math.MaxInt32 }

// DeferPort does nothing: only Linux can bind an address and choose the port later.
func DeferPort(uintptr) {}

// Unpace does nothing: only Linux paces a connection within a host.
func Unpace(int) {}
