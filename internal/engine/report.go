package engine

import "time"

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
	Requests   []PendingRequest
	// Running counts the handlers that are under way.
	Running int
}

// A PendingRequest is a send or a receive that was pending when it was listed.
type PendingRequest struct {
	Pending
	// Test says how it stands now.
	Test func() (done bool, err error)
}

// An Outage is what a supervised worker knows of a peer that it waits for in vain. The
// worker asks, by each one, to be told whether that peer's process is running.
type Outage struct {
	// Peer is the id of the other worker.
	Peer uint64
	// Cause is nil while nothing says that the link is at fault.
	Cause error
	// Final says that the link is broken, or has failed for the whole timeout, although the peer runs.
	Final bool
}
