//go:build !portable

package shm

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

// A socketPath is the socket and the memory that one pair has set up for itself. The driver guards it.
type socketPath struct {
	*endpoint
	link     *link.Link[mappings]
	fd       int
	mappings mappings
}

func (f *iface) newSocketEndpoint(l *link.Link[mappings], receiver uct.Receiver) *endpoint {
	p := &socketPath{link: l}
	p.endpoint, l.Endpoint = f.newEndpoint(l.Peer.Worker, p, receiver), p
	return p.endpoint
}

// Attach implements link.Endpoint.
func (p *socketPath) Attach(fd int, m mappings) {
	e, f := p.endpoint, p.iface
	if err := f.sockets.Add(fd, p); err != nil {
		_ = unix.Close(fd)
		m.unmap()
		e.Fail(e.wrap(err))
		return
	}
	p.fd, p.mappings = fd, m
	out, in := &asPair(m.pair)[0], &asPair(m.pair)[1]
	if !m.dialed {
		out, in = in, out
	}
	e.state, e.bulk, e.in.bulk = open, &f.bulk, m.bulk
	e.writeTo(out)
	e.in.readFrom(in)
	f.startPolling(e)
	e.receiver.Connected()
}

// alertReader rings the doorbell, if this side is the one to clear the flag.
func (p *socketPath) alertReader(flags *ringFlags) {
	if flags.readerAway.Swap(0) != 0 {
		p.ring()
	}
}

func (p *socketPath) alertWriter() { p.ring() }

// ring does not miss a write that fails: the socket is then full of signals, or closed.
func (p *socketPath) ring() { _, _ = sock.Write(p.fd, []byte{signalDoorbell}, nil, nil) }

func (p *socketPath) abandon() { p.link.Close() }

func (p *socketPath) hangUp(*endpoint, bool) { _ = unix.Shutdown(p.fd, unix.SHUT_WR) }

func (p *socketPath) free() {
	p.iface.sockets.Remove(p.fd)
	_ = unix.Close(p.fd)
	p.mappings.unmap()
}

// readSocket empties the doorbell, and notices the peer's end.
func (p *socketPath) readSocket() {
	e := p.endpoint
	var signals [64]byte
	n, err := sock.Read(p.fd, signals[:], nil)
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
