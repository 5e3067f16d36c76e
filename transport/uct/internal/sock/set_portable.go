//go:build !linux || portable

package sock

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Set finds the ready ones among an interface's sockets. Its driver guards it.
type Set[T any] struct {
	bell   *uct.Bell
	fds    []unix.PollFd
	owners []T // in step with fds
	events []Event[T]
}

// NewSet makes an empty set that can wake a sleeper at bell.
func NewSet[T any](bell *uct.Bell) (*Set[T], error) { return &Set[T]{bell: bell}, nil }

// Add starts reporting when fd is readable.
func (s *Set[T]) Add(fd int, owner T) error {
	s.fds = append(s.fds, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	s.owners = append(s.owners, owner)
	return nil
}

func (s *Set[T]) index(fd int) int {
	return slices.IndexFunc(s.fds, func(p unix.PollFd) bool { return int(p.Fd) == fd })
}

// WantWrite starts or stops reporting when fd is writable.
func (s *Set[T]) WantWrite(fd int, want bool) {
	p := &s.fds[s.index(fd)]
	p.Events = unix.POLLIN
	if want {
		p.Events |= unix.POLLOUT
	}
}

// Remove forgets fd, which the caller then closes.
func (s *Set[T]) Remove(fd int) {
	if i := s.index(fd); i >= 0 {
		s.fds, s.owners = slices.Delete(s.fds, i, i+1), slices.Delete(s.owners, i, i+1)
		s.bell.Unwatch(fd)
	}
}

// Poll returns the ready sockets. The result is valid until the next Poll.
func (s *Set[T]) Poll() []Event[T] {
	s.events = s.events[:0]
	if n, err := unix.Poll(s.fds, 0); err != nil || n == 0 {
		return nil
	}
	for i, p := range s.fds {
		if p.Revents != 0 {
			s.events = append(s.events, Event[T]{
				Owner:    s.owners[i],
				Readable: p.Revents&^unix.POLLOUT != 0,
				Writable: p.Revents&unix.POLLOUT != 0,
			})
		}
	}
	return s.events
}

// Arm makes the next sleep end when a socket is ready, and says whether it could.
func (s *Set[T]) Arm() bool {
	for _, p := range s.fds {
		if s.bell.Watch(int(p.Fd), p.Events&unix.POLLOUT != 0) != nil {
			return false
		}
	}
	return true
}

// Disarm does nothing: a watch costs nothing while nobody sleeps.
func (s *Set[T]) Disarm() {}

// Close frees the set, but not its sockets.
func (s *Set[T]) Close() {}
