package report

import (
	"cmp"
	"slices"
	"time"
)

// An arrow is a message, from the call that sent it to the one that saw it arrive.
type arrow struct {
	from, to callRef
	// arrived is by the receiver's clock, and no later than the end of its call.
	arrived time.Duration
}

// sent is by the sender's clock.
func (a arrow) sent() time.Duration { return a.from.call().Start }

// transit is how long the message takes on the timeline.
func (a arrow) transit() time.Duration { return a.to.track.at(a.arrived) - a.from.track.at(a.sent()) }

// A stream is the messages that keep their order.
type stream struct {
	comm          uint64
	from, to, tag int32
}

func pairMessages(tracks []*track) (arrows []arrow) {
	sends := map[stream][]callRef{}
	for _, t := range tracks {
		for _, p := range t.inOrder(t.Sends) {
			s := stream{p.Comm, int32(t.Rank), p.Peer, p.Tag}
			sends[s] = append(sends[s], callRef{t, int(p.Call)})
		}
	}
	for _, t := range tracks {
		for _, p := range t.inOrder(t.Receives) {
			s := stream{p.Comm, p.Peer, int32(t.Rank), p.Tag}
			if len(sends[s]) == 0 {
				continue
			}
			end := t.Calls[p.Call].End
			arrows = append(arrows, arrow{sends[s][0], callRef{t, int(p.Call)}, min(cmp.Or(p.Arrived, end), end)})
			sends[s] = sends[s][1:]
		}
	}
	return arrows
}

func (t *track) inOrder(ends []MessageEnd) []MessageEnd {
	ends = slices.DeleteFunc(slices.Clone(ends), func(p MessageEnd) bool { return uint(p.Call) >= uint(len(t.Calls)) })
	slices.SortStableFunc(ends, func(a, b MessageEnd) int { return cmp.Compare(a.Posted, b.Posted) })
	return ends
}
