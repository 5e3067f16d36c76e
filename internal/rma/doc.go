// Package rma is remote memory: a worker exposes a [Memory], and its peers read and write it through a
// [RemoteMemory], with no call by the owner. It knows nothing of tags. Package ucp documents what its calls promise.
//
// An access takes the best of three ways. On one host it is a load or a store (mapping.go). With an RDMA
// device it is the device's (device.go). Otherwise it is an active message (emulation.go) to the owner's [Service].
package rma

import "errors"

// The causes of failure, beside the engine's.
var (
	ErrOutOfBounds = errors.New("out of bounds")
	ErrStaleKey    = errors.New("the key is stale")
)
