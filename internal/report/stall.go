package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// These keep a report of any job to one screen.
const (
	mostWaitLines  = 24
	mostNearMisses = 6
	mostFailures   = 6
	// fewRanks at one call each get a line, if their peers or tags differ.
	fewRanks = 4
)

// DetectedStall is [Stall] after a [Detector] has found that no rank computes. That has watched
// for longer than a rank does as it answers, so it overrules any that took itself for busy.
func DetectedStall(ranks []RankStatus) string {
	ranks = slices.Clone(ranks)
	for rank := range ranks {
		waits := slices.Clone(ranks[rank].Snapshot.Waits)
		for i := range waits {
			waits[i].Busy = false
		}
		ranks[rank].Snapshot.Waits = waits
	}
	return Stall(ranks)
}

// Stall says who waits for whom, given every rank's status. Its lines are indented, to go under a headline.
func Stall(ranks []RankStatus) string {
	// What has failed is the likeliest reason for the rest.
	lines := shorten(failureLines(ranks), mostFailures, "other failures")
	lines = append(lines, shorten(waitLines(ranks), mostWaitLines, "other waits")...)
	lines = append(lines, otherLines(ranks)...)
	if outages := outageLines(ranks); len(outages) > 0 { // a cycle would then prove no deadlock
		lines = append(lines, shorten(outages, mostOutages, "other links")...)
	} else if cycle := findCycle(ranks); cycle != nil {
		lines = append(lines, "deadlock cycle: "+describeCycle(cycle))
	}
	lines = append(lines, shorten(nearMisses(ranks), mostNearMisses, "other near misses")...)
	var b strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&b, "  %s\n", printable(line))
	}
	return b.String()
}

func shorten(lines []string, most int, what string) []string {
	if len(lines) <= most {
		return lines
	}
	return append(lines[:most-1], fmt.Sprintf("and %d %s", len(lines)-most+1, what))
}

type rankWait struct {
	rank int
	Wait
}

// groupBy keeps the order in which keys first occur.
func groupBy[K comparable](waits []rankWait, keyOf func(rankWait) K) (groups [][]rankWait) {
	index := map[K]int{}
	for _, w := range waits {
		i, seen := index[keyOf(w)]
		if !seen {
			i, index[keyOf(w)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], w)
	}
	return groups
}

func waitLines(ranks []RankStatus) (lines []string) {
	var waits []rankWait
	for rank, r := range ranks {
		for _, w := range r.Snapshot.Waits {
			waits = append(waits, rankWait{rank, w})
		}
	}
	sameCall := func(w rankWait) Wait {
		return Wait{Site: w.Site, Operation: w.Operation, Direction: w.Direction, Busy: w.Busy}
	}
	for _, group := range groupBy(waits, sameCall) {
		parts := groupBy(group, func(w rankWait) [2]int { return [2]int{w.Peer, w.Tag} })
		if len(parts) > fewRanks {
			parts = [][]rankWait{group}
		}
		for _, part := range parts {
			lines = append(lines, describeWaits(part, len(ranks)))
		}
	}
	return lines
}

func describeWaits(group []rankWait, size int) string {
	first := group[0]
	var ranks []int
	waited, retrying := first.Waited, ""
	for _, w := range group {
		ranks, waited = append(ranks, w.rank), min(waited, w.Waited)
		if w.Retrying {
			retrying = "retrying for "
		}
	}
	if first.Busy {
		retrying = "polling, or computing between tries, for "
	}
	ranks = slices.Compact(ranks)

	line := RankList(ranks) + ": " + first.Call
	call, isC := strings.CutPrefix(first.Call, "MPI_")
	if strings.HasPrefix(first.Operation, call+" ") {
		line += strings.TrimPrefix(first.Operation, call)
	} else if first.Operation != "" && first.Operation != call && first.Operation != first.Call {
		line += " for " + first.Operation
	}
	if peers := describePeers(group, size); peers != "" {
		line += [...]string{Mutual: ", waiting for ", Sending: " to ", Receiving: " from "}[min(first.Direction, Receiving)] + peers
	}
	line += describeTags(group)
	if first.Comm != 0 {
		line += fmt.Sprintf(", on communicator %04x", uint16(first.Comm>>32))
	}
	if place := first.place(); place != "" {
		line += ", at " + place
	}
	if len(group) > len(ranks) && isC {
		line += fmt.Sprintf(", in %d threads", len(group))
	} else if len(group) > len(ranks) {
		line += fmt.Sprintf(", in %d goroutines", len(group))
	}
	return fmt.Sprintf("%s (%s%v)", line, retrying, roughly(waited.Round(time.Millisecond)))
}

