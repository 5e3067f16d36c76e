//go:build !portable

package uct

import (
	"encoding/binary"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// bell is an epoll descriptor that sits in Go's netpoller, so a sleeper holds no
// thread. In it are an eventfd and, for one shot each, the watched descriptors:
// traffic to a driver that is awake never wakes the netpoller.
type bell struct {
	file *os.File // owns epoll
	raw  syscall.RawConn
	rung atomic.Bool // event holds a count, or is about to

	mu     sync.RWMutex // keeps the descriptors open while they are in use
	closed bool
	epoll  int
	event  int

	// The sleeper owns these.
	ready  [8]unix.EpollEvent
	lookFn func(uintptr) bool // look, bound once so that sleep allocates nothing
}

func (b *bell) open() (err error) {
	if b.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return fmt.Errorf("epoll_create: %w", err)
	}
	// os.NewFile gives the netpoller only descriptors that do not block.
	err = unix.SetNonblock(b.epoll, true)
	b.file = os.NewFile(uintptr(b.epoll), "bell")
	if err == nil {
		b.raw, err = b.file.SyscallConn()
	}
	if err == nil {
		b.event, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	}
	if err != nil {
		_ = b.file.Close()
		return fmt.Errorf("eventfd: %w", err)
	}
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(b.event)}
	if err := unix.EpollCtl(b.epoll, unix.EPOLL_CTL_ADD, b.event, &event); err != nil {
		_ = b.close()
		return fmt.Errorf("epoll_ctl: %w", err)
	}
	b.lookFn = b.look
	return nil
}

func (b *bell) ring() {
	if b.rung.Swap(true) {
		return
	}
	b.mu.RLock()
	defer b.mu.RUnlock()
	if !b.closed {
		var one [8]byte
		binary.NativeEndian.PutUint64(one[:], 1)
		_, _ = unix.Write(b.event, one[:])
	}
}

func (b *bell) sleep() {
	_ = b.raw.Read(b.lookFn) // fails only once the bell is closed
}

// look takes the events that are there, and says whether there were any.
func (b *bell) look(epoll uintptr) bool {
	n, err := unix.EpollWait(int(epoll), b.ready[:], 0)
	if err != nil {
		return true
	}
	for _, event := range b.ready[:n] {
		if int(event.Fd) == b.event {
			var count [8]byte
			_, _ = unix.Read(b.event, count[:])
			b.rung.Store(false)
		}
	}
	return n > 0
}

func (b *bell) watch(fd int, writable bool) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT, Fd: int32(fd)}
	if writable {
		event.Events |= unix.EPOLLOUT
	}
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.closed {
		return os.ErrClosed
	}
	if unix.EpollCtl(b.epoll, unix.EPOLL_CTL_MOD, fd, &event) == nil {
		return nil
	}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(b.epoll, unix.EPOLL_CTL_ADD, fd, &event))
}

// unwatch leaves fd in the set with no events, because adding a nested epoll
// descriptor again would take a lock that the whole host shares.
func (b *bell) unwatch(fd int) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if !b.closed {
		_ = unix.EpollCtl(b.epoll, unix.EPOLL_CTL_MOD, fd, &unix.EpollEvent{Events: unix.EPOLLONESHOT, Fd: int32(fd)})
	}
}

func (b *bell) close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil
	}
	b.closed = true
	err := b.file.Close() // wakes the sleeper, and waits until it has left look
	_ = unix.Close(b.event)
	return err
}
