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
	// Due reads the clock after every stride waits, of which left are still to come.
	left, stride    int
	looked, renewed time.Duration
}

// Due counts a wait, and reports whether to call [Renew] before it. It is inlined.
func (s *TimeSlice) Due() bool {
	s.left--
	return s.left < 0 && s.IsOld()
}

// IsOld is Due for a caller that has time to read the clock.
func (s *TimeSlice) IsOld() bool { return s.isOldAt(time.Since(epoch)) }

func (s *TimeSlice) isOldAt(now time.Duration) bool {
	const lifetime, betweenLooks, longestStride = 5 * time.Millisecond, 500 * time.Microsecond, 31
	// A caller that computes between its waits would be preempted before it had made many.
	if s.stride = min(2*s.stride+1, longestStride); now-s.looked > betweenLooks {
		s.stride = 0
	}
	s.left, s.looked = s.stride, now
	if now-s.renewed < lifetime {
		return false
	}
	s.renewed = now
	// A P whose own queue is never empty seldom looks at the global one. Another must be there to.
	return runtime.GOMAXPROCS(0) > 1
}
