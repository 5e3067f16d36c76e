package backstage

// An Outage is what a supervised worker knows of a peer that it waits for in vain. The
// worker asks, by each one, to be told whether that peer's process is running.
type Outage struct {
	// Peer is the id of the other worker.
	Peer uint64
	// Cause is nil while nothing says that the link is at fault.
	Cause error
	// Final says that the link is broken, or has failed for the whole timeout, although the peer runs.
	Final bool
}
