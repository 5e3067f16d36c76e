package engine

import (
	"encoding/binary"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// The messages between two workers. The address carries their version.
//
//	id          header A    B            C        D       payload
//	tagged      context     source, tag  type     count   the user's
//	active      context     source       handler          the user's
//	offer       as tagged or active                       an offer
//	accept      serial      bytes wanted
//	data        serial      offset                        a segment of the user's
//	refuse      serial      revoked?                                 receiver to sender
//	withdraw    serial      revoked?                                 sender to receiver
//	credit      bytes       for handlers?
//	flush       token       handled?     context
//	flushed     token
//	hello                                                 the worker's address
//	wireUp      step                                      a wire-up message
//	draining    handlers?
//	goodbye
//	nudge
//	bytes                                                 a piece of the stream
//	bytesRead   how many
//	bytesEnd
//	lend        serial                                    the payload's remote key
//	return      serial      read?
const (
	msgTagged uct.MessageID = iota
	msgActive
	msgOffer
	msgAccept
	msgData
	msgRefuse
	msgWithdraw
	msgCredit
	msgFlush
	msgFlushed
	msgHello
	msgWireUp
	msgDraining
	msgGoodbye
	msgNudge
	msgBytes
	msgBytesRead
	msgBytesEnd
	msgLend
	msgReturn

	// unmetered is added to tagged and active when the message took no credit.
	unmetered uct.MessageID = 1 << 7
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

func (e Envelope) header(context uint64) uct.Header {
	return uct.Header{A: context, B: uint64(keyOf(e.Source, e.Tag)), C: e.Type, D: uint64(e.Count)}
}

func envelopeOf(h uct.Header) Envelope {
	return Envelope{Source: key(h.B).source(), Tag: key(h.B).tag(), Type: h.C, Count: int(h.D)}
}

// An offer stands in for a payload that stays with its sender until the receiver accepts it.
//
//	| serial 8 | size 8 | id 1 | reason 1 |
type offer struct {
	serial uint64
	size   int
	id     uct.MessageID // tagged or active, perhaps unmetered
	reason offerReason
}

type offerReason uint8

const (
	// needsReceive: the message is tagged, and long or synchronous. It waits to be matched.
	needsReceive offerReason = iota
	// needsRoom: the sender had no credit, or the message is active and long. The receiver fetches it once it has room.
	needsRoom
	// handlerNeedsRoom: likewise, and the sender is a handler, so that its own queue stands still meanwhile.
	handlerNeedsRoom
)

const (
	offerSize = 18
	// maxMessage is far beyond any memory, and keeps sums of sizes from overflowing.
	maxMessage = 1 << 48
)

func (o offer) encode(to *[offerSize]byte) []byte {
	binary.LittleEndian.PutUint64(to[0:], o.serial)
	binary.LittleEndian.PutUint64(to[8:], uint64(o.size))
	to[16], to[17] = byte(o.id), byte(o.reason)
	return to[:]
}

func decodeOffer(b []byte) (offer, error) {
	if len(b) != offerSize {
		return offer{}, violation("an offer of %d bytes", len(b))
	}
	size := binary.LittleEndian.Uint64(b[8:])
	o := offer{serial: binary.LittleEndian.Uint64(b), size: int(size), id: uct.MessageID(b[16]), reason: offerReason(b[17])}
	if size > o.maxSize() || o.id&^unmetered > msgActive || o.reason > handlerNeedsRoom {
		return offer{}, violation("the offer %x", b)
	}
	return o, nil
}

// maxSize limits above all what the receiver would allocate on the sender's word.
func (o offer) maxSize() uint64 {
	switch {
	case o.id&^unmetered == msgActive:
		return MaxActive
	case o.reason != needsReceive:
		return maxEager
	default:
		return maxMessage
	}
}

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
