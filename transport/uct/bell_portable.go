//go:build !linux || portable

package uct

import (
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// bell sleeps in poll(2), on a pipe and the watched descriptors.
type bell struct {
	sleeper sync.Mutex    // held while asleep; guards polled
	polled  []unix.PollFd // what the sleeper polls

	mu      sync.Mutex // guards the rest
	pipe    [2]int
	watched map[int]int16 // events by descriptor, for the next sleep
	rung    bool          // the pipe holds a byte
	asleep  bool
	closed  bool
}

func (b *bell) open() error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(b.pipe[:]); err != nil {
		return fmt.Errorf("pipe: %w", err)
	}
	unix.CloseOnExec(b.pipe[0])
	unix.CloseOnExec(b.pipe[1])
	b.watched = map[int]int16{}
	return nil
}

func (b *bell) ring() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ringLocked()
}

func (b *bell) ringLocked() {
	if !b.rung && !b.closed {
		b.rung = true
		_, _ = unix.Write(b.pipe[1], []byte{0})
	}
}

func (b *bell) sleep() {
	b.sleeper.Lock()
	defer b.sleeper.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return
	}
	b.polled = append(b.polled[:0], unix.PollFd{Fd: int32(b.pipe[0]), Events: unix.POLLIN})
	for fd, events := range b.watched {
		b.polled = append(b.polled, unix.PollFd{Fd: int32(fd), Events: events})
	}
	clear(b.watched)

	b.asleep = true
	b.mu.Unlock()
	_, _ = unix.Poll(b.polled, -1)
	b.mu.Lock()
	b.asleep = false

	if b.rung {
		var one [1]byte
		_, _ = unix.Read(b.pipe[0], one[:])
		b.rung = false
	}
}

func (b *bell) watch(fd int, writable bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return os.ErrClosed
	}
	b.watched[fd] = unix.POLLIN
	if writable {
		b.watched[fd] |= unix.POLLOUT
	}
	if b.asleep {
		b.ringLocked() // a poll under way cannot learn of fd
	}
	return nil
}

func (b *bell) unwatch(fd int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.watched, fd)
	if b.asleep {
		b.ringLocked() // a poll under way would keep fd's socket open
	}
}

func (b *bell) close() error {
	b.mu.Lock()
	wasClosed := b.closed
	b.ringLocked()
	b.closed = true
	b.mu.Unlock()
	if wasClosed {
		return nil
	}
	b.sleeper.Lock()
	defer b.sleeper.Unlock()
	_ = unix.Close(b.pipe[1])
	return unix.Close(b.pipe[0])
}
