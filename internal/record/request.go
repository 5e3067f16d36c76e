package record

import (
	"time"

	"github.com/gorun-mpi/gorun/internal/report"
)

// A Request is a request in a trace. Its recorder's lock guards it.
type Request struct {
	recorder *Recorder
	// These index the trace's calls: the one that started the request, and the one that saw it done, or else -1.
	call, seenBy int
	send         int // indexes the trace's sends, or is -1
	failed       bool
	done         time.Duration
	received     *Message
}

// Request notes that the call starts a request. It returns nil if no trace has room for that.
func (s *Span) Request() *Request {
	r := s.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.recording.Calls) < r.limit {
		s.started = &Request{recorder: r, seenBy: -1, send: -1}
	}
	return s.started
}

// Finish notes that the request is done, with the message that it received, if any.
func (q *Request) Finish(received *Message, err error) {
	q.recorder.mu.Lock()
	defer q.recorder.mu.Unlock()
	q.done, q.received, q.failed = time.Since(q.recorder.start), received, err != nil
}

// Saw notes that the call is the first to find a request done.
func (s *Span) Saw(q *Request) { s.seen = append(s.seen, q) }

func (q *Request) addTo(rec *report.Recording) {
	call, seenBy := rec.Calls[q.call], q.seenBy
	call.IsRequest, call.Done = true, q.done
	switch {
	case seenBy >= 0:
		call.End = rec.Calls[seenBy].End
	case q.done != 0:
		call.End, seenBy = q.done, len(rec.Calls)
	default:
		call.End = rec.Elapsed
	}
	if q.failed && q.send >= 0 {
		rec.Sends[q.send].Doubtful = true
	}
	if m := q.received; m != nil {
		call.Peer, call.Tag, call.Bytes = int32(m.From), int32(m.Tag), int64(m.Bytes)
		rec.Receives = append(rec.Receives, report.MessageEnd{
			Comm: m.Comm, Posted: call.Start, Arrived: q.done, Call: int32(seenBy), Peer: call.Peer, Tag: call.Tag,
		})
	}
	rec.Calls = append(rec.Calls, call)
}
