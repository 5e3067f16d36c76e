//go:build race

package race

import (
	"runtime"
	"unsafe"
)

// Enabled says that the race detector is on.
const Enabled = true

var messages byte

// Sending marks the point before a message leaves.
func Sending() { runtime.RaceReleaseMerge(unsafe.Pointer(&messages)) }

// Received marks the point after a message has arrived.
func Received() { runtime.RaceAcquire(unsafe.Pointer(&messages)) }
