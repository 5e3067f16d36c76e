package cpu

import "time"

// A Courier copies into memory that another core will read. A plain store must first take
// its line from that reader, which between dies or sockets cuts the rate to a fifth. Some
// processors skip that for the string instruction, and all do for stores past the cache.
// Where threads run changes, and a virtual machine is not told, so it keeps trying each way.
//
// Its zero value is ready. It is not safe for concurrent use.
type Courier struct {
	way way
	// copies counts towards the end of a round. Its last ones are timed, a few each way.
	copies  int
	fastest [ways]float64 // nanoseconds a byte
}

type way uint8

const (
	byLines way = iota
	plainly
	pastCache
	ways
)

// handicap is what a way's time is multiplied by. Past the cache, the reader pays too.
var handicap = [ways]float64{byLines: 1, plainly: 1.5, pastCache: 2}

const (
	shortestCarried = 4 << 10
	roundCopies     = 2048
	trialCopies     = 4
)

var epoch = time.Now()

// Copy is like the built-in copy, for slices that do not overlap.
func (c *Courier) Copy(dst, src []byte) int {
	if min(len(dst), len(src)) < shortestCarried {
		return copy(dst, src)
	}
	way, timed := c.next()
	if !timed {
		return way.copy(dst, src)
	}
	start := time.Since(epoch)
	n := way.copy(dst, src)
	c.note(way, float64(time.Since(epoch)-start)/float64(n))
	return n
}

func (w way) copy(dst, src []byte) int {
	switch w {
	case byLines:
		return copyLines(dst, src)
	case pastCache:
		return copyPastCache(dst, src)
	default:
		return copy(dst, src)
	}
}

// next says how to make the next copy.
func (c *Courier) next() (_ way, timed bool) {
	c.copies++
	if left := roundCopies - c.copies; left < int(ways)*trialCopies {
		return way(left / trialCopies), true
	}
	return c.way, false
}

// note takes a timed copy's cost. The fastest counts, since an interrupt or a page fault only ever adds.
func (c *Courier) note(w way, cost float64) {
	if cost *= handicap[w]; c.fastest[w] == 0 || cost < c.fastest[w] {
		c.fastest[w] = cost
	}
	if c.copies < roundCopies {
		return
	}
	best := byLines
	for w := range ways {
		if c.fastest[w] < c.fastest[best] {
			best = w
		}
	}
	*c = Courier{way: best}
}
