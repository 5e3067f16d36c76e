package rma

import "encoding/binary"

// An accessRequest asks a memory's owner to act. It is an active message, and the
// answer is a tagged one whose type is an accessOutcome. Numbers are little-endian.
//
//	| memory 8 | offset 8 | operand 8 | expected 8 | tag 4 | verb 1 | word 1 | 0 0 | data |
type accessRequest struct {
	memory uint64
	offset int
	// For a get, the operand is the length.
	atomicOp
	tag  int32
	data []byte
}

type verb uint8

const (
	// These two have no answer. The next to have one tells of their failure.
	put verb = iota
	addAll

	get
	fetchAdd
	swap
	compareAndSwap
	confirm
)

const accessHeader = 40

func (a accessRequest) appendTo(b []byte) []byte {
	le := binary.LittleEndian
	for _, word := range [...]uint64{a.memory, uint64(a.offset), a.operand, a.expected} {
		b = le.AppendUint64(b, word)
	}
	b = append(le.AppendUint32(b, uint32(a.tag)), byte(a.verb), byte(a.word), 0, 0)
	return append(b, a.data...)
}

func decodeAccessRequest(b []byte) (a accessRequest, ok bool) {
	if len(b) < accessHeader {
		return a, false
	}
	le := binary.LittleEndian
	a = accessRequest{memory: le.Uint64(b), offset: int(le.Uint64(b[8:])), tag: int32(le.Uint32(b[32:])), data: b[accessHeader:]}
	a.atomicOp = atomicOp{verb: verb(b[36]), word: Word(b[37]), operand: le.Uint64(b[16:]), expected: le.Uint64(b[24:])}
	return a, a.verb <= confirm && a.word <= Float64 && a.tag >= 0
}

// size returns how many bytes of the memory the request touches.
func (a accessRequest) size() uint64 {
	switch a.verb {
	case put, addAll:
		return uint64(len(a.data))
	case get:
		return a.operand
	case confirm:
		return 0
	default:
		return uint64(a.word.Size())
	}
}

type accessOutcome uint64

const (
	accessDone accessOutcome = iota + 1
	accessStale
	accessOutOfBounds
)
