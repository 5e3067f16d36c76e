//go:build !portable

package udp

import (
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Watcher waits in Go's netpoller for a socket's next datagram, so that nobody
// need poll. It then takes the socket out of the netpoller, where every datagram
// would wake a thread.
type Watcher struct {
	fired atomic.Bool
	file  *os.File
	gone  chan struct{}
}

// NewWatcher starts one, which calls wake on a goroutine of its own. Until then it holds a descriptor.
func (s *Socket) NewWatcher(wake func()) (*Watcher, error) {
	fd, err := unix.FcntlInt(uintptr(s.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("dup", err)
	}
	w := &Watcher{file: os.NewFile(uintptr(fd), "udp"), gone: make(chan struct{})}
	go func() {
		defer close(w.gone)
		if raw, err := w.file.SyscallConn(); err == nil {
			_ = raw.Read(readable) // after an error too, the driver had better look
		}
		w.fired.Store(true)
		wake()
		_ = w.file.Close()
	}()
	return w, nil
}

func readable(fd uintptr) bool {
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return n > 0 || err != nil
}

// Fired says whether the wait has ended. It costs one load.
func (w *Watcher) Fired() bool { return w.fired.Load() }

// Stop ends the wait, and returns once the descriptor is closed.
func (w *Watcher) Stop() {
	_ = w.file.Close()
	<-w.gone
}
