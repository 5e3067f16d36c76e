package wire

import (
	"encoding/binary"

	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A ReadyToSend stands in for a payload that stays with its sender until the receiver asks for it.
// The rest of the rendezvous names the message by Serial.
type ReadyToSend struct {
	Message
	Serial uint64
	Size   int
	ID     uct.MessageID // tagged or active, perhaps unmetered
	Awaits Condition
	// Source, unless it is zero, is where the receiver may read the payload.
	Source arena.Location
}

// A Condition says when a receiver answers a [ReadyToSend].
type Condition uint8

const (
	// Match is for a tagged message that is long or synchronous. It waits for its receive.
	Match Condition = iota
	// Budget is for a message without credit, or a long active one. The receiver fetches it once it can hold it.
	Budget
	// BudgetForHandler is the same from a handler, whose own queue stands still meanwhile.
	BudgetForHandler
	// Conditions is their number.
	Conditions
)

// A Scratch holds the payload of a [ReadyToSend] while it is sent.
type Scratch [sourceAt + 16]byte

// sourceAt is where the payload ends if there is no source.
const sourceAt = 18

// Encode returns the packet.
func (m ReadyToSend) Encode(to *Scratch) Packet {
	binary.LittleEndian.PutUint64(to[0:], m.Serial)
	binary.LittleEndian.PutUint64(to[8:], uint64(m.Size))
	to[16], to[17] = byte(m.ID), byte(m.Awaits)
	if m.Source.IsZero() {
		return Packet{ReadyToSendID, m.Message.Encode(), to[:sourceAt]}
	}
	binary.LittleEndian.PutUint64(to[sourceAt:], m.Source[0])
	binary.LittleEndian.PutUint64(to[sourceAt+8:], m.Source[1])
	return Packet{ReadyToSendID, m.Message.Encode(), to[:]}
}

// DecodeReadyToSend undoes [ReadyToSend.Encode].
func DecodeReadyToSend(p Packet) (ReadyToSend, error) {
	b := p.Payload
	var source arena.Location
	if len(b) == len(Scratch{}) {
		source = arena.Location{binary.LittleEndian.Uint64(b[sourceAt:]), binary.LittleEndian.Uint64(b[sourceAt+8:])}
	}
	if len(b) != sourceAt && source.IsZero() {
		return ReadyToSend{}, Violation("a ready-to-send of %d bytes", len(b))
	}
	bytes, most := binary.LittleEndian.Uint64(b[8:]), uint64(MaxMessage)
	m := ReadyToSend{DecodeMessage(p.Header), binary.LittleEndian.Uint64(b), int(bytes), uct.MessageID(b[16]), Condition(b[17]), source}
	if Kind(m.ID) == ActiveID {
		most = MaxActive
	} else if m.Awaits != Match {
		most = MaxEager
	}
	if bytes > most || m.Serial == 0 || !m.Key.Valid() || Kind(m.ID) > ActiveID || m.Awaits >= Conditions {
		return ReadyToSend{}, Violation("the ready-to-send %+v", m)
	}
	return m, nil
}

// A ReadyWithPayload is the [ReadyToSend] of a short tagged message that waits for its receive. It brings the payload,
// which the receiver may take, and then ask for none of it. It may also ignore that, and ask as usual.
//
//	| serial 8 | payload |
type ReadyWithPayload struct {
	Message
	Serial  uint64
	Payload []byte
}

// ReadyOverhead is how much longer the packet of a [ReadyWithPayload] is than its payload.
const ReadyOverhead = 8

// Encode returns the packet, whose payload it appends to scratch.
func (m ReadyWithPayload) Encode(scratch []byte) Packet {
	return Packet{ReadyWithPayloadID, m.Message.Encode(), append(binary.LittleEndian.AppendUint64(scratch, m.Serial), m.Payload...)}
}

// DecodeReadyWithPayload returns the [ReadyToSend] that the packet stands for, and the payload.
func DecodeReadyWithPayload(p Packet) (ReadyToSend, []byte, error) {
	if len(p.Payload) < ReadyOverhead {
		return ReadyToSend{}, nil, Violation("a ready-to-send of %d bytes", len(p.Payload))
	}
	payload := p.Payload[ReadyOverhead:]
	m := ReadyToSend{Message: DecodeMessage(p.Header), Serial: binary.LittleEndian.Uint64(p.Payload), Size: len(payload), ID: TaggedID, Awaits: Match}
	if m.Serial == 0 || !m.Key.Valid() {
		return ReadyToSend{}, nil, Violation("the ready-to-send %+v", m)
	}
	return m, payload, nil
}

// A ClearToSend asks for the first Bytes of a payload.
type ClearToSend struct {
	Serial uint64
	Bytes  int
}

// Encode returns the packet.
func (m ClearToSend) Encode() Packet {
	return Packet{ID: ClearToSendID, Header: uct.Header{A: m.Serial, B: uint64(m.Bytes)}}
}

// DecodeClearToSend undoes [ClearToSend.Encode].
func DecodeClearToSend(h uct.Header) ClearToSend { return ClearToSend{h.A, size(h.B)} }

// A Segment is the header of a part of a payload.
type Segment struct {
	Serial uint64
	Offset int
}

// Encode returns the packet.
func (m Segment) Encode(part []byte) Packet {
	return Packet{SegmentID, uct.Header{A: m.Serial, B: uint64(m.Offset)}, part}
}

// DecodeSegment undoes [Segment.Encode].
func DecodeSegment(h uct.Header) Segment { return Segment{h.A, size(h.B)} }

// A Cancel ends a rendezvous early: as a Refuse from the receiver, or as a Withdraw from the sender.
type Cancel struct {
	Serial uint64
	// Revoked says that the channel is revoked, so that no payload is owed.
	Revoked bool
}

// Encode takes RefuseID or WithdrawID.
func (m Cancel) Encode(id uct.MessageID) Packet {
	return Packet{ID: id, Header: uct.Header{A: m.Serial, B: flag(m.Revoked)}}
}

// DecodeCancel undoes [Cancel.Encode].
func DecodeCancel(h uct.Header) Cancel { return Cancel{h.A, h.B != 0} }

// A ReadKey lets the receiver's device read a payload.
type ReadKey struct {
	Serial uint64
	Key    []byte
}

// Encode returns the packet.
func (m ReadKey) Encode() Packet { return Packet{ReadKeyID, uct.Header{A: m.Serial}, m.Key} }

// DecodeReadKey undoes [ReadKey.Encode].
func DecodeReadKey(p Packet) ReadKey { return ReadKey{p.Header.A, p.Payload} }

// A ReadDone answers a [ReadKey].
type ReadDone struct {
	Serial uint64
	// Finished says that the receiver wants no more. Otherwise the payload must come in segments.
	Finished bool
}

// Encode returns the packet.
func (m ReadDone) Encode() Packet {
	return Packet{ID: ReadDoneID, Header: uct.Header{A: m.Serial, B: flag(m.Finished)}}
}

// DecodeReadDone undoes [ReadDone.Encode].
func DecodeReadDone(h uct.Header) ReadDone { return ReadDone{h.A, h.B != 0} }
