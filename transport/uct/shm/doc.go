// Package shm is the transport between workers of one Linux host.
//
// Two workers meet on an abstract Unix socket, prove the key, and pass each other
// sealed memfds. So no file is made, and neither /dev/shm nor ptrace is needed.
//
// Each pair shares one small ring for each direction. A short message is one cache
// line that carries its own flag. Long payloads go through the sender's one bulk
// area, in pieces, so that both cores copy at once.
//
// The socket stays open. A byte on it wakes a peer that has said it is going to
// sleep, and its end tells of the peer's death. While both sides are awake,
// messages cost no system call.
//
// An interface is also a [uct.Sharer].
package shm

import "github.com/gorun-mpi/gorun/transport/uct"

// Transport reaches other workers that share this kernel and network namespace.
type Transport struct{}

var _ uct.Transport = Transport{}

// Name returns "shm".
func (Transport) Name() string { return "shm" }
