package tcp

import (
	"encoding/binary"
	"math"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A frame comes before each payload. Integers are little-endian.
//
//	| marker 1 | id 1 | size 6 | header 32 | payload ...
type frame struct {
	id     uct.MessageID
	size   int
	header uct.Header
}

const (
	frameSize   = 40
	frameMarker = 0xA7 // catches a stream that has lost its place
)

func encodeFrame(b *[frameSize]byte, id uct.MessageID, header uct.Header, size int) {
	binary.LittleEndian.PutUint64(b[0:], frameMarker|uint64(id)<<8|uint64(size)<<16)
	binary.LittleEndian.PutUint64(b[8:], header.A)
	binary.LittleEndian.PutUint64(b[16:], header.B)
	binary.LittleEndian.PutUint64(b[24:], header.C)
	binary.LittleEndian.PutUint64(b[32:], header.D)
}

// decode says whether b is a frame.
func (f *frame) decode(b *[frameSize]byte) bool {
	word := binary.LittleEndian.Uint64(b[0:])
	f.id, f.size = uct.MessageID(word>>8), int(word>>16)
	f.header.A = binary.LittleEndian.Uint64(b[8:])
	f.header.B = binary.LittleEndian.Uint64(b[16:])
	f.header.C = binary.LittleEndian.Uint64(b[24:])
	f.header.D = binary.LittleEndian.Uint64(b[32:])
	return byte(word) == frameMarker && word>>16 <= math.MaxInt
}
