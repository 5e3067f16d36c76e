package cpu

import "time"

// A Courier copies into memory that another core will read. Between cores that share
// a cache, plain stores are twice as fast as going through memory. Between dies or
// sockets they are half as fast, since each must first take its line from the reader.
// Where threads run changes, and a virtual machine is not told, so it keeps trying both.
//
// Its zero value is ready. It is not safe for concurrent use.
type Courier struct {
	pastCache bool
	// copies counts towards the end of a round. Its last ones are timed: some plain, and then some past the cache.
	copies  int
	fastest [2]float64 // nanoseconds a byte
}

const (
	shortestTimed = 4 << 10
	roundCopies   = 2048
	trialCopies   = 4
	// clearGain is how much faster the writer must be past the cache, to pay for the reader's trips to memory.
	clearGain = 2
)

var epoch = time.Now()

// Copy is like the built-in copy, for slices that do not overlap.
func (c *Courier) Copy(dst, src []byte) int {
	if min(len(dst), len(src)) < shortestTimed {
		return copy(dst, src)
	}
	pastCache, timed := c.next()
	if !timed {
		return copyBy(pastCache, dst, src)
	}
	start := time.Since(epoch)
	n := copyBy(pastCache, dst, src)
	c.note(pastCache, float64(time.Since(epoch)-start)/float64(n))
	return n
}

func copyBy(pastCache bool, dst, src []byte) int {
	if pastCache {
		return CopyPastCache(dst, src)
	}
	return copy(dst, src)
}

// next says how to make the next copy.
func (c *Courier) next() (pastCache, timed bool) {
	c.copies++
	if left := roundCopies - c.copies; left < 2*trialCopies {
		return left < trialCopies, true
	}
	return c.pastCache, false
}

// note takes a timed copy's cost. The fastest counts, since an interrupt or a page fault only ever adds.
func (c *Courier) note(pastCache bool, cost float64) {
	fastest := &c.fastest[0]
	if pastCache {
		fastest = &c.fastest[1]
	}
	if *fastest == 0 || cost < *fastest {
		*fastest = cost
	}
	if c.copies == roundCopies {
		*c = Courier{pastCache: c.fastest[0] > clearGain*c.fastest[1]}
	}
}
