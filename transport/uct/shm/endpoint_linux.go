//go:build !portable

package shm

import (
	"fmt"
	"math"
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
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
	hungUp   bool // the peer reads no more
	receiver uct.Receiver
	in       reader
	out      writer

	iface     *iface
	pollIndex uint
	path      path
	bulk      *bulkArea // this side's
	peer      uct.WorkerID
	failure   error // why it is broken
}

// A path is what joins an endpoint to its peer beside the rings: their own socket, or the host's segment.
type path interface {
	// alertReader follows a record in a ring whose reader is away.
	alertReader(*ringFlags)
	// alertWriter follows the clearing of the peer's writerAsleep.
	alertWriter()
	// abandon lets the peer have a new endpoint.
	abandon()
	// hangUp tells the peer that this side neither writes nor reads any more. If the
	// endpoint lingers, the path frees it once the same is true of the peer.
	hangUp(e *endpoint, lingers bool)
	free()
}

func (f *iface) newEndpoint(peer uct.WorkerID, p path, receiver uct.Receiver) *endpoint {
	return &endpoint{iface: f, peer: peer, path: p, receiver: receiver, pollIndex: unpolled}
}

// wrap names the transport and the peer in err.
func (e *endpoint) wrap(err error) error {
	return fmt.Errorf("shm: worker %016x: %w", uint64(e.peer), err)
}

// refusal is what a send gives on an endpoint that is not open.
func (e *endpoint) refusal() error {
	if e.state == closed {
		return uct.ErrClosed
	}
	return uct.ErrBusy
}

// Fail closes the endpoint, and tells its receiver why.
func (e *endpoint) Fail(err error) {
	e.Close()
	e.receiver.Failed(err)
}

// failLater has Progress fail the endpoint once its ring is empty.
func (e *endpoint) failLater(cause error) {
	if e.state == open {
		e.state, e.failure = broken, cause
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
	e.path.abandon()
	if was == connecting {
		return
	}
	if e.pollIndex != unpolled {
		e.iface.stopPolling(e)
	}
	if e.out.full {
		e.iface.stalled = without(e.iface.stalled, e)
	}
	if !e.draining {
		e.linger()
	}
}

// linger tells the peer that a closed endpoint is gone. If the peer has yet to
// read some of the bulk area, those blocks must not be reused, so the endpoint
// lingers until the peer hangs up too.
func (e *endpoint) linger() {
	if e.out.inFlight.count() > 0 {
		e.reclaim()
	}
	lingers := !e.hungUp && e.out.inFlight.count() > 0
	if e.path.hangUp(e, lingers); !lingers {
		e.free()
	}
}

func (e *endpoint) free() {
	if e.out.next == nil {
		e.out.inFlight.release(math.MaxUint64, e.bulk)
		e.bulk.users = without(e.bulk.users, e)
	}
	e.path.free()
}

func without[T comparable](list []T, gone T) []T {
	if i := slices.Index(list, gone); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
