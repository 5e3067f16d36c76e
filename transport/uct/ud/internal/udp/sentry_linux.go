//go:build !portable

package udp

import (
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Sentry waits in Go's netpoller for a socket's next datagram, so that nobody
// need poll. It then takes the socket out of the netpoller, where every datagram
// would wake a thread.
type Sentry struct {
	woken atomic.Bool
	file  *os.File
	gone  chan struct{}
}

// Guard posts a sentry, which calls wake on a goroutine of its own. Until then it holds a descriptor.
func (s *Socket) Guard(wake func()) (*Sentry, error) {
	fd, err := unix.FcntlInt(uintptr(s.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("dup", err)
	}
	g := &Sentry{file: os.NewFile(uintptr(fd), "udp"), gone: make(chan struct{})}
	go func() {
		defer close(g.gone)
		if raw, err := g.file.SyscallConn(); err == nil {
			_ = raw.Read(readable) // after an error too, the driver had better look
		}
		g.woken.Store(true)
		wake()
		_ = g.file.Close()
	}()
	return g, nil
}

func readable(fd uintptr) bool {
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return n > 0 || err != nil
}

// Woken says whether the sentry has left its post. It costs one load.
func (g *Sentry) Woken() bool { return g.woken.Load() }

// Dismiss ends the wait, and returns once the descriptor is closed.
func (g *Sentry) Dismiss() {
	_ = g.file.Close()
	<-g.gone
}
