package spin

import (
	"runtime"
	"runtime/metrics"
	"time"
)

// Saturated reports whether goroutines are queuing for a P, and there is another P for them than the caller's.
func Saturated() bool {
	return count("/sched/goroutines/runnable:goroutines") > 0 && runtime.GOMAXPROCS(0) > 1
}

// computing reports whether a goroutine other than the caller has a P.
func computing() bool { return count("/sched/goroutines/running:goroutines") > 1 }

func count(metric string) uint64 {
	sample := [...]metrics.Sample{{Name: metric}}
	metrics.Read(sample[:])
	return sample[0].Value.Uint64()
}

// AwaitIdle reports whether it finds, within about so long, a moment at which the caller is the only goroutine that
// is not asleep. One that computes without pause never allows that, however little of a core the kernel gives it.
//
// The scheduler does not tell a goroutine that works in a system call from one that sleeps there. A poller makes
// its calls with lock held, so a moment counts only if nobody else holds that lock or waits for it. Of other calls the kernel
// is asked: each thread must be seen asleep. They need not be so at once, since the caller's own steps wake the runtime's.
func AwaitIdle(lock *Mutex, timeout time.Duration) bool {
	var unseen []string // the threads that have not been seen asleep
	for began := time.Now(); time.Since(began) < timeout; time.Sleep(time.Millisecond) {
		if !isSchedulerIdle(lock) {
			continue
		}
		if count("/sched/goroutines/not-in-go:goroutines") == 0 {
			return true
		}
		if unseen == nil {
			unseen = threads()
		}
		// A thread also sleeps while its goroutine, back from a call, waits for a P.
		if unseen = stillAwake(unseen); unseen == nil && isSchedulerIdle(lock) {
			return true
		}
	}
	return false
}

func isSchedulerIdle(lock *Mutex) bool {
	// A P that looks for work counts as running, as one does just after the caller wakes. So it looks several times.
	const looks = 16
	awake := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	for look := 0; look < looks && lock.TryLock(); look++ {
		metrics.Read(awake)
		idle := awake[0].Value.Uint64()+awake[1].Value.Uint64() <= 1 && !lock.Wanted()
		if lock.Unlock(); idle {
			return true
		}
	}
	return false
}
