package spin

import (
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// seat is 1 + the process's place in its crowd, or 0.
var seat atomic.Int64

// TakeSeat gives this process a place among those that take turns on the cores. They are
// dealt round the cores, and a poller that finds itself in a crowd elsewhere goes back to its
// own. The kernel is slow to even out threads that only yield, and the fullest core sets the pace.
func TakeSeat(place int) { seat.Store(1 + int64(place)) }

// A homing is when a poller next checks its seat.
type homing struct{ next, interval time.Duration }

// check backs off while the kernel keeps moving the thread away, for which it will have a reason.
func (h *homing) check(now time.Duration) {
	const shortest, longest = 2 * time.Millisecond, time.Second
	place := seat.Load()
	if place == 0 || now < h.next {
		return
	}
	if cpu.MoveTo(int(place - 1)) {
		h.interval *= 2
	} else {
		h.interval -= h.interval / 8
	}
	h.interval = min(max(h.interval, shortest), longest)
	h.next = now + h.interval
}
