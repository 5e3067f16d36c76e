package wire

import (
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Credit returns what the sender has spent: on eager messages, or as a StreamRead on the stream.
type Credit struct {
	Bytes int
	// ForHandlers says that only handlers may spend it.
	ForHandlers bool
}

// Encode takes CreditID or StreamReadID.
func (m Credit) Encode(id uct.MessageID) Packet {
	return Packet{ID: id, Header: uct.Header{A: uint64(m.Bytes), B: flag(m.ForHandlers)}}
}

// DecodeCredit undoes [Credit.Encode].
func DecodeCredit(h uct.Header) Credit { return Credit{size(h.A), h.B != 0} }

// A Flush asks for a Flushed with the same token, once all that came before it has arrived.
type Flush struct {
	Token uint64
	// Handled also waits for the handlers of the active messages on the channel with this Context.
	Handled bool
	Context uint64
}

// Encode takes FlushID or FlushedID.
func (m Flush) Encode(id uct.MessageID) Packet {
	return Packet{ID: id, Header: uct.Header{A: m.Token, B: flag(m.Handled), C: m.Context}}
}

// DecodeFlush undoes [Flush.Encode].
func DecodeFlush(h uct.Header) Flush { return Flush{h.A, h.B != 0, h.C} }

// A Draining says that from now on only the sender's handlers may send, if it has any.
type Draining struct{ HasHandlers bool }

// Encode returns the packet.
func (m Draining) Encode() Packet {
	return Packet{ID: DrainingID, Header: uct.Header{A: flag(m.HasHandlers)}}
}

// DecodeDraining undoes [Draining.Encode].
func DecodeDraining(h uct.Header) Draining { return Draining{h.A != 0} }

// A Pairing is a step in connecting a transport endpoint to endpoint.
type Pairing struct {
	Step      PairingStep
	Transport string
	// Body is the endpoint's address, or the reason for a decline.
	Body []byte
}

// A PairingStep says which. Package wireup draws the exchange.
type PairingStep uint8

// The steps.
const (
	Request PairingStep = iota + 1
	Reply
	Acknowledge
	Decline // the sender has given this transport up
)

// Encode returns the packet.
func (m Pairing) Encode() Packet {
	return Packet{PairingID, uct.Header{A: uint64(m.Step)}, slices.Concat([]byte{byte(len(m.Transport))}, []byte(m.Transport), m.Body)}
}

// DecodePairing undoes [Pairing.Encode].
func DecodePairing(p Packet) (Pairing, error) {
	step, b := p.Header.A, p.Payload
	if step < uint64(Request) || step > uint64(Decline) || len(b) == 0 || len(b) <= int(b[0]) {
		return Pairing{}, Violation("wire-up step %d with %d bytes", step, len(b))
	}
	nameEnd := 1 + int(b[0])
	return Pairing{PairingStep(step), string(b[1:nameEnd]), b[nameEnd:]}, nil
}
