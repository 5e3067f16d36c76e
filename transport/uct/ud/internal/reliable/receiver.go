package reliable

import "slices"

// A receiver has all of a stream before next. It stores what came early, and
// passes on the rest without a copy.
type receiver struct {
	next    uint64
	early   []Span // beyond next, in order, with gaps between them
	seen    uint64
	ready   Span // stored, in order by now, and not yet read
	reading Span // what read returned last, which is still stored
	buffer  buffer
}

// take returns the part of the payload that continues the stream. It reports
// false if it had to drop the datagram.
func (r *receiver) take(offset uint64, payload []byte) (fresh []byte, ok bool) {
	s := Span{offset, offset + uint64(len(payload))}
	switch {
	case len(payload) == 0 || s.End <= r.next:
		return nil, true
	case s.End > r.next+MaxWindow:
		return nil, false
	case s.Start > r.next:
		if ok = r.note(s); ok {
			r.buffer.write(offset, payload)
		}
		return nil, ok
	}
	fresh = payload[r.next-offset:]
	from := r.next
	r.next = s.End
	if len(r.early) > 0 {
		reached := 0
		for ; reached < len(r.early) && r.early[reached].Start <= r.next; reached++ {
			r.next = max(r.next, r.early[reached].End)
		}
		r.early = slices.Delete(r.early, 0, reached)
		r.reading, r.ready = Span{from, s.End}, Span{s.End, r.next}
	}
	return fresh, true
}

// note adds s to early, unless that would be more than an acknowledgement can list.
func (r *receiver) note(s Span) bool {
	i := len(r.early)
	for i > 0 && r.early[i-1].End >= s.Start {
		i--
	}
	j := i
	for ; j < len(r.early) && r.early[j].Start <= s.End; j++ {
		s = Span{min(s.Start, r.early[j].Start), max(s.End, r.early[j].End)}
	}
	if i == j && len(r.early) == maxSpans {
		return false
	}
	r.early = slices.Replace(r.early, i, j, s)
	return true
}

func (r *receiver) read() []byte {
	if r.reading.Start == r.reading.End {
		return nil
	}
	finished := r.ready.Start == r.ready.End
	r.buffer.discard(r.reading, finished && len(r.early) == 0)
	if finished {
		r.reading = Span{}
		return nil
	}
	piece := r.buffer.piece(r.ready)
	r.reading = Span{r.ready.Start, r.ready.Start + uint64(len(piece))}
	r.ready.Start = r.reading.End
	return piece
}
