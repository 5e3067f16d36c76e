// Package sock does I/O on non-blocking sockets that Go's netpoller does not
// know of, with no allocation and no help from the scheduler.
//
// Reads and writes return 0 and no error when they would block. A read returns
// io.EOF at the end of the stream.
package sock

import (
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Dup returns a second descriptor for conn. Once conn is closed, the socket is
// out of the netpoller.
func Dup(conn syscall.Conn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return -1, err
	}
	fd := -1
	if closed := raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) }); closed != nil {
		return -1, closed
	}
	return fd, os.NewSyscallError("dup", err)
}

// An Event says what the socket that was added with Owner is ready for.
type Event[T any] struct {
	Owner    T
	Readable bool // also at the end of the stream, or after an error
	Writable bool
}

func readResult(n int, err error) (int, error) {
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return writeResult(n, err)
}

func writeResult(n int, err error) (int, error) {
	switch err {
	case nil:
		return n, nil
	case unix.EAGAIN, unix.EINTR: //nolint:errorlint // straight from a system call, on the hot path
		return 0, nil
	}
	return 0, err
}
