package main

import (
	"fmt"
	"slices"
	"strconv"
)

// A distance is the nanoseconds that a cache line takes from one rank's core to the other's. A virtual machine's host
// moves its cores, which changes short times severalfold, so only rounds at a like distance are compared.
type distance int

const (
	unknown distance = 0  // there was no probe
	mixed   distance = -1 // the cores moved during a round, or the implementations have no distance in common
)

// like allows for the probe's noise. Cores on different dies are three times as far apart as those on one, or more.
func (d distance) like(other distance) bool {
	return d != mixed && other != mixed && 5*max(d, other) <= 7*min(d, other)
}

func (d distance) String() string {
	switch d {
	case unknown:
		return ""
	case mixed:
		return "mixed"
	}
	return strconv.Itoa(int(d))
}

func parseDistance(text string) (distance, error) {
	for _, d := range []distance{unknown, mixed} {
		if text == d.String() {
			return d, nil
		}
	}
	nanos, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a cache line's time in nanoseconds", text)
	}
	return distance(nanos), nil
}

// A round is one timing of a workload.
type round struct {
	micro    float64 // for each operation
	distance distance
}

// enoughRounds is the fewest whose median outvotes a hiccup.
const enoughRounds = 3

func roundsAt(d distance, rounds []round) []round {
	return slices.DeleteFunc(slices.Clone(rounds), func(r round) bool { return !d.like(r.distance) })
}

// usualDistance is the median of all probes, and so the commoner of two placements.
func usualDistance(trials []*trial) distance {
	var all []distance
	for _, t := range trials {
		for _, byImplementation := range t.rounds {
			for _, r := range slices.Concat(byImplementation...) {
				if r.distance > 0 {
					all = append(all, r.distance)
				}
			}
		}
	}
	if len(all) == 0 {
		return unknown
	}
	slices.Sort(all)
	return all[len(all)/2]
}

// commonDistance returns one at which every implementation has enough rounds: the usual one if it will do, or else
// the one with the most. No time has a say in that.
func commonDistance(byImplementation [][]round, usual distance) distance {
	fewest := func(d distance) int {
		least := len(byImplementation[0])
		for _, rounds := range byImplementation {
			least = min(least, len(roundsAt(d, rounds)))
		}
		return least
	}
	if fewest(usual) >= enoughRounds {
		return usual
	}
	best, most := mixed, enoughRounds-1
	for _, r := range byImplementation[0] {
		if n := fewest(r.distance); n > most || r.distance == unknown {
			best, most = r.distance, n
		}
	}
	return best
}
