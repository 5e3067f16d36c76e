//go:build !linux || portable

package cpu

import "runtime"

// Yield offers this core to other work, as far as pure Go can on this system.
func Yield() { runtime.Gosched() }
