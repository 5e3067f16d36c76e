package cpu

import "time"

// A Courier copies into memory that another core will read. A plain store must first take
// its line from that reader, which between dies or sockets cuts the rate to a fifth. Some
// processors skip that for the string instruction, and all do for stores past the cache.
// Where threads run changes, and a virtual machine is not told, so it keeps trying each way.
//
// Its zero value is ready. It is not safe for concurrent use.
type Courier struct {
	// The string instruction is slow to start, so the best way depends on the length too.
	short, long habit
}

type habit struct {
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
var handicap = [ways]float64{byLines: 1, plainly: 1.1, pastCache: 2}

const (
	shortestCarried = 2 << 10
	shortestLong    = 6 << 10
	roundCopies     = 2048
	trialCopies     = 4
)

var epoch = time.Now()

// Copy is like the built-in copy, for slices that do not overlap.
func (c *Courier) Copy(dst, src []byte) int {
	n := min(len(dst), len(src))
	if n < shortestCarried {
		return copy(dst, src)
	}
	h := &c.long
	if n < shortestLong {
		h = &c.short
	}
	way, timed := h.next()
	if !timed {
		return way.copy(dst, src)
	}
	start := time.Since(epoch)
	way.copy(dst, src)
	Fence() // or only the filling of the store buffer would be timed
	h.note(way, float64(time.Since(epoch)-start)/float64(n))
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
func (h *habit) next() (_ way, timed bool) {
	h.copies++
	if left := roundCopies - h.copies; left < int(ways)*trialCopies {
		return way(left / trialCopies), true
	}
	return h.way, false
}

// note takes a timed copy's cost. The fastest counts, since an interrupt or a page fault only ever adds.
func (h *habit) note(w way, cost float64) {
	if cost *= handicap[w]; h.fastest[w] == 0 || cost < h.fastest[w] {
		h.fastest[w] = cost
	}
	if h.copies < roundCopies {
		return
	}
	best := byLines
	for w := range ways {
		if h.fastest[w] < h.fastest[best] {
			best = w
		}
	}
	*h = habit{way: best}
}
