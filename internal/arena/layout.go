package arena

import (
	"sync/atomic"
	"unsafe"
)

// An arena's memory is its gates, and then its allocations, each of which takes whole granules unless it is shorter than one:
//
//	| gate 0 | gate 1 | ... | granule | granule | ...
const (
	gates      = 4096
	gateStride = 128 // processors fetch lines in pairs
	headerSize = gates * gateStride
	// granule is a whole number of pages on every system.
	granule = 64 << 10
	// MaxArenas is more than a heap needs, since each is as large as all before it.
	MaxArenas = 64
)

func roundUp(size, unit int) int { return (size + unit - 1) &^ (unit - 1) }

func wholeGranules(size int) int { return roundUp(size, granule) }

// alignment is that of an allocation's two ends.
func alignment(size int) int {
	if size < MinShared {
		return gateStride
	}
	return granule
}

func footprint(size int) int { return roundUp(size, alignment(size)) }

func gateWord(memory []byte, index int) *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Pointer(&memory[index*gateStride]))
}

func addressOf(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// A Location tells a peer where a granted buffer lies. Zero is none. From the high bits down, its words are:
//
//	| arena 16 | offset 48 |    | generation 32 | gate 16 | allocation 16 |
type Location [2]uint64

const offsetBits = 48

func newLocation(arena, offset, gate int, generation uint32, allocation uint16) Location {
	return Location{uint64(arena)<<offsetBits | uint64(offset), uint64(generation)<<32 | uint64(gate)<<16 | uint64(allocation)}
}

// IsZero reports that l stands for no buffer.
func (l Location) IsZero() bool { return l[0] == 0 }

// Arena returns the index of the arena, which is below [MaxArenas].
func (l Location) Arena() int { return int(l[0]>>offsetBits) % MaxArenas }

func (l Location) offset() int        { return int(l[0] & (1<<offsetBits - 1)) }
func (l Location) generation() uint32 { return uint32(l[1] >> 32) }
func (l Location) gate() int          { return int(uint16(l[1]>>16)) % gates }
func (l Location) allocation() uint16 { return uint16(l[1]) }
