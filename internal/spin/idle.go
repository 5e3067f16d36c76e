package spin

import (
	"runtime/metrics"
	"time"
)

// AwaitIdle reports whether it finds, within about so long, a moment at which the caller is the only goroutine that
// is not asleep. One that computes without pause never allows that, however little of a core the kernel gives it.
func AwaitIdle(patience time.Duration) bool {
	// A P that looks for work counts as running, as one does just after the caller wakes. So it looks several times.
	const looks = 16
	awake := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	for began := time.Now(); time.Since(began) < patience; time.Sleep(time.Millisecond) {
		for range looks {
			if metrics.Read(awake); awake[0].Value.Uint64()+awake[1].Value.Uint64() <= 1 {
				return true
			}
		}
	}
	return false
}
