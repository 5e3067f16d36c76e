//go:build !portable

package bootstrap

import (
	"os"

	"golang.org/x/sys/unix"
)

// NewHostMemory returns an empty file for so many ranks of one host to share, or nil if they must do without.
func NewHostMemory(ranks int) *os.File {
	if ranks < 2 {
		return nil
	}
	fd, err := unix.MemfdCreate("gorun-host", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), "the host's memory")
}
