//go:build !linux && !darwin

package tcpwatch

import "time"

// Inspect finds nothing: the kernel's own limits hold.
func Inspect(int) Delivery { return Delivery{} }

// LimitSilence does nothing, likewise.
func LimitSilence(int, time.Duration) {}
