package ucp

import (
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rma"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// The causes of failure, for [errors.Is].
var (
	// ErrClosed reports a worker, endpoint or channel that this side closed.
	ErrClosed = engine.ErrClosed
	// ErrPeerClosed reports an endpoint that the peer closed gracefully.
	ErrPeerClosed = engine.ErrPeerClosed
	// ErrReset reports a peer that died, forced its endpoint shut or broke the protocol.
	ErrReset = uct.ErrReset
	// ErrUnreachable reports a peer that no transport could connect to.
	ErrUnreachable = uct.ErrUnreachable
	// ErrRejected reports a dial that the listener turned away.
	ErrRejected = uct.ErrRejected
	// ErrTimedOut reports a dial or an accept that got no answer, or a peer's host that has stopped answering.
	ErrTimedOut = uct.ErrTimedOut
	// ErrRefused reports a send that waited for a receive which the peer will never post.
	ErrRefused = engine.ErrRefused
	// ErrRevoked reports an operation on a channel that either side revoked.
	ErrRevoked = engine.ErrRevoked
	// ErrTruncated reports a message that was longer than its receive.
	ErrTruncated = engine.ErrTruncated
	// ErrType reports a message whose type was not that of its receive.
	ErrType = engine.ErrType
	// ErrOutOfBounds reports an access that lies outside the remote memory, or an atomic one that is not aligned.
	ErrOutOfBounds = rma.ErrOutOfBounds
	// ErrStaleKey reports remote memory that its owner has closed.
	ErrStaleKey = rma.ErrStaleKey
)

// A Direction says whether an operation sends or receives.
type Direction uint8

// The directions.
const (
	Sending Direction = iota
	Receiving
)

// An OpError is how a send, receive or probe fails.
type OpError struct {
	Direction Direction
	// Endpoint is the peer that the operation named, if any.
	Endpoint *Endpoint
	// Asked and Capacity are the operation's own envelope and buffer length.
	Asked    Envelope
	Capacity int
	// Got and Size describe the message that a receive matched, if it did.
	Got  Envelope
	Size int
	Err  error
}

func (e *OpError) Error() string {
	return (&engine.OpError{Direction: engine.Direction(e.Direction), Asked: engine.Envelope(e.Asked), Err: e.Err}).Error()
}

func (e *OpError) Unwrap() error { return e.Err }

// public turns the engine's OpError into this package's, and leaves any other error as it is.
func public(err error) error {
	if e, ok := err.(*engine.OpError); ok { //nolint:errorlint // the engine never wraps one
		return &OpError{Direction(e.Direction), endpointOf(e.Endpoint), Envelope(e.Asked), e.Capacity, Envelope(e.Got), e.Size, e.Err}
	}
	return err
}
