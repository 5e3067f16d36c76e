package ucp

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/engine"
)

// Wildcards, for the envelope of a receive or a probe.
const (
	AnySource = -1
	AnyTag    = -1
	// AnyType receives a message of any type, and counts it in bytes.
	AnyType = 0
)

// An Envelope describes a message, or the messages that a receive will take.
type Envelope struct {
	// Source and Tag are matched. The sender chooses both, and neither is negative:
	// a send does not check that, and its receiver resets the connection.
	// Through a listener, the receiver replaces Source by [Endpoint.Source].
	Source, Tag int32
	// Type is opaque. It is not matched, but a receive fails on a message of another type.
	Type uint64
	// Count is the length in the type's own units. In a receive it is the most that will fit.
	Count int
}

// A Status describes the message that a receive or a probe found.
type Status struct {
	Source, Tag int32
	// Count is in the sender's units, but in bytes for a receive of AnyType. Of a
	// truncated message, it counts what fitted.
	Count int
}

func result(s engine.Status, err error) (Status, error) { return Status(s), public(err) }

// Send sends a message and returns once the payload may be reused. A short one
// needs no receive while the peer's budget allows.
//
// If ctx ends first, the message arrives whole and in order, or never.
func (ch *Channel) Send(ctx context.Context, to *Endpoint, envelope Envelope, payload []byte) error {
	return public(ch.inner().Send(ctx, to.unwrap(), engine.Envelope(envelope), payload))
}

// Ssend is Send that returns only once a receive has matched the message.
func (ch *Channel) Ssend(ctx context.Context, to *Endpoint, envelope Envelope, payload []byte) error {
	return public(ch.inner().Ssend(ctx, to.unwrap(), engine.Envelope(envelope), payload))
}

// Isend is Send that does not block. On a transport that batches, the second and
// later of a burst leave together, at the next wait or test or within a millisecond or two.
func (ch *Channel) Isend(to *Endpoint, envelope Envelope, payload []byte) *Request {
	return (*Request)(ch.inner().Isend(to.unwrap(), engine.Envelope(envelope), payload))
}

// Recv receives into buffer the oldest message that matches want. If from is not
// nil, the receive fails once nothing more can come from that endpoint.
//
// If ctx ends before a match, nothing is consumed. After a match it runs to its end.
func (ch *Channel) Recv(ctx context.Context, from *Endpoint, want Envelope, buffer []byte) (Status, error) {
	return result(ch.inner().Recv(ctx, from.unwrap(), engine.Envelope(want), buffer))
}

// Irecv is Recv that does not block.
func (ch *Channel) Irecv(from *Endpoint, want Envelope, buffer []byte) *Request {
	return (*Request)(ch.inner().Irecv(from.unwrap(), engine.Envelope(want), buffer))
}

// RecvAlloc is Recv into the buffer that allocate returns for the matched message.
// It is given the message's envelope and its size in bytes, and is not called for
// a message of the wrong type. The count in want is ignored.
func (ch *Channel) RecvAlloc(ctx context.Context, from *Endpoint, want Envelope, allocate func(got Envelope, size int) []byte) (Status, error) {
	return result(ch.inner().RecvAlloc(ctx, from.unwrap(), engine.Envelope(want), func(got engine.Envelope, size int) []byte {
		return allocate(Envelope(got), size)
	}))
}

// Sendrecv is a Send and a Recv at once. If the send fails at once, nothing is received.
func (ch *Channel) Sendrecv(ctx context.Context, to *Endpoint, envelope Envelope, payload []byte,
	from *Endpoint, want Envelope, buffer []byte,
) (status Status, sendErr, recvErr error) {
	got, sendErr, recvErr := ch.inner().Sendrecv(ctx, to.unwrap(), engine.Envelope(envelope), payload, from.unwrap(), engine.Envelope(want), buffer)
	return Status(got), public(sendErr), public(recvErr)
}

// Probe waits for a message that matches want, and leaves it in place. The count is the sender's.
func (ch *Channel) Probe(ctx context.Context, from *Endpoint, want Envelope) (Status, error) {
	return result(ch.inner().Probe(ctx, from.unwrap(), engine.Envelope(want)))
}

// Iprobe is Probe that does not block.
func (ch *Channel) Iprobe(from *Endpoint, want Envelope) (status Status, found bool, err error) {
	got, found, err := ch.inner().Iprobe(from.unwrap(), engine.Envelope(want))
	return Status(got), found, public(err)
}
