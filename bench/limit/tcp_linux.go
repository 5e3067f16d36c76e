//go:build !portable

package main

import (
	"errors"
	"io"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const canBind = true

// loopback is a ping-pong on sockets that Go's poller does not know, since waking it would cost each message.
func loopback(bytes int, over *atomic.Bool) (pair, error) {
	var opened []int
	closeAll := func() {
		for _, fd := range opened {
			_ = unix.Close(fd)
		}
	}
	client, server, err := connect(func(fd int) { opened = append(opened, fd) })
	if err != nil {
		closeAll()
		return pair{}, err
	}
	leader := socket{client, newMessage(bytes), make(message, bytes), over}
	follower := socket{server, newMessage(bytes), make(message, bytes), over}
	return pair{step(leader.send).then(leader.receive), step(follower.receive).then(follower.send), closeAll}, nil
}

// connect returns both ends of a connection. It tells opened of each descriptor, even if it fails.
func connect(opened func(fd int)) (client, server int, err error) {
	var listener int
	for _, fd := range []*int{&listener, &client} {
		if *fd, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0); err != nil {
			return 0, 0, err
		}
		opened(*fd)
	}
	if err := unix.Bind(listener, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return 0, 0, err
	}
	address, err := unix.Getsockname(listener)
	if err := errors.Join(err, unix.Listen(listener, 1)); err != nil {
		return 0, 0, err
	}
	if err := unix.Connect(client, address); err != nil {
		return 0, 0, err
	}
	if server, _, err = unix.Accept(listener); err != nil {
		return 0, 0, err
	}
	opened(server)
	noDelay := func(fd int) error { return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) }
	return client, server, errors.Join(noDelay(client), noDelay(server))
}

type socket struct {
	fd      int
	out, in message
	over    *atomic.Bool
}

func (s *socket) send(serial uint64) error { return s.poll(unix.SYS_SENDTO, s.out.stamp(serial)) }

func (s *socket) receive(serial uint64) error {
	if err := s.poll(unix.SYS_RECVFROM, s.in); err != nil {
		return err
	}
	return s.in.check(serial)
}

// poll repeats a system call that never blocks, until it has moved all of data.
func (s *socket) poll(call uintptr, data []byte) error {
	for len(data) > 0 {
		n, _, errno := unix.RawSyscall6(call, uintptr(s.fd), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), unix.MSG_DONTWAIT, 0, 0)
		switch {
		case errno == 0 && n == 0:
			return io.ErrUnexpectedEOF
		case errno == 0:
			data = data[n:]
		case errno != unix.EAGAIN && errno != unix.EINTR:
			return errno
		case s.over.Load():
			return errOver
		}
	}
	return nil
}

// then is one step after another.
func (s step) then(next step) step {
	return func(serial uint64) error {
		if err := s(serial); err != nil {
			return err
		}
		return next(serial)
	}
}
