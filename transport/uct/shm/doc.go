// Package shm is the transport between workers of one Linux host.
//
// Each pair shares one small ring for each direction. A short message is one cache
// line that carries its own flag. Long payloads go through the sender's bulk
// area, in pieces, so that both cores copy at once. While both sides are awake,
// messages cost no system call. All the memory is in sealed memfds, so no file
// is made, and neither /dev/shm nor ptrace is needed.
//
// Workers that have the same [uct.HostMemory] keep all of that in it, and connect without
// a system call. A pair's first records go into a starter of a few lines, so its rings cost
// no page unless it goes on. A worker polls only a few busy rings, and hears of the rest
// by its news flags. A datagram wakes it if it has said that it is going to sleep.
//
// Any other two workers meet on an abstract Unix socket, prove the key, and pass each other
// memfds of their own. That socket stays open. A byte on it wakes a sleeper, and its end tells of the peer's death.
//
// An interface is also a [uct.Sharer].
package shm

import "github.com/gorun-mpi/gorun/transport/uct"

// Transport reaches other workers that share this kernel and network namespace.
type Transport struct{}

var _ uct.Transport = Transport{}

// Name returns "shm".
func (Transport) Name() string { return "shm" }
