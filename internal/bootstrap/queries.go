package bootstrap

import (
	"slices"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/report"
)

const (
	// mostWaits keeps a snapshot within one message.
	mostWaits = 32 << 10
	// pieceSize lets other ranks' messages pass between those of a recording.
	pieceSize = 256 << 10
)

// pendingQueries are those that a rank has yet to answer. Each kind waits once at
// most, so a rank that was stopped for an hour does not answer for all of it.
type pendingQueries map[control.Kind]chan struct{}

func newPendingQueries() pendingQueries {
	return pendingQueries{control.Sample: make(chan struct{}, 1), control.Snapshot: make(chan struct{}, 1), control.Recording: make(chan struct{}, 1)}
}

// add ignores a kind that is no query, whose channel is nil.
func (q pendingQueries) add(kind control.Kind) {
	select {
	case q[kind] <- struct{}{}:
	default:
	}
}

func (s *supervised) Observe(observer report.Observer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.observer = observer
	s.answering.Go(func() { s.answer(observer) })
}

// answer has a goroutine of its own, so that news of a death never waits for a snapshot.
func (s *supervised) answer(observer report.Observer) {
	for {
		select {
		case <-s.disconnected:
			return
		case <-s.queries[control.Sample]:
			s.conn.Send(control.Message{Kind: control.Sample, Data: control.EncodeFixed(observer.Sample())})
		case <-s.queries[control.Snapshot]:
			snapshot := observer.Snapshot()
			snapshot.Waits = snapshot.Waits[:min(len(snapshot.Waits), mostWaits)]
			s.conn.Send(control.Message{Kind: control.Snapshot, Data: control.EncodeGob(snapshot)})
		case <-s.queries[control.Recording]:
			s.sendRecording()
		}
	}
}

// sendRecording does nothing unless the job is profiled or traced.
func (s *supervised) sendRecording() {
	s.mu.Lock()
	observer := s.observer
	s.mu.Unlock()
	if observer == nil || !s.self.Profile && !s.self.Trace {
		return
	}
	s.recording.Lock()
	defer s.recording.Unlock()
	for piece := range slices.Chunk(control.EncodeGob(observer.Recording()), pieceSize) {
		s.conn.Send(control.Message{Kind: control.Recording, Data: piece})
	}
	s.conn.Send(control.Message{Kind: control.Recording})
}
