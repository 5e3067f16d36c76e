package report

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// A track is one rank's part of the timeline. The rank is a process there, since
// calls and requests that overlap need a thread each.
type track struct {
	Recording
	// origin is where the rank's times start on the timeline. From each delay on, they lie later still.
	origin time.Duration
	delays []delay

	threads                     []int // by call
	callThreads, requestThreads []int
}

type delay struct{ from, total time.Duration }

// newTracks puts the hosts' clocks roughly in step by the end of Init, which all ranks reach at about the same time.
func newTracks(recordings []Recording) (tracks []*track) {
	first := map[int]time.Time{}
	for _, r := range recordings {
		if start, seen := first[r.Host]; !seen || r.Start.Before(start) {
			first[r.Host] = r.Start
		}
	}
	for _, r := range recordings {
		tracks = append(tracks, &track{Recording: r, origin: r.Start.Sub(first[r.Host])})
	}
	slices.SortFunc(tracks, func(a, b *track) int { return cmp.Compare(a.Rank, b.Rank) })
	return tracks
}

// at places one of the rank's times on the timeline.
func (t *track) at(moment time.Duration) time.Duration {
	if i := sort.Search(len(t.delays), func(i int) bool { return t.delays[i].from > moment }); i > 0 {
		moment += t.delays[i-1].total
	}
	return t.origin + moment
}

// process starts at 1, since viewers take 0 for the kernel's idle task.
func (t *track) process() int { return t.Rank + 1 }

func (t *track) site(c Call) Site {
	if uint(c.Site) >= uint(len(t.Sites)) {
		return Site{}
	}
	return t.Sites[c.Site].Site
}

// A callRef is one of a track's calls.
type callRef struct {
	track *track
	index int
}

func (c callRef) call() *Call { return &c.track.Calls[c.index] }

// span is where the call is drawn.
func (c callRef) span() (start, end time.Duration) {
	start = c.track.at(c.call().Start)
	return start, max(c.track.at(c.call().End), start+leastSpan)
}

// assignThreads numbers threads as a kernel does, since viewers count on that: no two
// in the job are alike, and the first of a process has that process's number.
func assignThreads(tracks []*track) {
	last := 0
	for _, t := range tracks {
		last = max(last, t.process())
	}
	for _, t := range tracks {
		order := make([]int, len(t.Calls))
		for i := range order {
			order[i] = i
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(t.Calls[a].Start, t.Calls[b].Start) })
		t.threads, t.callThreads = make([]int, len(t.Calls)), []int{t.process()}
		for _, requests := range []bool{false, true} {
			ids := &t.callThreads
			if requests {
				ids = &t.requestThreads
			}
			var rows rowSet
			for _, i := range order {
				if t.Calls[i].IsRequest != requests {
					continue
				}
				row := rows.place(callRef{t, i}.span())
				if row == len(*ids) {
					last++
					*ids = append(*ids, last)
				}
				t.threads[i] = (*ids)[row]
			}
		}
	}
}

// A rowSet puts spans, in the order of their starts, on rows where none overlap.
type rowSet struct {
	freeFrom []time.Duration
	// further holds the rows beyond the first few, with the least recently used in front.
	further []int
}

// place takes the lowest of the first few rows that is free. Of the rest it tries only one, so that its cost is bounded.
func (s *rowSet) place(start, end time.Duration) int {
	const few = 64
	row := slices.IndexFunc(s.freeFrom[:min(few, len(s.freeFrom))], func(free time.Duration) bool { return free <= start })
	if row < 0 && len(s.further) > 0 && s.freeFrom[s.further[0]] <= start {
		row, s.further = s.further[0], s.further[1:]
	}
	if row < 0 {
		row, s.freeFrom = len(s.freeFrom), append(s.freeFrom, 0)
	}
	if row >= few {
		s.further = append(s.further, row)
	}
	s.freeFrom[row] = end + inset
	return row
}
