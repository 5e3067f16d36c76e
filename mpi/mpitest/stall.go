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
func (r *run) watch(t testing.TB, ended <-chan struct{}) {
	detector := report.Detector{After: stallTime}
	ticker := time.NewTicker(detector.Interval())
	defer ticker.Stop()
	for {
		select {
		case <-ended:
			return
		case now := <-ticker.C:
			if detector.Observe(now, r.pulses()) {
				text := fmt.Sprintf("mpitest: %s: every rank has waited for %v, and nothing moves:\n%s", t.Name(), stallTime, report.Stall(r.standings()))
				t.Log(text)
				// Without -v the log is shown only when the test ends, which it may never do.
				if !testing.Verbose() || stallOutput != os.Stderr {
					_, _ = io.WriteString(stallOutput, text)
				}
			}
		}
	}
}

func (r *run) pulses() map[int]report.Pulse {
	pulses := map[int]report.Pulse{}
	for index, rank := range r.ranks {
		switch observer, state := rank.standing(); state {
		case report.Answered:
			pulses[index] = observer.Pulse()
		case report.Joining:
			pulses[index] = report.Pulse{}
		default:
		}
	}
	return pulses
}

func (r *run) standings() []report.Standing {
	standings := make([]report.Standing, len(r.ranks))
	for index, rank := range r.ranks {
		observer, state := rank.standing()
		if standings[index].State = state; state == report.Answered {
			standings[index].Snapshot = observer.Snapshot()
		}
	}
	return standings
}

func (r *rank) Observe(observer report.Observer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.observer = observer
}

func (r *rank) standing() (report.Observer, report.State) {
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
