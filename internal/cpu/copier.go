package cpu

import "time"

// An AdaptiveCopier copies into memory that another core will read. A plain store must first take
// its line from that reader, which between dies or sockets cuts the rate to a fifth. Some
// processors skip that for the string instruction, and all do for stores past the cache.
// Where threads run changes, and a virtual machine is not told, so it keeps trying each method.
//
// Its zero value is ready. It is not safe for concurrent use.
type AdaptiveCopier struct {
	// The string instruction is slow to start, so the best method depends on the length too.
	short, long tuner
}

type tuner struct {
	method method
	// copies counts towards the end of a round. Its last ones are timed, a few by each method.
	copies  int
	fastest [methods]float64 // nanoseconds a byte
}

type method uint8

const (
	byLines method = iota
	plainly
	pastCache
	methods
)

// penalty is what a method's time is multiplied by. Past the cache, the reader pays too.
var penalty = [methods]float64{byLines: 1, plainly: 1.1, pastCache: 2}

const (
	shortestTuned = 2 << 10
	shortestLong  = 6 << 10
	roundCopies   = 2048
	trialCopies   = 4
)

var epoch = time.Now()

// Copy is like the built-in copy, for slices that do not overlap.
func (c *AdaptiveCopier) Copy(dst, src []byte) int {
	n := min(len(dst), len(src))
	if n < shortestTuned {
		return copy(dst, src)
	}
	t := &c.long
	if n < shortestLong {
		t = &c.short
	}
	method, timed := t.next()
	if !timed {
		return method.copy(dst, src)
	}
	start := time.Since(epoch)
	method.copy(dst, src)
	Fence() // or only the filling of the store buffer would be timed
	t.note(method, float64(time.Since(epoch)-start)/float64(n))
	return n
}

func (m method) copy(dst, src []byte) int {
	switch m {
	case byLines:
		return copyLines(dst, src)
	case pastCache:
		return copyPastCache(dst, src)
	default:
		return copy(dst, src)
	}
}

// next says how to make the next copy.
func (t *tuner) next() (_ method, timed bool) {
	t.copies++
	if left := roundCopies - t.copies; left < int(methods)*trialCopies {
		return method(left / trialCopies), true
	}
	return t.method, false
}

// note takes a timed copy's cost. The fastest counts, since an interrupt or a page fault only ever adds.
func (t *tuner) note(m method, cost float64) {
	if cost *= penalty[m]; t.fastest[m] == 0 || cost < t.fastest[m] {
		t.fastest[m] = cost
	}
	if t.copies < roundCopies {
		return
	}
	best := byLines
	for m := range methods {
		if t.fastest[m] < t.fastest[best] {
			best = m
		}
	}
	*t = tuner{method: best}
}
