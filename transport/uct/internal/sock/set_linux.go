//go:build !portable

package sock

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Set finds the ready ones among an interface's sockets. Its driver guards it.
type Set[T any] struct {
	bell   *uct.Bell
	epoll  int
	armed  bool
	owners map[int32]T
	ready  [64]unix.EpollEvent
	events []Event[T]
}

// NewSet makes an empty set that can wake a sleeper at bell.
func NewSet[T any](bell *uct.Bell) (*Set[T], error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create", err)
	}
	s := &Set[T]{bell: bell, epoll: epoll, owners: map[int32]T{}}
	// The first Watch is the one that can fail, so it is made where that can be reported.
	if err := bell.Watch(epoll, false); err != nil {
		s.Close()
		return nil, err
	}
	bell.Unwatch(epoll)
	return s, nil
}

// Add starts reporting when fd is readable.
func (s *Set[T]) Add(fd int, owner T) error {
	if err := unix.EpollCtl(s.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)}); err != nil {
		return os.NewSyscallError("epoll_ctl", err)
	}
	s.owners[int32(fd)] = owner
	return nil
}

// WantWrite starts or stops reporting when fd is writable.
func (s *Set[T]) WantWrite(fd int, want bool) {
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)}
	if want {
		event.Events |= unix.EPOLLOUT
	}
	_ = unix.EpollCtl(s.epoll, unix.EPOLL_CTL_MOD, fd, &event) // cannot fail for a member
}

// Remove forgets fd, which the caller then closes.
func (s *Set[T]) Remove(fd int) {
	_ = unix.EpollCtl(s.epoll, unix.EPOLL_CTL_DEL, fd, nil)
	delete(s.owners, int32(fd))
}

// Poll returns ready sockets, in turn if there are many. The result is valid until the next Poll.
func (s *Set[T]) Poll() []Event[T] {
	s.events = s.events[:0]
	for _, ready := range s.ready[:epollPoll(s.epoll, s.ready[:])] {
		s.events = append(s.events, Event[T]{
			Owner:    s.owners[ready.Fd],
			Readable: ready.Events&^unix.EPOLLOUT != 0,
			Writable: ready.Events&unix.EPOLLOUT != 0,
		})
	}
	return s.events
}

// Arm makes the next sleep end when a socket is ready, and says whether it could.
func (s *Set[T]) Arm() bool {
	if len(s.owners) == 0 {
		return true
	}
	s.armed = true
	return s.bell.Watch(s.epoll, false) == nil
}

// Disarm undoes Arm. If something else ended the sleep, every packet would
// otherwise go on waking the netpoller.
func (s *Set[T]) Disarm() {
	if s.armed {
		s.armed = false
		s.bell.Unwatch(s.epoll)
	}
}

// Close frees the set, but not its sockets.
func (s *Set[T]) Close() {
	s.Disarm()
	_ = unix.Close(s.epoll)
}
