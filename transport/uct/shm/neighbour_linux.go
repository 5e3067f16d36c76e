//go:build !portable

package shm

import (
	"sync/atomic"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A neighbour is another worker in the host's segment, and the path to it. The driver guards it.
//
// Each side counts its turns, of opening and of closing, where the other can see them. A side opens
// when it likes, once the other has closed the connection before, and may then write at once.
// So there is no handshake, and two that connect at the same time have opened one connection.
type neighbour struct {
	host     *hostSegment
	index    int
	endpoint *endpoint // or nil
	turns    uint64
	// heard says that the peer has opened this connection, so that what its starter holds is new.
	heard bool
}

var _ uct.Opener = (*endpoint)(nil)

func (n *neighbour) newsFlags() *newsFlags { return n.host.newsFlags(n.index) }

func (n *neighbour) theirs() *atomic.Uint64 { return &n.host.starter(n.index, n.host.index).turns }

// alert has the peer look at this side's turns and records.
func (n *neighbour) alert() { n.host.wake(n.host.post(n.host.index, n.index)) }

// revisit has the next Progress do the same here.
func (n *neighbour) revisit() { n.host.post(n.index, n.host.index) }

func (n *neighbour) connect(peer uct.Peer, receiver uct.Receiver) *endpoint {
	f := n.host.iface
	n.endpoint = f.newEndpoint(peer.Worker, n, receiver)
	if n.revisit(); f.armed {
		f.config.Bell.Ring()
	}
	return n.endpoint
}

// OpenNow implements [uct.Opener].
func (e *endpoint) OpenNow() bool {
	n, ok := e.path.(*neighbour)
	if !ok || e.state != connecting || n.newsFlags().closed.Load() != 0 || !n.open() {
		return false
	}
	n.alert()
	return true
}

// open opens the endpoint, unless a side has yet to close the last connection.
func (n *neighbour) open() bool {
	h, e := n.host, n.endpoint
	// Before the first turn there is no need to fetch the peer's line.
	if n.turns%2 == 1 || n.turns > 0 && n.theirs().Load() < n.turns {
		return false
	}
	n.takeTurns(1)
	n.heard, e.state, e.bulk = false, open, &h.bulk
	e.out = writer{
		lines: h.starter(h.index, n.index).asRing(), flags: &h.starterFlags, end: starterLines - 1,
		writerState: &h.starterState, next: h.ring(h.index, n.index), nextIsUsed: n.turns > 1,
	}
	// Nobody writes the starter from a worker to itself, so that stands in until the peer is heard.
	e.in = reader{
		lines: h.starter(h.index, h.index).asRing(), flags: &h.starterFlags,
		bulk: h.bulkArea(n.index), next: h.ring(n.index, h.index),
	}
	return true
}

// takeTurns publishes this side's next turns, after it has wiped out what an earlier connection wrote.
func (n *neighbour) takeTurns(count uint64) {
	s := n.host.starter(n.host.index, n.index)
	if n.turns > 0 && n.turns%2 == 0 {
		clear(s.lines[:])
	}
	n.turns += count
	s.turns.Store(n.turns)
}

// visit deals with whatever the peer's bit may mean, and counts events.
func (n *neighbour) visit() (events int) {
	// What the peer did before it closed is seen after.
	gone := n.newsFlags().closed.Load() != 0
	theirs := n.theirs().Load()
	if n.endpoint == nil && (theirs <= n.turns || !n.accept()) {
		return 0
	}
	e := n.endpoint
	if e.state == connecting {
		if gone && theirs <= n.turns {
			e.Fail(e.wrap(uct.ErrClosed))
			return 1
		}
		if !n.open() {
			return 0
		}
		if theirs < n.turns {
			n.alert()
			n.revisit() // a look at closed must follow that
		}
		events++
		if e.receiver.Connected(); e.state == closed {
			return events
		}
	}
	if !n.heard && theirs >= n.turns {
		n.heard, e.in.lines = true, n.host.starter(n.index, n.host.index).asRing()
	}
	if gone || theirs > n.turns {
		e.hungUp = true
		e.failLater(uct.ErrClosed)
	}
	if e.pollIndex == unpolled {
		events += n.receive(e)
	}
	return events
}

// accept offers a connection that the peer has opened to the interface's owner, and says whether that took it.
func (n *neighbour) accept() bool {
	f, peer := n.host.iface, uct.Peer{Worker: uct.WorkerID(n.newsFlags().worker.Load())}
	e := f.newEndpoint(peer.Worker, n, nil)
	if n.endpoint = e; f.config.Accept != nil {
		e.receiver = f.config.Accept(peer, e)
	}
	if e.receiver != nil && e.state != closed {
		return true
	}
	e.Close()
	n.takeTurns(2)
	n.alert()
	return false
}

// receive drains a ring that is not polled, and has it polled from now on if there is room.
func (n *neighbour) receive(e *endpoint) (events int) {
	for e.in.ready() {
		events += e.drain()
		if e.state == closed {
			return events
		}
		if e.in.next == nil || events > starterLines {
			break
		}
	}
	switch h := n.host; {
	case events > 0 && e.in.next == nil && len(h.polled) < maxPolled:
		e.in.flags.readerAway.Store(0)
		h.polled = append(h.polled, n)
		h.iface.startPolling(e)
	case e.in.ready():
		n.revisit()
	}
	return events
}

func (n *neighbour) alertReader(*ringFlags) { n.alert() }

func (n *neighbour) alertWriter() { n.alert() }

func (n *neighbour) abandon() {
	n.endpoint, n.host.polled = nil, without(n.host.polled, n)
}

func (n *neighbour) hangUp(e *endpoint, lingers bool) {
	n.takeTurns(1)
	n.alert()
	if h := n.host; lingers {
		h.lingering = append(h.lingering, lingerer{e, n, n.turns})
	}
}

// free has nothing to do, since the memory is the host's.
func (*neighbour) free() {}
