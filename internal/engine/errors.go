package engine

import (
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// The causes of failure. Package ucp describes those that it has too.
var (
	ErrClosed      = errors.New("closed")
	ErrPeerClosed  = errors.New("the peer closed the endpoint")
	ErrReset       = uct.ErrReset
	ErrUnreachable = uct.ErrUnreachable
	ErrRefused     = errors.New("the peer will receive no more")
	ErrRevoked     = errors.New("the channel was revoked")
	ErrTruncated   = errors.New("the message is longer than the buffer")
	ErrType        = errors.New("the message has another type")
	ErrShort       = errors.New("the message is shorter than the block")
	// ErrDrained reports a receive from a peer that has begun to drain, and has sent its last.
	ErrDrained = errors.New("the peer will send no more")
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
	// Call is set for the request of any call but Isend and Irecv.
	Call      string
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
	if e.Direction == Sending {
		return fmt.Sprintf("ucp: send with tag %d: %v", e.Asked.Tag, e.Err)
	}
	return fmt.Sprintf("ucp: receive from source %d with tag %d: %v", e.Asked.Source, e.Asked.Tag, e.Err)
}

func (e *OpError) Unwrap() error { return e.Err }
