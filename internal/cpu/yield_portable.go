//go:build !linux || portable

package cpu

import (
	"runtime"
	"time"
)

// Yield offers this core to other work, as far as pure Go can on this system.
func Yield() { runtime.Gosched() }

// Move puts this thread on another of its cores, where the system lets it.
func Move() {}

// MoveTo is Move to the core that has this index among the thread's. It reports whether it moved.
func MoveTo(int) bool { return false }

// Nap sleeps for a moment.
func Nap(length time.Duration) { time.Sleep(length) }
