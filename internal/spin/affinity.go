package spin

import (
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// homeCPU is 1 + the index that SetHomeCPU was given, or 0.
var homeCPU atomic.Int64

// SetHomeCPU is for a host with more processes than cores. It gives this process a home CPU:
// the one with this index among those allowed, modulo their number. A poller that finds its
// core shared moves to its home CPU, but is not bound there. The kernel is slow to even
// out threads that only yield, and the fullest core sets the pace.
func SetHomeCPU(index int) { homeCPU.Store(1 + int64(index)) }

// An affinity says when a poller next checks that it is on its home CPU.
type affinity struct{ next, interval time.Duration }

// check backs off while the kernel keeps moving the thread away, for which it will have a reason.
func (a *affinity) check(now time.Duration) {
	const shortest, longest = 2 * time.Millisecond, time.Second
	index := homeCPU.Load()
	if index == 0 || now < a.next {
		return
	}
	if cpu.MoveTo(int(index - 1)) {
		a.interval *= 2
	} else {
		a.interval -= a.interval / 8
	}
	a.interval = min(max(a.interval, shortest), longest)
	a.next = now + a.interval
}
