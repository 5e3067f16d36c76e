package polling

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/report"
)

// A RetryLog holds the calls that have come to nothing since the rank last moved any data.
// A stall report lists them with the calls that block, since a rank may be asleep between two tries.
type RetryLog struct {
	mu       sync.Mutex // guards what follows
	tries    uint64     // ever
	retries  []retry
	overhead time.Duration // ever
	// These are of the last sample.
	activity uint64
	observed time.Time
}

type retry struct {
	report.Wait // but for Waited
	first, last time.Time
}

// mostRetries bounds a loop whose tries all differ, as by their tag.
const mostRetries = 64

// Add notes a call that has just given up.
func (l *RetryLog) Add(w report.Wait) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tries++
	now := time.Now()
	began := now.Add(-w.Waited)
	w.Waited = 0
	if i := slices.IndexFunc(l.retries, func(r retry) bool { return r.Wait == w }); i >= 0 {
		l.retries[i].last = now
		return
	}
	if len(l.retries) == mostRetries {
		l.retries = slices.Delete(l.retries, 0, 1)
	}
	l.retries = append(l.retries, retry{w, began, now})
}

// What one try may cost, with the sleep and the wake-up that go with it. The race detector is allowed for.
const (
	pollCost = 200 * time.Microsecond
	waitCost = 2 * time.Millisecond
	// mostOverhead is the part of a core that may be put down to tries.
	mostOverhead = 0.25
)

// Observe returns, for a sample, how many tries have been noted and how much processor time may have gone on them.
// Brisk tries take as much as light work does, so they are excused only if the process is seen to sleep.
func (l *RetryLog) Observe(worker *engine.Worker, activity uint64, tries engine.Tries) (count uint64, overhead time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	cost := time.Duration(tries.Polls)*pollCost + time.Duration(tries.Waits)*waitCost
	switch {
	case activity != l.activity:
		l.activity, l.retries = activity, nil
	case cost > 0 && worker.AwaitIdle(20*time.Millisecond):
		l.overhead += min(cost, time.Duration(mostOverhead*float64(time.Since(l.observed))))
	}
	l.observed = time.Now()
	return l.tries, l.overhead
}

// Any reports whether [RetryLog.Merge] would have a retry to consider.
func (l *RetryLog) Any(activity uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return activity == l.activity && len(l.retries) > 0
}

// Merge adds the retries to the waits that block now, unless the rank has moved data since its last sample.
// Busy says that it may be computing between them.
func (l *RetryLog) Merge(waits []report.Wait, activity uint64, busy bool) []report.Wait {
	l.mu.Lock()
	defer l.mu.Unlock()
	if activity != l.activity {
		return waits
	}
	for _, r := range l.retries {
		i := slices.IndexFunc(waits, func(w report.Wait) bool {
			w.Waited = 0
			return w == r.Wait
		})
		if i < 0 && time.Since(r.last) > report.ShortPause+r.last.Sub(r.first) {
			continue // it has been silent for longer than it went on
		}
		if i < 0 {
			i, waits = len(waits), append(waits, r.Wait)
		}
		waits[i].Retrying, waits[i].Busy, waits[i].Waited = true, busy, max(waits[i].Waited, time.Since(r.first))
	}
	return waits
}

// IsComputing watches the process for a moment. It goes by processor time alone: to the scheduler, a goroutine
// that is busy in system calls or in C looks like one that is blocked there.
func IsComputing() bool {
	const interval = 100 * time.Millisecond
	before := CPUTime()
	time.Sleep(interval)
	return CPUTime()-before > interval/20 // it may be starved
}

// CPUTime is the processor time that the process has used.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
