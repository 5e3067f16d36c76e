package spin

import (
	"runtime"
	"runtime/metrics"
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
