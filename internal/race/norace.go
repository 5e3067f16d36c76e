//go:build !race

package race

// Enabled says that the race detector is on.
const Enabled = false

// Sending marks the point before a message leaves.
func Sending() {}

// Received marks the point after a message has arrived.
func Received() {}
