package wire

import (
	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A ClearToWrite is a [ClearToSend] that lets the sender copy the bytes into the receiver's buffer.
type ClearToWrite struct {
	ClearToSend
	Target arena.Location
	// Reading says that the receiver copies too, and so will finish whatever the sender leaves.
	Reading bool
}

// Encode returns the packet.
func (m ClearToWrite) Encode() Packet {
	return Packet{ID: ClearToWriteID, Header: uct.Header{A: m.Serial, B: uint64(m.Bytes)<<1 | flag(m.Reading), C: m.Target[0], D: m.Target[1]}}
}

// DecodeClearToWrite undoes [ClearToWrite.Encode].
func DecodeClearToWrite(h uct.Header) ClearToWrite {
	return ClearToWrite{ClearToSend{h.A, size(h.B >> 1)}, arena.Location{h.C, h.D}, h.B&1 != 0}
}

// A Written says that the sender has ended its last write.
type Written struct{ Serial uint64 }

// Encode returns the packet.
func (m Written) Encode() Packet { return Packet{ID: WrittenID, Header: uct.Header{A: m.Serial}} }

// DecodeWritten undoes [Written.Encode].
func DecodeWritten(h uct.Header) Written { return Written{h.A} }

// An ArenaKey lets the peer map one of the sender's arenas.
type ArenaKey struct {
	Arena int
	Key   []byte
}

// Encode returns the packet.
func (m ArenaKey) Encode() Packet { return Packet{ArenaKeyID, uct.Header{A: uint64(m.Arena)}, m.Key} }

// DecodeArenaKey undoes [ArenaKey.Encode].
func DecodeArenaKey(p Packet) ArenaKey { return ArenaKey{int(p.Header.A % arena.MaxArenas), p.Payload} }
