//go:build rdma && linux

package rdma

import (
	"encoding/binary"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A frame starts every send. Numbers are little-endian.
//
//	| kind 1 | id 1 | size 6 | header 32 | payload |
type frame struct {
	kind frameKind
	id   uct.MessageID
	// size is that of the whole message, in a first piece.
	size   int
	header uct.Header
}

type frameKind uint8

const (
	wholeMessage frameKind = iota
	firstPiece
	nextPiece
	hello // the header proves the key
	goodbye
	accessWanted  // the header has the sender's new queue pair for its accesses
	accessGranted // the header has the queue pair that answers it
)

const (
	headerAt  = 8
	frameSize = 40
)

func (f frame) encode(to []byte) {
	le := binary.LittleEndian
	_ = to[frameSize-1]
	le.PutUint64(to, uint64(f.kind)|uint64(f.id)<<8|uint64(f.size)<<16)
	le.PutUint64(to[headerAt:], f.header.A)
	le.PutUint64(to[16:], f.header.B)
	le.PutUint64(to[24:], f.header.C)
	le.PutUint64(to[32:], f.header.D)
}

func decodeFrame(b []byte) (f frame, payload []byte, ok bool) {
	if len(b) < frameSize {
		return f, nil, false
	}
	le := binary.LittleEndian
	return frame{frameKind(b[0]), uct.MessageID(b[1]), int(le.Uint64(b) >> 16), decodeHeader(b[headerAt:])}, b[frameSize:], true
}

func decodeHeader(b []byte) uct.Header {
	le := binary.LittleEndian
	return uct.Header{A: le.Uint64(b), B: le.Uint64(b[8:]), C: le.Uint64(b[16:]), D: le.Uint64(b[24:])}
}

func (p qpEnd) frame(kind frameKind) frame {
	return frame{kind: kind, header: uct.Header{A: uint64(p.number), B: uint64(p.sequence)}}
}

func (f frame) qpEnd() qpEnd { return qpEnd{uint32(f.header.A), uint32(f.header.B)} }
