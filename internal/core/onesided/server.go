package onesided

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/window"
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
)

// A server performs the batches of the ranks that have not mapped this rank's part. Only the window's handler uses it.
type server struct {
	window  *Window
	own     *route
	origins map[int32]*origin
	answer  []byte // kept for its capacity
}

type origin struct {
	shapes shapes
	// failure is the first since the last answer.
	failure error
}

func newServer(w *Window, own *route) *server {
	return &server{window: w, own: own, origins: map[int32]*origin{}}
}

func (s *server) serve(m engine.ActiveMessage) {
	o := s.origins[m.Source]
	if o == nil {
		o = new(origin)
		s.origins[m.Source] = o
	}
	if len(m.Payload) == 0 || !s.performAll(o, m.Payload[1:]) {
		m.From.Abort(wire.Violation("a malformed batch of accesses, of %d bytes", len(m.Payload)))
		return
	}
	if m.Payload[0] == 0 {
		return
	}
	if o.failure != nil {
		s.answer, o.failure = appendComplaint(s.answer[:0], o.failure), nil
	}
	// This must not wait for an origin that has stopped. Test sends what a transport holds back.
	c := s.window.comm
	_, sent, err := c.Channel().Isend(m.From, c.Envelope(answerTag, elem.Byte, len(s.answer)), s.answer).Test()
	if core.MarkReturned(err); !sent {
		s.answer = nil
	}
}

// performAll leaves the answer in s.answer, and reports whether the records were well formed.
func (s *server) performAll(o *origin, records []byte) bool {
	s.answer = append(s.answer[:0], byte(done))
	for len(records) > 0 {
		var a action
		given, rest, ok := o.shapes.decode(&a, records)
		if !ok || len(s.answer) > batchSize {
			return false
		}
		if records = rest; a.verb == define {
			continue
		}
		operand, result := datatype.Contiguous(given), datatype.Cursor{}
		if at := len(s.answer); a.hasResult() {
			s.answer = slices.Grow(s.answer, a.size)[:at+a.size]
			result = datatype.Contiguous(s.answer[at:])
		}
		w := s.window
		if w.flavor != Dynamic && (a.address < 0 || a.span() > w.parts[s.own.rank].size-a.address) {
			return false // the origin has checked that
		}
		if err := w.perform(s.own, &a, &operand, &result); err != nil {
			o.failure = cmp.Or(o.failure, w.explain(window.Accumulate, s.own.rank, err))
		}
	}
	return true
}

func appendComplaint(b []byte, err error) []byte {
	kind, text := refused, err.Error()
	if cause, ok := errors.AsType[*core.Error](err); ok {
		text = cause.Cause
	}
	if errors.Is(err, ErrRange) {
		kind = outOfRange
	} else if core.ClassOf(err) == core.RankFailed {
		kind = rankFailed
	}
	return append(append(b, byte(kind)), text[:min(len(text), longestComplaint)]...)
}
