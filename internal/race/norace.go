//go:build !race

package race

// Sending marks the point before a message leaves.
func Sending() {}

// Received marks the point after a message has arrived.
func Received() {}
