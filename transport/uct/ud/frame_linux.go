//go:build !portable

package ud

import (
	"encoding/binary"
	"math"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A frame comes before each payload in an endpoint's stream. Integers are little-endian.
//
//	| id 1 | size of payload 7 | header 32 |
type frame struct {
	id     uct.MessageID
	size   int
	header uct.Header
}

const frameSize = 40

func (f frame) encode(b *[frameSize]byte) {
	for i, word := range [...]uint64{uint64(f.id) | uint64(f.size)<<8, f.header.A, f.header.B, f.header.C, f.header.D} {
		binary.LittleEndian.PutUint64(b[8*i:], word)
	}
}

func decodeFrame(b *[frameSize]byte) frame {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(b[8*i:]) }
	return frame{uct.MessageID(b[0]), int(min(word(0)>>8, math.MaxInt)), uct.Header{A: word(1), B: word(2), C: word(3), D: word(4)}}
}

// A parser turns a stream, in pieces of any length, into a receiver's callbacks.
type parser struct {
	frame        [frameSize]byte
	framed       int // how much of it has come
	offset, size int // of the announced payload; equal between messages
}

// step makes at most one callback, which may close the endpoint, and returns the
// bytes that it has not used. It reports false once it needs more.
func (p *parser) step(b []byte, to uct.Receiver) (rest []byte, more bool) {
	switch {
	case p.size > 0 && p.offset == p.size:
		p.offset, p.size = 0, 0
		to.Complete()
		return b, true
	case len(b) == 0:
		return nil, false
	case p.size > 0:
		n := min(len(b), p.size-p.offset)
		if room := to.Buffer(p.offset); len(room) > 0 {
			n = copy(room, b[:n])
		}
		p.offset += n
		return b[n:], true
	}
	n := copy(p.frame[p.framed:], b)
	if p.framed += n; p.framed < frameSize {
		return nil, false
	}
	f := decodeFrame(&p.frame)
	p.framed, b = 0, b[n:]
	if f.size <= min(len(b), maxCopy) {
		to.Deliver(f.id, f.header, b[:f.size:f.size])
		return b[f.size:], true
	}
	p.size = f.size
	to.Announce(f.id, f.header, f.size)
	return b, true
}
