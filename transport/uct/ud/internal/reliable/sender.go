package reliable

import "slices"

const (
	// reorderLimit is how many later transmissions must overtake one for it to count as lost.
	reorderLimit = 3
	// minCost is about what the shortest datagram takes of the receiver's socket buffer.
	minCost = 512
)

// A fragment is the payload of a datagram that has been sent.
type fragment struct {
	Span
	serial uint64 // of its last transmission
	state  fragmentState
	resent bool
}

type fragmentState uint8

const (
	flying fragmentState = iota
	lost
	arrived
)

func (f *fragment) size() int { return int(f.End - f.Start) }
func (f *fragment) cost() int { return max(f.size(), minCost) }

// A sender holds a stream from acked to written, and has sent it as far as sent.
type sender struct {
	acked, sent, written uint64
	buffer               buffer

	fragments   []fragment // from first on they cover acked to sent, in order
	first       int
	inFlight    int // the cost of those that are flying
	lostCount   int
	serial      uint64 // the last one used
	sinceUrgent int    // cost sent since the last urgent datagram

	congestion congestion
	path       path
}

func (s *sender) room() int {
	window := s.congestion.ceiling
	if s.buffer.pool.inUse >= scarceChunks {
		window = MinWindow
	}
	return max(window-int(s.written-s.acked), 0)
}

func (s *sender) fits(size int) bool {
	return s.inFlight == 0 || s.inFlight+max(size, minCost) <= s.congestion.limit
}

// next returns the fragment to transmit now, or nil. Unless all is set, it keeps back a last one that is not full.
func (s *sender) next(all bool) (f *fragment, urgent bool) {
	if s.lostCount > 0 {
		f = s.nextLost()
	} else {
		f = s.nextNew(all)
	}
	if f == nil {
		return nil, false
	}
	s.serial++
	f.serial, f.state = s.serial, flying
	s.inFlight += f.cost()
	// Four acknowledgements to a window keep it moving.
	if s.sinceUrgent += f.cost(); f.resent || s.sinceUrgent >= s.congestion.limit/4 || !s.fits(s.path.segment) {
		s.sinceUrgent, urgent = 0, true
	}
	return f, urgent
}

func (s *sender) nextNew(all bool) *fragment {
	size := min(int(s.written-s.sent), s.path.segment)
	if size == 0 || size < s.path.segment && !all || !s.fits(size) {
		return nil
	}
	if s.first > len(s.fragments)/2 {
		s.fragments, s.first = slices.Delete(s.fragments, 0, s.first), 0
	}
	s.fragments = append(s.fragments, fragment{Span: Span{s.sent, s.sent + uint64(size)}})
	s.sent += uint64(size)
	return &s.fragments[len(s.fragments)-1]
}

func (s *sender) nextLost() *fragment {
	i := s.first
	for s.fragments[i].state != lost {
		i++
	}
	size := min(s.fragments[i].size(), s.path.segment)
	if !s.fits(size) {
		return nil
	}
	s.fragments[i].resent = true
	if rest := s.fragments[i]; rest.size() > size {
		rest.Start += uint64(size)
		s.fragments[i].End = rest.Start
		s.fragments = slices.Insert(s.fragments, i+1, rest)
	} else {
		s.lostCount--
	}
	return &s.fragments[i]
}

// probe returns a serial high enough that its acknowledgement settles every fragment.
func (s *sender) probe() uint64 {
	s.serial += reorderLimit
	return s.serial
}

// plausible says whether h acknowledges only what was sent.
func (s *sender) plausible(h *Header) bool {
	return h.Acked <= s.sent && h.Seen <= s.serial && (len(h.Spans) == 0 || h.Spans[len(h.Spans)-1].End <= s.sent)
}

// acknowledge takes what h says, and reports whether any more has arrived.
func (s *sender) acknowledge(h *Header) bool {
	limited := s.inFlight >= s.congestion.limit/2
	news, from := 0, s.acked
	for ; s.first < len(s.fragments) && s.fragments[s.first].End <= h.Acked; s.first++ {
		news += s.arrive(&s.fragments[s.first])
		s.acked = s.fragments[s.first].End
	}
	if s.acked > from {
		s.buffer.discard(Span{from, s.acked}, s.acked == s.written)
	}

	spans := h.Spans
	for i := s.first; i < len(s.fragments); i++ {
		f := &s.fragments[i]
		if f.serial > h.Seen && !f.resent {
			break // and so were all after it sent too late for h
		}
		for len(spans) > 0 && spans[0].End < f.End {
			spans = spans[1:]
		}
		if len(spans) > 0 && spans[0].Start <= f.Start {
			news += s.arrive(f)
		} else if f.state == flying && f.serial+reorderLimit <= h.Seen {
			s.lose(f)
		}
	}
	if limited && h.Seen > s.congestion.cutAt {
		s.congestion.arrived(news, s.path.segment)
	}
	return news > 0
}

// arrive returns the fragment's cost, or 0 if its arrival was known.
func (s *sender) arrive(f *fragment) int {
	switch f.state {
	case arrived:
		return 0
	case flying:
		s.inFlight -= f.cost()
	case lost:
		s.lostCount--
	}
	f.state = arrived
	s.path.arrived(f.size())
	return f.cost()
}

func (s *sender) lose(f *fragment) {
	f.state = lost
	s.inFlight -= f.cost()
	s.lostCount++
	if s.congestion.lost(f.serial, s.serial, s.path.segment) {
		s.path.lost(f.size())
	}
}
