// Package backstage keeps what mpi and coll need of package ucp, beyond what its users do,
// out of ucp's promises: the pass to those calls, and the plain data that they return.
// It does the same for the one setting that tests need of package tcp.
package backstage

import (
	"errors"
	"time"
)

// A Pass is the argument of ucp.Backstage. No other module can name it.
type Pass struct{ _ struct{} }

// ErrDrained reports a receive from a peer that has begun to drain, and has sent its last.
var ErrDrained = errors.New("the peer will send no more")

// A Pending is an operation, or a message that no receive has taken.
type Pending struct {
	// Context is the channel's, or 0 for a wait on no one operation, such as a flush.
	Context uint64
	// Peer is the id of the other worker, or 0 if the operation names none.
	Peer uint64
	// Incoming says that it is a receive, a probe or a message.
	Incoming bool
	// IsRequest says that it was started without blocking.
	IsRequest bool

	// HasEnvelope says that the rest is set, as it is for all that is tagged.
	HasEnvelope bool
	Source, Tag int
	Type        uint64
	Count       int
}

// A Blocked is a goroutine that sleeps in a call, has asked for a request's Done channel, or has tried a call in vain.
type Blocked struct {
	Pending
	// Stack is as from [runtime.Callers].
	Stack  []uintptr
	Waited time.Duration
}

// Tries are the calls that came to nothing: those that only polled, and those that waited until their context ended.
type Tries struct {
	Polls, Waits int
	// First are the first few.
	First []Blocked
}

// An Inspection is what a worker waits for and what it holds, for telling a user why nothing moves.
type Inspection struct {
	Blocked []Blocked
	// Unmatched are the oldest few messages of each metered channel.
	Unmatched []Pending
}

// Leftovers is what a worker has not seen through on its metered channels.
type Leftovers struct {
	// Unreceived counts the messages that it holds, or dropped as it drained. Example is a tagged one, if there is any.
	Unreceived int
	Example    Pending
	Requests   []Request
	// Running counts the handlers that are under way.
	Running int
}

// A Request is a send or a receive that was pending when it was listed.
type Request struct {
	Pending
	// Test says how it stands now.
	Test func() (done bool, err error)
}
