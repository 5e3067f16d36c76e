package mpitest

import (
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/gorun-mpi/gorun/internal/report"
)

// These are variables for this package's tests.
var (
	stallTime             = report.DefaultStall
	stallOutput io.Writer = os.Stderr
)

// watch reports stalls until ended is closed.
func (r *run) watch(ended <-chan struct{}) {
	detector := report.Detector{After: r.stallTime}
	ticker := time.NewTicker(detector.Interval())
	defer ticker.Stop()
	for {
		select {
		case <-ended:
			return
		case <-ticker.C:
			// Not the tick's own time, which is long past if this goroutine was held up.
			if samples := r.samples(); detector.Observe(time.Now(), samples) {
				r.onStall(fmt.Sprintf("every rank has waited for %v, and nothing moves:\n%s", r.stallTime, report.DetectedStall(r.statuses())))
			}
		}
	}
}

func logStall(t testing.TB, text string) {
	text = fmt.Sprintf("mpitest: %s: %s", t.Name(), text)
	t.Log(text)
	// Without -v the log is shown only when the test ends, which it may never do.
	if !testing.Verbose() || stallOutput != os.Stderr {
		_, _ = io.WriteString(stallOutput, text)
	}
}

// latest returns the last process to have each world rank.
func (r *run) latest() (ranks []*rank) {
	for _, rank := range r.all() {
		if self := rank.Self(); self.Newcomer {
			ranks[self.Rank] = rank
		} else {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func (r *run) samples() map[int]report.Sample {
	samples := map[int]report.Sample{}
	var cpu, overhead time.Duration
	for index, rank := range r.latest() {
		switch observer, state := rank.status(); state {
		case report.Answered:
			sample := observer.Sample()
			samples[index], cpu, overhead = sample, max(cpu, sample.CPU), overhead+sample.Overhead
		case report.Joining:
			samples[index] = report.Sample{}
		default:
		}
	}
	// The ranks share one process, whose time includes the tries of them all.
	for index, sample := range samples {
		sample.CPU, sample.Overhead = cpu, overhead
		samples[index] = sample
	}
	return samples
}

func (r *run) statuses() []report.RankStatus {
	ranks := r.latest()
	statuses := make([]report.RankStatus, len(ranks))
	for index, rank := range ranks {
		observer, state := rank.status()
		if statuses[index].State = state; state == report.Answered {
			statuses[index].Snapshot = observer.Snapshot()
		}
	}
	return statuses
}

func (r *rank) Observe(observer report.Observer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.observer = observer
}

func (r *rank) status() (report.Observer, report.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.dead:
		return nil, report.Dead
	case r.left:
		return nil, report.Finished
	case r.observer == nil:
		return nil, report.Joining
	default:
		return r.observer, report.Answered
	}
}
