//go:build rdma && linux

package rdma

import (
	"fmt"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
)

// The driver guards an endpoint.
type endpoint struct {
	iface    *iface
	receiver uct.Receiver
	qp       *verbs.QueuePair
	id       uint32
	state    state

	// Requests are numbered from 1. These are the last that was posted, that asked for
	// a completion, that is known to be complete, and that carried a user's message.
	posted, signalled, completed, lastMessage uint32
	held                                      [sendDepth]*slot // by request

	// Of the message that is arriving in pieces.
	size, offset int
	// ticks counts since the peer was last heard, or since the endpoint ended.
	ticks int

	peer          uct.Peer
	local, remote address
	helloState
	peerGone bool

	accesses accessQueue
	// target is the queue pair on which the peer's accesses arrive.
	target *verbs.QueuePair
}

type state uint8

const (
	unpaired state = iota
	paired
	connected
	broken // and the receiver has yet to hear
	ended
)

// failOnStatus takes a completion error, which ends this endpoint and no other.
func (e *endpoint) failOnStatus(status verbs.Status) {
	e.peerGone = true
	if status == verbs.NoAnswer {
		e.fail(fmt.Errorf("rdma: the peer has died, or its port cannot be reached: %w", uct.ErrClosed))
	} else {
		e.fail(fmt.Errorf("rdma: %v: %w", status, uct.ErrClosed))
	}
}

// fail must be called inside Progress.
func (e *endpoint) fail(err error) {
	if e.state != ended {
		e.Close()
		e.receiver.Failed(err)
	}
}

// failLater may be called anywhere. It returns what a send gives meanwhile.
func (e *endpoint) failLater(err error) error {
	if e.state < broken {
		e.state = broken
		e.iface.deferred = append(e.iface.deferred, func() { e.fail(err) })
	}
	return uct.ErrBusy
}

// Close stops accesses at once. The queue pair for messages lingers, to deliver its goodbye.
func (e *endpoint) Close() {
	if e.state == ended {
		return
	}
	e.state, e.ticks = ended, 0
	delete(e.iface.byPeer, e.peer)
	e.accesses.close()
	e.closeTarget()
	if e.greeted && !e.peerGone {
		e.sendControl(frame{kind: goodbye})
	} else if !e.greeted {
		e.qp.Stop()
	}
}

// lingerTicks is how long an ended endpoint's queue pair goes on sending and acknowledging.
const lingerTicks = 2

func (e *endpoint) tick() (work int) {
	switch e.ticks++; {
	case e.state == ended && e.ticks == lingerTicks:
		e.qp.Stop()
	case e.state == ended && e.ticks > lingerTicks:
		e.destroy()
		return 1 // its slots are room for others
	case e.state == paired && !e.greeted && !e.iface.config.Patient:
		e.greet() // the peer was to speak first, and may be dead
	case e.state < broken && e.greeted && e.ticks > 1+len(e.iface.byPeer)/probesPerTick:
		e.ticks = 0
		e.probe()
		e.accesses.push()
	}
	return 0
}

func (e *endpoint) destroy() {
	f := e.iface
	e.qp.Close()
	delete(f.byQP, e.qp.Number)
	delete(f.senders, e.id)
	for i := range e.held {
		f.slots.release(&e.held[i])
	}
}
