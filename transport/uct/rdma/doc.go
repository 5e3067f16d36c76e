//go:build rdma && linux

// Package rdma is the transport for InfiniBand and RoCE v2. It needs the build tag
// rdma, cgo and rdma-core. It has been tested on Soft-RoCE only.
//
// # Messages
//
// An endpoint is a reliable-connected queue pair, so an interface is only a
// [uct.Pairer]. All its queue pairs share one receive queue and one completion queue. A
// short message travels inside its work request, and few of those ask for a
// completion. A longer one is copied through registered slots.
//
// The first frame each way proves the key. The last says goodbye. A peer that dies
// says nothing, so a quiet one is probed with an empty write, which its device
// acknowledges even while the process is stopped.
//
// # Remote access
//
// An interface is also a [uct.Registrar]. A refused access destroys the queue pair that
// carried it, so accesses have a queue pair of their own, which is made on first use and
// replaced after a refusal. Messages never notice.
//
// No registration is cached, so none can outlive its memory.
package rdma
