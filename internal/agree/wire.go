package agree

import (
	"encoding/binary"
	"slices"
)

// A Kind says what a message is for.
type Kind uint8

// The kinds. The package comment has their order.
const (
	// ViewUpdate carries only the sender's view.
	ViewUpdate Kind = iota
	Vote
	Proposal
	Ack
	Done
)

// A Message goes from one rank's machine to another's.
type Message struct {
	Kind Kind
	// View is the ranks that the sender knows to be dead, in order.
	View []int
	// Flags are those of a vote or a proposal, and Dead those of a proposal.
	Flags uint8
	Dead  []int
}

// A Packet is a message and the agreement that it belongs to. Numbers are little-endian, and a rank takes 4 bytes.
//
//	| context 8 | number 8 | from 4 | to 4 | kind 1 | flags 1 | length of view 4 | view ... | dead ...
type Packet struct {
	// Context names a group of ranks, and Number counts its agreements from 1.
	Context, Number uint64
	// From and To are ranks of that group. So one that has forgotten the group can still answer.
	From, To int
	Message
}

const packetHeader = 30

// Encode returns the packet's bytes.
func (p Packet) Encode() []byte {
	le := binary.LittleEndian
	b := make([]byte, packetHeader, packetHeader+4*(len(p.View)+len(p.Dead)))
	le.PutUint64(b, p.Context)
	le.PutUint64(b[8:], p.Number)
	le.PutUint32(b[16:], uint32(p.From))
	le.PutUint32(b[20:], uint32(p.To))
	b[24], b[25] = byte(p.Kind), p.Flags
	le.PutUint32(b[26:], uint32(len(p.View)))
	for _, rank := range slices.Concat(p.View, p.Dead) {
		b = le.AppendUint32(b, uint32(rank))
	}
	return b
}

// Decode reports false if b is no packet. The result shares no memory with b.
func Decode(b []byte) (p Packet, ok bool) {
	le := binary.LittleEndian
	if len(b) < packetHeader || (len(b)-packetHeader)%4 != 0 || Kind(b[24]) > Done {
		return p, false
	}
	var ranks []int
	for word := range slices.Chunk(b[packetHeader:], 4) {
		ranks = append(ranks, int(le.Uint32(word)))
	}
	inView := le.Uint32(b[26:])
	if uint64(inView) > uint64(len(ranks)) {
		return p, false
	}
	p = Packet{
		Context: le.Uint64(b), Number: le.Uint64(b[8:]), From: int(le.Uint32(b[16:])), To: int(le.Uint32(b[20:])),
		Message: Message{Kind: Kind(b[24]), Flags: b[25], View: ranks[:inView:inView], Dead: ranks[inView:]},
	}
	return p, ascends(p.View) && ascends(p.Dead)
}

func ascends(ranks []int) bool {
	for i := 1; i < len(ranks); i++ {
		if ranks[i-1] >= ranks[i] {
			return false
		}
	}
	return true
}
