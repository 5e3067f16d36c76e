package rma

import "encoding/binary"

// An accessRequest asks a memory's owner to act. It is an active message, and the
// answer is a tagged one whose type is an accessOutcome. Numbers are little-endian.
//
//	| memory 8 | offset 8 | operand 8 | expected 8 | tag 4 | verb 1 | word 1 | lease 2 | data |
type accessRequest struct {
	memory uint64
	offset int
	// For get and loadEach, the operand is the length. For loadEach and swapEach, expected is the id of a reservation, or 0.
	atomicOp
	tag         int32
	leaseMillis uint16
	data        []byte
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
	loadEach
	// swapEach has the expected words as its data, and then the new ones. Its answer is empty if it swapped them all.
	swapEach
)

const accessHeader = 40

func (a accessRequest) appendTo(b []byte) []byte {
	le := binary.LittleEndian
	for _, word := range [...]uint64{a.memory, uint64(a.offset), a.operand, a.expected} {
		b = le.AppendUint64(b, word)
	}
	b = append(le.AppendUint32(b, uint32(a.tag)), byte(a.verb), byte(a.word))
	return append(le.AppendUint16(b, a.leaseMillis), a.data...)
}

func decodeAccessRequest(b []byte) (a accessRequest, ok bool) {
	if len(b) < accessHeader {
		return a, false
	}
	le := binary.LittleEndian
	a = accessRequest{memory: le.Uint64(b), offset: int(le.Uint64(b[8:])), tag: int32(le.Uint32(b[32:])), leaseMillis: le.Uint16(b[38:]), data: b[accessHeader:]}
	a.atomicOp = atomicOp{verb: verb(b[36]), word: Word(b[37]), operand: le.Uint64(b[16:]), expected: le.Uint64(b[24:])}
	return a, a.verb <= swapEach && a.word <= Float64 && a.tag >= 0
}

// size returns how many bytes of the memory the request touches.
func (a accessRequest) size() uint64 {
	switch a.verb {
	case put, addAll:
		return uint64(len(a.data))
	case get, loadEach:
		return a.operand
	case swapEach:
		return uint64(len(a.data) / 2)
	case confirm:
		return 0
	default:
		return uint64(a.word.Size())
	}
}

// isWhole reports whether the request's data, and what it loads or swaps, are whole words.
func (a accessRequest) isWhole() bool {
	return a.word.aligns(len(a.data)) && (a.verb < loadEach || a.word.aligns(a.offset|int(a.size())) && len(a.data)%2 == 0)
}

type accessOutcome uint64

const (
	accessDone accessOutcome = iota + 1
	accessStale
	accessOutOfBounds
)
