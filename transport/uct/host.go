package uct

import "os"

// HostMemory is memory that a launcher has given to all the workers of a job on one host, so
// that no pair of them has to set up its own. A transport that cannot use it does without.
//
// An endpoint that runs through it does not hear of its peer's death, so it needs [Config.Patient].
type HostMemory struct {
	// File is a memfd that allows sealing, and was empty when the first worker got it.
	// Whoever holds it counts as having the key. It is needed only during Open.
	File *os.File
	// Index is this worker's number among the Workers that share it. Each serves once:
	// a worker that comes in another's place does without.
	Index, Workers int
}

// An Opener is an Endpoint that may be able to connect with no answer from its peer.
type Opener interface {
	// OpenNow may follow Connect at once. If it returns true the endpoint
	// is connected, and its receiver does not get Connected.
	OpenNow() bool
}
