package record

import (
	"runtime"
	"strings"
	"time"
)

// A sampler finds how much of a rank's time in calls is no loss, since another goroutine computes meanwhile.
// While a call is under way it looks at the goroutines now and then, and each look decides for the time in
// calls since the one before. Processor time could not tell: a waiting call spins, and a starved rank gets little.
type sampler struct {
	// The recorder's lock guards these.
	timer      *time.Timer
	running    bool
	decided    time.Duration // of the time in calls
	overlapped time.Duration // of that

	// These belong to the look that is under way.
	stacks []runtime.StackRecord
	// While the program has a single goroutine, and the process so many, some looks are skipped: each stops the world.
	goroutines, skips int
}

const (
	samplePause = 10 * time.Millisecond
	// goroutinePause lengthens it for each goroutine, to keep the looks to about a hundredth of the time.
	goroutinePause = 100 * time.Microsecond
	mostSkips      = 10
)

// startSampling is called with the lock.
func (r *Recorder) startSampling() {
	switch s := &r.sampler; {
	case s.running:
	case s.timer == nil:
		s.running, s.timer = true, time.AfterFunc(samplePause, r.sample)
	default:
		s.running = true
		s.timer.Reset(samplePause)
	}
}

func (r *Recorder) sample() {
	s := &r.sampler
	r.mu.Lock()
	s.running = r.inCalls > 0
	running, upTo := s.running, r.timeInCalls(time.Since(r.start))
	r.mu.Unlock()
	if !running {
		return
	}
	calling, computing := s.look()

	r.mu.Lock()
	defer r.mu.Unlock()
	if calling { // or else the call has returned, and it may be its own goroutine that computes
		if computing {
			s.overlapped += upTo - s.decided
		}
		s.decided = upTo
	}
	s.timer.Reset(samplePause + time.Duration(s.goroutines)*goroutinePause)
}

// look reports whether one of the program's goroutines is in a call, and whether another computes.
func (s *sampler) look() (calling, computing bool) {
	goroutines := runtime.NumGoroutine()
	if s.skips > 0 && goroutines == s.goroutines {
		s.skips--
		return true, false
	}
	n, fits := runtime.GoroutineProfile(s.stacks)
	for !fits {
		s.stacks = make([]runtime.StackRecord, 2*n)
		n, fits = runtime.GoroutineProfile(s.stacks)
	}
	var count [states]int
	for i := range n {
		count[stateOf(functions(s.stacks[i].Stack()))]++
	}
	if s.goroutines, s.skips = goroutines, 0; n-count[internal] <= 1 {
		s.skips = mostSkips
	}
	return count[inCall] > 0, count[busy] > 0
}

func functions(stack []uintptr) (names []string) {
	frames := runtime.CallersFrames(stack)
	for more := len(stack) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		names = append(names, frame.Function)
	}
	return names
}

// A state is what a goroutine is doing.
type state int

const (
	internal state = iota // it is not the program's
	inCall
	blocked
	busy
	states
)

// stateOf takes a stack, innermost function first. When the main goroutine sleeps or is in a system
// call, that is its work, as it is in a program with no other. Any other may be so for the whole job.
func stateOf(stack []string) state {
	var isProgram, isHandler, isMain, sleeps bool
	for _, function := range stack {
		if callName(function) != "" {
			return inCall
		}
		if !isRuntime(function) {
			isProgram = !isOurs(function) // the outermost decides
		}
		isHandler = isHandler || strings.Contains(function, "(*Comm).Handle.func")
		isMain = isMain || function == "runtime.main"
		sleeps = sleeps || function == "time.Sleep"
	}
	switch {
	case !isProgram && !isHandler:
		return internal
	case sleeps || hasPrefix(stack[0], "syscall.", "golang.org/x/sys/unix.", "internal/runtime/syscall"):
		if isMain {
			return busy
		}
		return blocked
	case hasPrefix(stack[0], "runtime.gopark", "runtime.notetsleepg", "os/signal."):
		return blocked
	default:
		return busy
	}
}
