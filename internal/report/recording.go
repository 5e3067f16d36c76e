package report

import "time"

// A Recording is what one rank did, from the end of Init on.
type Recording struct {
	Rank, Host int
	// Start is by the host's own clock. Other times count from it.
	Start time.Time
	// Waiting is how much of Elapsed some goroutine spent in a call while no other computed, and Overlapped while one did.
	Elapsed, Waiting, Overlapped time.Duration
	Sites                        []SiteCost
	// Sizes counts point-to-point and active messages by the bit length of their size.
	Sizes [SizeClasses]int64
	// Traffic holds the bytes that this rank counted. No other rank counts the same ones.
	Traffic map[Pair]int64

	// These are for a trace alone.
	Calls           []Call
	Sends, Receives []MessageEnd
	// Dropped counts the calls that came after the trace was full.
	Dropped int64
}

// SizeClasses covers every size up to 2^63.
const SizeClasses = 64

// A Pair is a direction between two ranks.
type Pair struct{ From, To int }

// A SiteCost sums the calls made at one site.
type SiteCost struct {
	Site
	Calls, Bytes int64
	Time         time.Duration
}

// A Call is one call in a trace, or the life of a request: from the start of its call, until a call saw it done, or else until it was.
type Call struct {
	Start, End time.Duration
	Bytes      int64
	// Site indexes Sites.
	Site      int32
	Peer, Tag int32
	IsRequest bool
	// Done is when a request finished, or 0 if it never did.
	Done time.Duration
}

// A MessageEnd is one end of a message. Messages with the same communicator, ranks and
// tag keep their order, so the n-th send belongs to the n-th receive.
type MessageEnd struct {
	Comm uint64
	// Posted is when the send or receive began, which sets that order.
	Posted time.Duration
	// Arrived is when a receive finished, or 0 if that was as its call did.
	Arrived time.Duration
	// Call indexes Calls: the call that sent the message or saw it arrive, or else its request.
	Call      int32
	Peer, Tag int32
	// Doubtful marks a send that ended in an error. Its message may still have arrived.
	Doubtful bool
}
