//go:build rdma && linux

package rdma

import (
	"fmt"

	"github.com/gorun-mpi/gorun/transport/uct"
)

func (e *endpoint) receive(b []byte) {
	f, payload, ok := decodeFrame(b)
	switch {
	case e.state >= broken:
		e.peerGone = e.peerGone || f.kind == goodbye
		return
	case !ok:
		e.fail(fmt.Errorf("rdma: the peer sent a frame of %d bytes", len(b)))
		return
	}
	e.ticks = 0
	switch between := e.offset == e.size; {
	case f.kind == wholeMessage && e.state == connected && between:
		e.receiver.Deliver(f.id, f.header, payload)
	case f.kind == goodbye:
		e.peerGone = true
		e.fail(fmt.Errorf("rdma: the peer left: %w", uct.ErrClosed))
	case f.kind == hello && e.state == paired:
		e.onHello(b[headerAt:frameSize])
	case e.state != connected:
		e.fail(errWrongKey)
	case f.kind == firstPiece && between && len(payload) < f.size:
		e.size, e.offset = f.size, 0
		e.receiver.Announce(f.id, f.header, f.size)
		e.place(payload)
	case f.kind == nextPiece && !between && len(payload) <= e.size-e.offset:
		e.place(payload)
	case f.kind == accessWanted:
		e.grantAccess(f.qpEnd())
	case f.kind == accessGranted && e.accesses.qp != nil && !e.accesses.ready:
		e.accesses.onGranted(f.qpEnd())
	default:
		e.fail(fmt.Errorf("rdma: the peer sent a frame of kind %d out of turn", f.kind))
	}
}

// place gives a piece to the receiver, which may close the endpoint in any callback.
func (e *endpoint) place(piece []byte) {
	for len(piece) > 0 && e.state == connected {
		taken := len(piece)
		if to := e.receiver.Buffer(e.offset); len(to) > 0 && e.state == connected {
			taken = copy(to, piece)
		}
		piece, e.offset = piece[taken:], e.offset+taken
	}
	if e.offset == e.size && e.state == connected {
		e.receiver.Complete()
	}
}
