package bootstrap

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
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

// questions are those that a rank has yet to answer. Each kind waits once at
// most, so a rank that was stopped for an hour does not answer for all of it.
type questions struct{ pulse, snapshot, recording chan struct{} }

func newQuestions() questions {
	return questions{make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{}, 1)}
}

// note ignores a kind that is no question.
func (q questions) note(kind control.Kind) {
	var pending chan struct{}
	switch kind {
	case control.Pulse:
		pending = q.pulse
	case control.Snapshot:
		pending = q.snapshot
	case control.Recording:
		pending = q.recording
	}
	select {
	case pending <- struct{}{}:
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
		case <-s.deaf:
			return
		case <-s.questions.pulse:
			data, _ := binary.Append(nil, binary.LittleEndian, observer.Pulse()) // its size is fixed
			s.conn.Send(control.Message{Kind: control.Pulse, Data: data})
		case <-s.questions.snapshot:
			snapshot := observer.Snapshot()
			snapshot.Waits = snapshot.Waits[:min(len(snapshot.Waits), mostWaits)]
			s.conn.Send(control.Message{Kind: control.Snapshot, Data: encodeAnswer(snapshot)})
		case <-s.questions.recording:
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
	for piece := range slices.Chunk(encodeAnswer(observer.Recording()), pieceSize) {
		s.conn.Send(control.Message{Kind: control.Recording, Data: piece})
	}
	s.conn.Send(control.Message{Kind: control.Recording})
}

func encodeAnswer[T report.Snapshot | report.Recording](answer T) []byte {
	var b bytes.Buffer
	if err := gob.NewEncoder(&b).Encode(answer); err != nil {
		panic(err) // only a field of a type that gob lacks can cause this
	}
	return b.Bytes()
}

// DecodeAnswer reads the data of a [control.Snapshot], or the joined pieces of a [control.Recording].
func DecodeAnswer[T report.Snapshot | report.Recording](data []byte) (answer T, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&answer)
	return answer, err
}

// DecodePulse reads the data of a [control.Pulse]. A malformed one counts as no answer.
func DecodePulse(data []byte) (pulse report.Pulse) {
	_, _ = binary.Decode(data, binary.LittleEndian, &pulse)
	return pulse
}
