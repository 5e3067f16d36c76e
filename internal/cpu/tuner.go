package cpu

import "sync/atomic"

// A tuner chooses a method. In each round it times a few copies by each.
type tuner struct {
	method  method
	decided bool
	copies  int // of this round
	fastest [methods]uint64
}

const (
	roundCopies = 1024
	// The trials come once the memory has been touched, and the decision once the reader has got to them.
	firstTrial  = 128
	trialCopies = 4
	decision    = 2 * firstTrial
)

// These are percentages of a method's cost. The first keeps noise from changing the method, and
// the second also stands in for a reader that has said nothing, which pays for what is past the cache.
var (
	margin  = [methods]uint64{byLines: 100, plainly: 115, pastCache: 110}
	penalty = [methods]uint64{byLines: 100, plainly: 110, pastCache: 200}
)

// next says how to make the next copy. read is the reader's costs by method, or nil.
func (t *tuner) next(read []atomic.Uint64) (_ method, timed bool) {
	t.copies = (t.copies + 1) % roundCopies
	if trial := uint(t.copies - firstTrial); trial < uint(methods)*trialCopies {
		return method(trial / trialCopies), true
	}
	if t.copies == decision {
		t.decide(read)
	}
	return t.method, false
}

func (t *tuner) note(m method, cost uint64) { t.fastest[m] = faster(t.fastest[m], cost) }

func (t *tuner) decide(read []atomic.Uint64) {
	var alone, both [methods]uint64
	heard := read != nil
	for m, written := range t.fastest {
		if alone[m] = written * penalty[m]; read != nil {
			cost := read[m].Swap(0)
			both[m], heard = (written+cost)*margin[m], heard && cost != 0
		}
	}
	if !heard {
		both = alone
	} else if t.method == pastCache {
		// The other trials then found lines that no cache held, and so cost less than those methods would.
		both[pastCache] = both[pastCache] * 3 / 4
	}
	*t = tuner{decided: true, copies: t.copies}
	for m := range methods {
		if both[m] < both[t.method] {
			t.method = m
		}
	}
}
