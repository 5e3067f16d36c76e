//go:build !portable

package shm

import (
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

type state uint8

const (
	connecting state = iota
	open
	broken // the peer is gone; Failed follows what it had written
	closed
)

// The driver guards an endpoint.
type endpoint struct {
	state    state
	draining bool // a callback may be looking at the mappings
	receiver uct.Receiver
	in       reader
	out      writer
	inFlight blocksInFlight

	iface     *iface
	link      *link.Link[mappings]
	fd        int
	mappings  mappings
	pollIndex int
	hungUp    bool  // the peer reads no more
	failure   error // why it is broken
}

func (f *iface) newEndpoint(l *link.Link[mappings], receiver uct.Receiver) *endpoint {
	e := &endpoint{iface: f, link: l, receiver: receiver}
	l.Endpoint = e
	return e
}

// refusal is what a send gives on an endpoint that is not open.
func (e *endpoint) refusal() error {
	if e.state == closed {
		return uct.ErrClosed
	}
	return uct.ErrBusy
}

// Attach implements link.Endpoint.
func (e *endpoint) Attach(fd int, m mappings) {
	f := e.iface
	if err := f.sockets.Add(fd, e); err != nil {
		_ = unix.Close(fd)
		m.unmap()
		e.Fail(e.link.Wrap(err))
		return
	}
	e.state, e.fd, e.mappings = open, fd, m
	rings := asPair(m.pair)
	e.out.ring, e.in.ring = &rings[0], &rings[1]
	if !m.dialed {
		e.out.ring, e.in.ring = e.in.ring, e.out.ring
	}
	e.in.bulk = m.bulk
	e.pollIndex = len(f.polls)
	f.polls = append(f.polls, e.nextPoll())
	f.mapped = append(f.mapped, e)
	e.receiver.Connected()
}

// Fail implements link.Endpoint.
func (e *endpoint) Fail(err error) {
	e.Close()
	e.receiver.Failed(err)
}

// failLater has Progress fail the endpoint once its ring is empty.
func (e *endpoint) failLater(cause error) {
	if e.state == open {
		e.state, e.failure = broken, e.link.Wrap(cause)
		e.iface.broken = append(e.iface.broken, e)
		e.iface.untilSlow = 0
	}
}

func (e *endpoint) Close() {
	was := e.state
	if was == closed {
		return
	}
	e.state = closed
	e.link.Close()
	if was == connecting {
		return
	}
	f := e.iface
	last := f.polls[len(f.polls)-1]
	last.endpoint.pollIndex = e.pollIndex
	f.polls[e.pollIndex] = last
	f.polls = slices.Delete(f.polls, len(f.polls)-1, len(f.polls))
	if !e.draining {
		e.linger()
	}
}

// linger tells the peer that a closed endpoint is gone. If the peer has yet to
// read some of the bulk area, those blocks must not be reused, so the endpoint
// lingers until the peer hangs up too.
func (e *endpoint) linger() {
	_ = unix.Shutdown(e.fd, unix.SHUT_WR)
	if e.reclaim(); e.hungUp || e.inFlight.count() == 0 {
		e.free()
	}
}

func (e *endpoint) free() {
	f := e.iface
	e.inFlight.release(math.MaxUint64, &f.bulk)
	f.mapped = slices.DeleteFunc(f.mapped, func(other *endpoint) bool { return other == e })
	f.sockets.Remove(e.fd)
	_ = unix.Close(e.fd)
	e.mappings.unmap()
}

// wake rings the peer's doorbell, if this side is the one to clear its flag. A
// write that fails is not missed: the socket is then full of signals, or closed.
func (e *endpoint) wake(asleep *paddedWord) {
	if asleep.Swap(0) != 0 {
		_, _ = sock.Write(e.fd, []byte{signalDoorbell}, nil, nil)
	}
}

// readSocket empties the doorbell, and notices the peer's end.
func (e *endpoint) readSocket() {
	var signals [64]byte
	n, err := sock.Read(e.fd, signals[:], nil)
	if slices.Contains(signals[:n], signalNoDescriptors) {
		e.failLater(fdlimit.ErrPeer)
	}
	if err == nil {
		return
	}
	e.hungUp = true
	if e.state == closed {
		e.free()
	} else {
		e.failLater(uct.ErrClosed)
	}
}
