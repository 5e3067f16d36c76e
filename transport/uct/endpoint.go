package uct

import "errors"

// A MessageID tells the receiver what kind of message this is. Transports do not read it.
type MessageID uint8

// A Header travels with every message. Transports do not read it. It is a struct
// and not an array so that calls pass it in registers.
type Header struct{ A, B, C, D uint64 }

// What a send may give.
var (
	// ErrBusy is back-pressure: the endpoint is still connecting, or has no room.
	// Try again after Progress, even one that returns 0, and after an Arm that
	// returns false. It is never wrapped, so == will do.
	ErrBusy = errors.New("uct: endpoint is busy")
	// ErrClosed reports an endpoint that this side closed, or whose peer closed it or died.
	ErrClosed = errors.New("uct: endpoint is closed")
)

// An Endpoint sends active messages to one peer, which gets them in order.
//
// An endpoint keeps no reference to a payload after a call returns. When a
// connection breaks, sends give ErrBusy until Progress has told the receiver.
type Endpoint interface {
	// Send copies a whole message of up to MaxCopy bytes, or takes none of it and
	// returns ErrBusy. Up to MaxShort bytes it is a short message.
	Send(id MessageID, header Header, payload []byte) error
	// Stream is the zero-copy send: it moves a non-empty payload of any length
	// straight from the caller's memory, as far as there is room. The first call
	// passes sent == 0. It returns the new total, with ErrBusy if that is not yet
	// all. Once the total is above 0, no other message may be sent until calls
	// with the same message and the last total have finished it. The total may lag
	// behind what has left, so the peer may have the whole message, and answer it, first.
	Stream(id MessageID, header Header, payload []byte, sent int) (int, error)
	// Flush pushes out what Send held back. It returns nil once all that was
	// taken will arrive without this side's help, and ErrBusy until then.
	Flush() error
	// Close ends the endpoint. Its receiver hears no more. The peer gets what was
	// flushed, provided that it has stopped sending, and then Failed with ErrClosed.
	Close()
}

// A PairedEndpoint is made by a [Pairer]. It connects once both sides have called Pair.
type PairedEndpoint interface {
	Endpoint
	// Address is what the other side passes to Pair.
	Address() []byte
	Pair(address []byte) error
}

// A Receiver takes one endpoint's events. The transport decides whether a message
// comes whole, by Deliver, or in pieces, by Announce, Buffer and Complete. One
// above MaxCopy comes in pieces, an empty one comes whole, and any other may come
// either way, however it was sent.
type Receiver interface {
	// Connected comes first, once, on every endpoint that gets connected.
	Connected()
	// Deliver hands over a whole message. The payload is valid until it returns.
	Deliver(id MessageID, header Header, payload []byte)
	// Announce begins a message of size bytes. The size is the peer's claim.
	Announce(id MessageID, header Header, size int)
	// Buffer says where the announced payload goes from offset on; all before
	// offset is in place. It is asked again for every piece, so the receiver may
	// change its mind. The transport fills as much as it likes of the result,
	// never past the message's end. An empty result drops the piece.
	Buffer(offset int) []byte
	// Complete ends the announced message.
	Complete()
	// Failed comes last, once, after all that had arrived. The endpoint is closed by then.
	Failed(err error)
}
