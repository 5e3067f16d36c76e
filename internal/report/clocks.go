package report

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// synchronize moves the tracks until no message arrives before it is sent: a viewer drops an arrow that does.
// It returns the arrows, but for any that no clocks could explain, as when concurrent calls were paired wrongly.
func synchronize(tracks []*track, arrows []arrow) []arrow {
	offsets := hostOffsets(arrows)
	r := replay{ranks: map[*track]*replayedRank{}}
	for _, t := range tracks {
		t.origin += offsets[t.Host]
		r.ranks[t] = &replayedRank{}
	}
	slices.SortStableFunc(arrows, func(a, b arrow) int { return cmp.Compare(a.arrived, b.arrived) })
	for _, a := range arrows {
		rank := r.ranks[a.to.track]
		rank.arrivals = append(rank.arrivals, a)
	}
	for _, a := range arrows {
		r.advance(a.to.track, a.arrived)
	}
	return r.placed
}

// hostOffsets says how much later each host's times must lie for the fastest message between two hosts to take
// half of their fastest round trip. That is only so if the receives were waiting, so it never asks for more than a slow network takes.
func hostOffsets(arrows []arrow) map[int]time.Duration {
	const (
		mostLatency = 100 * time.Microsecond
		mostRounds  = 32 // clocks that drift may allow no answer
	)
	fastest := map[Pair]time.Duration{}
	for _, a := range arrows {
		hosts := Pair{a.from.track.Host, a.to.track.Host}
		if least, seen := fastest[hosts]; hosts.From != hosts.To && (!seen || a.transit() < least) {
			fastest[hosts] = a.transit()
		}
	}
	pairs := slices.SortedFunc(maps.Keys(fastest), func(a, b Pair) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	offsets := map[int]time.Duration{}
	for round, moved := 0, true; moved && round < mostRounds; round++ {
		moved = false
		for _, hosts := range pairs {
			latency := leastSpan
			if back, seen := fastest[Pair{hosts.To, hosts.From}]; seen {
				latency = min((fastest[hosts]+back-1)>>1, mostLatency)
			}
			if least := offsets[hosts.From] + latency - fastest[hosts]; offsets[hosts.To] < least {
				offsets[hosts.To], moved = least, true
			}
		}
	}
	return offsets
}

// A replay mends what one offset for each host cannot, such as drift. It goes through the arrivals, each after
// those that led to it. Where one comes too early, it delays that and all that follows on its rank, as Lamport's clocks do.
type replay struct {
	ranks  map[*track]*replayedRank
	placed []arrow
}

type replayedRank struct {
	arrivals  []arrow // those yet to be placed, in order
	advancing bool
}

// advance places a rank's arrivals up to a moment, and reports whether it could: not if one of them depends on the caller's.
func (r *replay) advance(t *track, moment time.Duration) bool {
	rank := r.ranks[t]
	for ; len(rank.arrivals) > 0 && rank.arrivals[0].arrived <= moment; rank.arrivals = rank.arrivals[1:] {
		if rank.advancing {
			return false
		}
		a := rank.arrivals[0]
		rank.advancing = true
		possible := r.advance(a.from.track, a.sent())
		if rank.advancing = false; !possible {
			continue
		}
		if early := leastSpan - a.transit(); early > 0 {
			t.delays = append(t.delays, delay{a.arrived, t.at(a.arrived) - t.origin - a.arrived + early})
		}
		r.placed = append(r.placed, a)
	}
	return true
}
