// Package tcpwatch finds that a host has vanished while a TCP connection has data in flight.
//
// Keep-alive probes do not run then, and TCP_USER_TIMEOUT also gives up on a stopped
// process whose buffer is full. So this package asks the kernel whether the host answers.
package tcpwatch

// A Delivery is how a TCP connection stands with what was written to it.
type Delivery struct {
	// Pending says that the peer's host has yet to acknowledge some, and Overdue that it should have answered.
	Pending, Overdue bool
	// Tries changes when the kernel asks again, and Answers when the peer's does answer.
	Tries, Answers uint64
}
