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

func (t *track) outgoing(p MessageEnd) stream { return stream{p.Comm, int32(t.Rank), p.Peer, p.Tag} }
func (t *track) incoming(p MessageEnd) stream { return stream{p.Comm, p.Peer, int32(t.Rank), p.Tag} }

func pairMessages(tracks []*track) (arrows []arrow) {
	sends := receivedSends(tracks)
	for _, t := range tracks {
		for _, p := range t.inOrder(t.Receives) {
			s := t.incoming(p)
			last := len(sends[s]) - 1
			if last < 0 {
				continue
			}
			end := t.Calls[p.Call].End
			arrows = append(arrows, arrow{sends[s][last], callRef{t, int(p.Call)}, min(cmp.Or(p.Arrived, end), end)})
			sends[s] = sends[s][:last]
		}
	}
	return arrows
}

// receivedSends lists each stream's sends, latest first. While a stream has more sends than receives, it leaves out
// doubtful ones. It begins with the latest, so that a wrong guess among them cannot make an arrow run backwards.
func receivedSends(tracks []*track) map[stream][]callRef {
	surplus := map[stream]int{}
	for _, t := range tracks {
		for _, p := range t.Sends {
			surplus[t.outgoing(p)]++
		}
		for _, p := range t.Receives {
			surplus[t.incoming(p)]--
		}
	}
	sends := map[stream][]callRef{}
	for _, t := range tracks {
		for _, p := range slices.Backward(t.inOrder(t.Sends)) {
			if s := t.outgoing(p); p.Doubtful && surplus[s] > 0 {
				surplus[s]--
			} else {
				sends[s] = append(sends[s], callRef{t, int(p.Call)})
			}
		}
	}
	return sends
}

func (t *track) inOrder(ends []MessageEnd) []MessageEnd {
	ends = slices.DeleteFunc(slices.Clone(ends), func(p MessageEnd) bool { return uint(p.Call) >= uint(len(t.Calls)) })
	slices.SortStableFunc(ends, func(a, b MessageEnd) int { return cmp.Compare(a.Posted, b.Posted) })
	return ends
}
