package launcher

import (
	"fmt"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/report"
)

// answerTime is how long ranks may still take to answer, after the last that did.
const answerTime = 1500 * time.Millisecond

// A stallWatch gathers the ranks' pulses between two ticks.
type stallWatch struct {
	detector report.Detector
	ticks    <-chan time.Time // nil if stalls go unreported
	pulses   map[int]report.Pulse
}

func newStallWatch(after time.Duration) stallWatch {
	w := stallWatch{detector: report.Detector{After: after}, pulses: map[int]report.Pulse{}}
	if after > 0 {
		w.ticks = time.Tick(w.detector.Interval())
	}
	return w
}

// takePulses judges the answers since the last tick, and asks again.
func (s *supervisor) takePulses(now time.Time) {
	if s.phase == killing {
		return
	}
	ranks, pulses := s.roster.between(joined, joined), map[int]report.Pulse{}
	headline := fmt.Sprintf("stalled: every rank has waited for %v, and nothing is moving", s.job.Stall)
	if s.seed.Whole() {
		for _, rank := range ranks {
			pulses[rank] = s.stalls.pulses[rank]
		}
		s.broadcast(control.Message{Kind: control.Pulse})
	} else {
		// Ranks in Init have no pulse. They get somewhere whenever another joins.
		for _, rank := range ranks {
			pulses[rank] = report.Pulse{Waiting: true, Activity: uint64(len(ranks))}
		}
		headline = fmt.Sprintf("stalled: ranks have waited in Init for %v", s.job.Stall)
	}
	clear(s.stalls.pulses)
	if s.stalls.detector.Observe(now, pulses) {
		s.explain(headline + "; the job goes on")
	}
}

// explain prints where every rank stands, once they have said.
func (s *supervisor) explain(headline string) {
	s.inquire(func(standings string) { s.output.say(headline + standings) })
}

// timedOut ends the job, once the ranks have said where they stand.
func (s *supervisor) timedOut() {
	v := &verdict{statusTimeout, fmt.Sprintf("timed out after %v", s.job.Timeout)}
	if s.verdict != nil || s.phase == killing {
		s.giveUp(*v)
		return
	}
	s.verdict = v
	s.inquire(func(standings string) {
		v.text += standings
		s.giveUp(*v)
	})
}

// An inquiry is a round of snapshots.
type inquiry struct {
	awaited   map[int]bool
	snapshots map[int]report.Snapshot
	deadline  <-chan time.Time
	readers   []func(standings string) // empty unless one is under way
}

// inquire has read called with indented lines that each start with a newline.
func (s *supervisor) inquire(read func(standings string)) {
	q := &s.inquiry
	if q.readers = append(q.readers, read); len(q.readers) > 1 {
		return
	}
	q.awaited, q.snapshots, q.deadline = s.ask(control.Snapshot), map[int]report.Snapshot{}, time.After(answerTime)
	if len(q.awaited) == 0 {
		s.concludeInquiry()
	}
}

// ask puts a question to the ranks between Init and Finalize, and returns them.
func (s *supervisor) ask(question control.Kind) map[int]bool {
	asked := map[int]bool{}
	if s.seed != nil && s.seed.Whole() {
		for _, rank := range s.roster.between(joined, joined) {
			asked[rank] = true
		}
		s.broadcast(control.Message{Kind: question})
	}
	return asked
}

func (s *supervisor) takeSnapshot(m control.Message) {
	q := &s.inquiry
	if !q.awaited[m.Rank] {
		return
	}
	if snapshot, err := bootstrap.DecodeAnswer[report.Snapshot](m.Data); err == nil {
		q.snapshots[m.Rank] = snapshot
	}
	q.deadline = time.After(answerTime)
	s.expectNoSnapshot(m.Rank)
}

func (s *supervisor) expectNoSnapshot(rank int) {
	if delete(s.inquiry.awaited, rank); len(s.inquiry.awaited) == 0 {
		s.concludeInquiry()
	}
}

func (s *supervisor) concludeInquiry() {
	q := s.inquiry
	if len(q.readers) == 0 {
		return
	}
	s.inquiry = inquiry{}
	standings := make([]report.Standing, len(s.hostOf))
	for rank, stage := range s.roster.stages {
		snapshot, answered := q.snapshots[rank]
		switch standing := &standings[rank]; {
		case stage == started:
			standing.State = report.NotJoined
		case stage == dead:
			standing.State = report.Dead
		case stage != joined:
			standing.State = report.Finished
		case answered:
			*standing = report.Standing{State: report.Answered, Snapshot: snapshot}
		case !s.seed.Whole():
			standing.State = report.Joining
		}
	}
	text := "\n" + strings.TrimSuffix(report.Stall(standings), "\n") + s.unanswered()
	for _, read := range q.readers {
		read(text)
	}
}
