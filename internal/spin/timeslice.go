package spin

import (
	"runtime"
	"time"
)

// A TimeSlice keeps Go from preempting a goroutine that does little but poll. After 10 ms on
// one P that costs a signal and a wake-up, and often leaves the goroutine on another
// thread, which the kernel has put on a peer's core. A voluntary turn through the
// scheduler starts the 10 ms anew. Its zero value is ready. It is not safe for concurrent use.
type TimeSlice struct {
	waits   uint
	renewed time.Duration
}

// Due counts a wait, and reports whether to call [Renew] before it.
func (s *TimeSlice) Due() bool {
	const waitsPerLook = 32
	s.waits++
	return s.waits%waitsPerLook == 0 && s.IsOld()
}

// IsOld is Due for a caller that has time to read the clock.
func (s *TimeSlice) IsOld() bool {
	const lifetime = 3 * time.Millisecond
	now := time.Since(epoch)
	if now-s.renewed < lifetime {
		return false
	}
	s.renewed = now
	// A P whose own queue is never empty seldom looks at the global one. Another must be there to.
	return runtime.GOMAXPROCS(0) > 1
}
