package launcher

import (
	"fmt"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/report"
)

// A stallWatch gathers the ranks' samples between two ticks.
type stallWatch struct {
	detector report.Detector
	ticks    <-chan time.Time // nil if stalls go unreported
	samples  map[int]report.Sample
}

func newStallWatch(after time.Duration) stallWatch {
	w := stallWatch{detector: report.Detector{After: after}, samples: map[int]report.Sample{}}
	if after > 0 {
		w.ticks = time.Tick(w.detector.Interval())
	}
	return w
}

// takeSamples judges the answers since the last tick, and asks again.
func (s *supervisor) takeSamples(now time.Time) {
	if s.phase == killing {
		return
	}
	ranks, samples := s.inTheJob(), map[int]report.Sample{}
	headline := fmt.Sprintf("stalled: every rank has waited for %v, and nothing is moving", s.job.Stall)
	if s.allEntered {
		for _, rank := range ranks {
			samples[rank] = s.stalls.samples[rank]
		}
		s.broadcast(control.Message{Kind: control.Sample})
	} else {
		// Ranks in Init cannot be sampled. They get somewhere whenever another joins.
		ranks = append(ranks, s.pmi.inInit()...)
		for _, rank := range ranks {
			samples[rank] = report.Sample{Waiting: true, Activity: uint64(len(ranks))}
		}
		headline = fmt.Sprintf("stalled: ranks have waited in Init for %v", s.job.Stall)
	}
	clear(s.stalls.samples)
	if s.stalls.detector.Observe(now, samples) {
		s.explain(headline+"; the job goes on", report.DetectedStall)
	}
}

// explain prints where every rank stands, once they have said.
func (s *supervisor) explain(headline string, describe func([]report.RankStatus) string) {
	s.queryStatuses(describe, func(statuses string) { s.output.say(headline + statuses) })
}

// timedOut ends the job, once the ranks have said where they stand.
// A job whose ranks have all ended in time loses only what they left running, unless its hosts or its reader then hang.
func (s *supervisor) timedOut() {
	if !s.overtime && s.phase != killing && s.hostsLeft > 0 && s.ranks.allEnded() {
		s.overtime, s.timeout = true, time.After(silentEnd)
		s.broadcast(control.Message{Kind: control.Kill, Value: 1})
		return
	}
	f := new(jobFailure(statusTimeout, fmt.Sprintf("timed out after %v", s.job.Timeout)))
	if s.failure != nil || s.phase == killing || s.parent != nil {
		s.giveUp(*f)
		return
	}
	s.failure = f
	s.queryStatuses(report.Stall, func(statuses string) {
		f.text += statuses
		s.giveUp(*f)
	})
}

// A snapshotQuery gathers the ranks' snapshots, for all the reports that want them meanwhile.
type snapshotQuery struct {
	query
	replies map[int]report.Snapshot
	readers []func([]report.RankStatus)
}

// queryStatuses has read called with indented lines that each start with a newline.
func (s *supervisor) queryStatuses(describe func([]report.RankStatus) string, read func(statuses string)) {
	q := &s.snapshots
	q.readers = append(q.readers, func(statuses []report.RankStatus) {
		read("\n" + strings.TrimSuffix(describe(statuses), "\n") + s.unanswered())
	})
	if len(q.readers) > 1 {
		return
	}
	q.query, q.replies = s.ask(control.Snapshot), map[int]report.Snapshot{}
	if q.then = s.reportStatuses; len(q.awaited) == 0 {
		q.conclude()
	}
}

func (s *supervisor) takeSnapshot(m control.Message) {
	q := &s.snapshots
	if !q.awaited[m.Rank] {
		return
	}
	if snapshot, err := control.DecodeGob[report.Snapshot](m.Data); err == nil {
		q.replies[m.Rank] = snapshot
	}
	q.heard(m.Rank)
	q.stopWaitingFor(m.Rank)
}

func (s *supervisor) reportStatuses() {
	q := s.snapshots
	s.snapshots = snapshotQuery{}
	statuses := make([]report.RankStatus, s.roster.Ranks())
	for rank := range statuses {
		id := s.roster.Latest(rank)
		snapshot, answered := q.replies[id]
		stage := s.ranks.processes[id].stage
		switch status := &statuses[rank]; {
		case stage == started && s.pmi.began[id] && len(s.pmi.began) < s.pmi.size:
			status.State = report.Joining
		case stage == started && s.pmi.began[id]:
			status.State = report.UsesPMI
		case stage == started:
			status.State = report.NotJoined
		case stage == dead && !s.roster.Admitted(id):
			status.State = report.Withdrawn
		case stage == dead:
			status.State = report.Dead
		case stage != joined:
			status.State = report.Finished
		case answered:
			*status = report.RankStatus{State: report.Answered, Snapshot: snapshot}
		case !s.roster.Admitted(id):
			status.State = report.Unadmitted
		case !s.allEntered:
			status.State = report.Joining
		}
	}
	for _, read := range q.readers {
		read(statuses)
	}
}
