//go:build !portable

package shm

import (
	"sync/atomic"
	"unsafe"
)

// A hostLayout is the segment that the workers of a job on one host share. It starts
// as zeros, and a page costs nothing until it is touched.
//
//	| news flags for each worker | a starter for each ordered pair | a ring for each | a bulk area for each worker |
//
// Starters lie in the order of their readers, and then of their writers. So do the squares of
// tile × tile rings, in which several of a worker's share each page of its page table.
type hostLayout struct {
	memory  []byte
	workers int
	// A worker's news flags and their bitmap take newsFlagsSize bytes. The rest are offsets.
	newsFlagsSize, starters, rings, bulk, size int
}

// newsFlags are how a worker hears of the rings that it does not poll. Behind them lies a bitmap of the workers that have news.
//
// A sender sets its bit, then raised, and then rings the doorbell if it sees asleep. Each does all three for
// itself, and clears asleep only once it has rung. So one that is stopped or killed in between holds up no other.
type newsFlags struct {
	// raised is cleared by the owner before it takes the bits.
	raised atomic.Uint64
	// asleep is a new number for each sleep, or 0. The owner stores it, looks at raised, and sleeps.
	asleep atomic.Uint64
	// The owner stores name and worker before it gives out its address, and closed last of all.
	name, worker, closed atomic.Uint64
}

// A starter takes the first records from one worker to another, so that a pair which says little touches
// no page of its own. It is written like a ring, but only once: its last record moves on to the ring.
type starter struct {
	// turns counts how often the writer has opened or closed its endpoint, so it is odd while that is open.
	turns atomic.Uint64
	_     [lineSize - 8]byte
	lines [starterLines]line
}

const (
	starterSize = int(unsafe.Sizeof(starter{}))
	ringSize    = int(unsafe.Sizeof(ring{}))
	tile        = 8
	bitmapAt    = int(unsafe.Sizeof(newsFlags{}))
)

func newHostLayout(workers int) hostLayout {
	const largestPage = 64 << 10
	l := hostLayout{workers: workers}
	l.newsFlagsSize = roundUp(bitmapAt+8*l.bitmapWords(), 2*lineSize)
	l.starters = roundUp(workers*l.newsFlagsSize, starterSize)
	l.rings = roundUp(l.starters+workers*workers*starterSize, largestPage)
	l.bulk = roundUp(l.rings+l.tiles()*l.tiles()*tile*tile*ringSize, largestPage)
	l.size = l.bulk + workers*bulkSize + addressVersion // so a worker of another release finds the wrong size
	return l
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

func (l *hostLayout) bitmapWords() int { return (l.workers + 63) / 64 }

func (l *hostLayout) tiles() int { return (l.workers + tile - 1) / tile }

func (l *hostLayout) newsFlags(worker int) *newsFlags {
	return (*newsFlags)(unsafe.Pointer(&l.memory[worker*l.newsFlagsSize]))
}

// bits returns one word of a worker's bitmap.
func (l *hostLayout) bits(worker, word int) *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Pointer(&l.memory[worker*l.newsFlagsSize+bitmapAt+8*word]))
}

func (l *hostLayout) starter(from, to int) *starter {
	return (*starter)(unsafe.Pointer(&l.memory[l.starters+(to*l.workers+from)*starterSize]))
}

func (l *hostLayout) ring(from, to int) *ring {
	square, within := to/tile*l.tiles()+from/tile, to%tile*tile+from%tile
	return (*ring)(unsafe.Pointer(&l.memory[l.rings+(square*tile*tile+within)*ringSize]))
}

func (l *hostLayout) bulkArea(worker int) []byte {
	return l.memory[l.bulk+worker*bulkSize:][:bulkSize:bulkSize]
}

// asRing lets the code of rings work on a starter. The writer stays within it, and a
// reader that a corrupt record leads astray stays within the segment, since the rings follow.
func (s *starter) asRing() *lines { return (*lines)(unsafe.Pointer(&s.lines)) }
