package report

import "fmt"

// An Outage is a link on which a rank gets no answer.
type Outage struct {
	Peer  int
	Cause string
}

const mostOutages = 6

// outageLines leaves out peers that do not answer the job either: those are stopped or dead, and their links may be sound.
func outageLines(ranks []RankStatus) (lines []string) {
	for rank, r := range ranks {
		for _, o := range r.Snapshot.Outages {
			if 0 <= o.Peer && o.Peer < len(ranks) && ranks[o.Peer].State == Answered {
				lines = append(lines, fmt.Sprintf("rank %d cannot reach rank %d: %s", rank, o.Peer, o.Cause))
			}
		}
	}
	return lines
}