func describePeers(group []rankWait, size int) string {
	var peers []int
	offset, sameOffset := (group[0].Peer-group[0].rank+size)%size, true
	for _, w := range group {
		if w.Peer != NoRank {
			peers = append(peers, w.Peer)
		}
		sameOffset = sameOffset && w.Peer >= 0 && (w.rank+offset)%size == w.Peer
	}
	slices.Sort(peers)
	switch peers = slices.Compact(peers); {
	case len(peers) == 0:
		return ""
	case peers[0] == AnyRank:
		return "any rank"
	case len(peers) > 1 && sameOffset && 2*offset <= size:
		return fmt.Sprintf("rank r+%d", offset)
	case len(peers) > 1 && sameOffset:
		return fmt.Sprintf("rank r-%d", size-offset)
	default:
		return RankList(peers)
	}
}

func describeTags(group []rankWait) string {
	byTag := func(a, b rankWait) int { return cmp.Compare(a.Tag, b.Tag) }
	switch low, high := slices.MinFunc(group, byTag).Tag, slices.MaxFunc(group, byTag).Tag; {
	case high == NoTag:
		return ""
	case low == high:
		return ", " + tagName(low)
	default:
		return fmt.Sprintf(", tags %d to %d", low, high)
	}
}

func tagName(tag int) string {
	if tag == AnyTag {
		return "any tag"
	}
	return fmt.Sprint("tag ", tag)
}

// otherLines names the ranks that wait in no call.
func otherLines(ranks []RankStatus) (lines []string) {
	texts := [...]string{
		Silent:     "does not answer; it may be stopped, in a debugger, or starved of CPU",
		Answered:   "in no MPI call; computing, or blocked on something else",
		NotJoined:  "has not called Init",
		Joining:    "Init, waiting for the other ranks to join",
		UsesPMI:    "uses MPICH, which does not say where it stands",
		Finished:   "has finished",
		Dead:       "has died",
		Unadmitted: "Init, waiting for Repair or Grow to admit it",
	}
	for state, text := range texts {
		var in []int
		for rank, r := range ranks {
			if r.State == State(state) && len(r.Snapshot.Waits) == 0 {
				in = append(in, rank)
			}
		}
		if len(in) > 0 {
			lines = append(lines, RankList(in)+": "+text)
		}
	}
	return lines
}

// nearMisses lists unmatched messages that differ in just one way from a receive that waits.
func nearMisses(ranks []RankStatus) (lines []string) {
	for rank, r := range ranks {
		for _, w := range r.Snapshot.Waits {
			if w.Direction != Receiving {
				continue
			}
			for _, m := range r.Snapshot.Unmatched {
				if how := differsOnlyIn(w, m); how != "" {
					lines = append(lines, fmt.Sprintf("near miss: rank %d holds %s from rank %d with tag %d, but %s", rank, m.Contents, m.Source, m.Tag, how))
				}
			}
		}
	}
	return slices.Compact(lines)
}

func differsOnlyIn(w Wait, m Message) string {
	source, tag, comm := w.Peer == AnyRank || w.Peer == m.Source, w.Tag == AnyTag || w.Tag == m.Tag, w.Comm == m.Comm
	switch {
	case source && comm && !tag:
		return "waits for " + tagName(w.Tag)
	case tag && comm && !source:
		return fmt.Sprint("waits for rank ", w.Peer)
	case source && tag && !comm:
		return "waits on another communicator"
	default:
		return ""
	}
}
