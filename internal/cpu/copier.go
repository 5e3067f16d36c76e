package cpu

import (
	"sync/atomic"
	"time"
)

// An AdaptiveCopier copies into memory that another core will read. A plain store must first take
// its line from that reader, which between dies or sockets cuts the rate to a fifth. Some
// processors skip that for the string instruction, and all do for stores past the cache.
// Where threads run changes, and a virtual machine is not told, so it keeps trying each method.
//
// Its zero value is ready. It is not safe for concurrent use.
type AdaptiveCopier struct {
	// The string instruction is slow to start, so the best method depends on the length too.
	tuners [lengths]tuner
}

const (
	lengths       = 2
	shortestTuned = 2 << 10
	shortestLong  = 6 << 10
)

type method uint8

const (
	byLines method = iota
	plainly
	pastCache
	methods
)

// A Trial marks a copy whose reader should time itself. It is 0 for any other.
type Trial uint8

// ReadCosts lie in shared memory, where a reader tells a copier what its trials cost to read. What is cheap
// to write may be dear to read: from another die's cache, or from memory when a neighbour's cache would do.
type ReadCosts [lengths * methods]atomic.Uint64

// Note takes the time that it took to read size bytes. It ignores a trial that no copier gives.
func (r *ReadCosts) Note(trial Trial, took time.Duration, size int) {
	if i := int(trial) - 1; i >= 0 && i < len(r) {
		r[i].Store(faster(r[i].Load(), costOf(took, size)))
	}
}

// costOf is in picoseconds a byte, and above 0.
func costOf(took time.Duration, size int) uint64 { return uint64(took)*1000/uint64(max(size, 1)) + 1 }

// faster takes 0 for no cost yet. The fastest counts, since an interrupt or a page fault only ever adds.
func faster(old, cost uint64) uint64 {
	if old == 0 {
		return cost
	}
	return min(old, cost)
}

var epoch = time.Now()

// Copy is like the built-in copy, for slices that do not overlap and a dst with room. reader may be nil.
func (c *AdaptiveCopier) Copy(dst, src []byte, reader *ReadCosts) Trial {
	if len(src) < shortestTuned {
		copy(dst, src)
		return 0
	}
	length := method(0)
	if len(src) >= shortestLong {
		length = 1
	}
	var read []atomic.Uint64
	if reader != nil {
		read = reader[length*methods:][:methods]
	}
	t := &c.tuners[length]
	m, timed := t.next(read)
	if !timed {
		m.copy(dst, src)
		return 0
	}
	start := time.Since(epoch)
	m.copy(dst, src)
	Fence() // or only the filling of the store buffer would be timed
	t.note(m, costOf(time.Since(epoch)-start, len(src)))
	return Trial(1 + length*methods + m)
}

func (m method) copy(dst, src []byte) {
	switch m {
	case byLines:
		copyLines(dst, src)
	case pastCache:
		copyPastCache(dst, src)
	default:
		copy(dst, src)
	}
}
