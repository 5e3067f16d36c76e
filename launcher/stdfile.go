package launcher

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A stdFile is a standard file that always blocks. Any process that shares it can
// make it non-blocking at any time, as rank 0 may its terminal, and package os
// then fails where it should wait.
type stdFile struct{ file *os.File }

func (f stdFile) Read(p []byte) (int, error) {
	for {
		if n, err := f.file.Read(p); !errors.Is(err, syscall.EAGAIN) {
			return n, err
		}
		f.await(unix.POLLIN)
	}
}

func (f stdFile) Write(p []byte) (written int, err error) {
	for {
		n, err := f.file.Write(p[written:])
		if written += n; !errors.Is(err, syscall.EAGAIN) {
			return written, err
		}
		f.await(unix.POLLOUT)
	}
}

// await may return early. What is wrong with the file shows in the next call.
func (f stdFile) await(event int16) {
	if raw, err := f.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: event}}, -1) })
	}
}
