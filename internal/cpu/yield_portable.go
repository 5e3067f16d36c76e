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

// Nap sleeps for a moment.
func Nap(length time.Duration) { time.Sleep(length) }
