package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// The causes of failure, for [errors.Is].
var (
	// ErrClosed reports a worker, endpoint or channel that this side closed.
	ErrClosed = errors.New("closed")
	// ErrPeerClosed reports an endpoint that the peer closed gracefully.
	ErrPeerClosed = errors.New("the peer closed the endpoint")
	// ErrReset reports a peer that died, forced its endpoint shut or broke the protocol.
	ErrReset = uct.ErrReset
	// ErrUnreachable reports a peer that no transport could connect to.
	ErrUnreachable = uct.ErrUnreachable
	// ErrRejected reports a dial that the listener turned away.
	ErrRejected = uct.ErrRejected
	// ErrTimedOut reports a dial or an accept that got no answer, or a peer's host that has stopped answering.
	ErrTimedOut = uct.ErrTimedOut
	// ErrRefused reports a send that waited for a receive which the peer will never post.
	ErrRefused = errors.New("the peer will receive no more")
	// ErrDrained reports a receive from a peer that has begun to drain, and has sent its last.
	ErrDrained = errors.New("the peer will send no more")
	// ErrRevoked reports an operation on a channel that either side revoked.
	ErrRevoked = errors.New("the channel was revoked")
	// ErrTruncated reports a message that was longer than its receive.
	ErrTruncated = errors.New("the message is longer than the buffer")
	// ErrType reports a message whose type was not that of its receive.
	ErrType = errors.New("the message has another type")
	// ErrOutOfBounds reports an access that lies outside the remote memory, or an atomic one that is not aligned.
	ErrOutOfBounds = errors.New("out of bounds")
	// ErrStaleKey reports remote memory that its owner has closed.
	ErrStaleKey = errors.New("the key is stale")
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
	if e.Direction == Sending {
		return fmt.Sprintf("ucp: send with tag %d: %v", e.Asked.Tag, e.Err)
	}
	return fmt.Sprintf("ucp: receive from source %d with tag %d: %v", e.Asked.Source, e.Asked.Tag, e.Err)
}

func (e *OpError) Unwrap() error { return e.Err }

// An exclusion is why one transport cannot serve a peer.
type exclusion struct {
	transport string
	reason    error
}

func unreachable(exclusions []exclusion) error {
	return fmt.Errorf("%w (%s)", ErrUnreachable, listReasons(exclusions))
}

func listReasons(exclusions []exclusion) string {
	reasons := make([]string, len(exclusions))
	for i, e := range exclusions {
		name := e.transport + ": "
		reasons[i] = name + strings.TrimPrefix(e.reason.Error(), name)
	}
	return strings.Join(reasons, "; ")
}

func violation(format string, values ...any) error {
	return fmt.Errorf("%w: the peer broke the protocol: %s", ErrReset, fmt.Sprintf(format, values...))
}
