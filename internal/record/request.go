package record

import (
	"time"

	"github.com/gorun-mpi/gorun/internal/report"
)

// A Life is a request in a trace. Its recorder's lock guards it.
type Life struct {
	recorder *Recorder
	// These index the trace's calls: the one that started the request, and the one that saw it done, or else -1.
	call, seenBy int
	done         time.Duration
	received     *Message
}

// Request notes that the call starts a request. It returns nil if no trace has room for that.
func (s *Span) Request() *Life {
	r := s.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.recording.Calls) < r.limit {
		s.started = &Life{recorder: r, seenBy: -1}
	}
	return s.started
}

// Finish notes that the request is done, with the message that it received, if any.
func (l *Life) Finish(received *Message) {
	l.recorder.mu.Lock()
	defer l.recorder.mu.Unlock()
	l.done, l.received = time.Since(l.recorder.start), received
}

// Saw notes that the call is the first to find a request done.
func (s *Span) Saw(l *Life) { s.seen = append(s.seen, l) }

func (l *Life) addTo(rec *report.Recording) {
	life, witness := rec.Calls[l.call], l.seenBy
	life.IsRequest, life.Done = true, l.done
	switch {
	case witness >= 0:
		life.End = rec.Calls[witness].End
	case l.done != 0:
		life.End, witness = l.done, len(rec.Calls)
	default:
		life.End = rec.Elapsed
	}
	if m := l.received; m != nil {
		life.Peer, life.Tag, life.Bytes = int32(m.From), int32(m.Tag), int64(m.Bytes)
		rec.Receives = append(rec.Receives, report.Passage{
			Comm: m.Comm, Posted: life.Start, Arrived: l.done, Call: int32(witness), Peer: life.Peer, Tag: life.Tag,
		})
	}
	rec.Calls = append(rec.Calls, life)
}
