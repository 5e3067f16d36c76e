// Package engine turns lanes, which only move packets, into tagged and active messages with
// matching, flow control and failure handling. It knows nothing of ranks. Package ucp
// documents what its calls promise, and docs/architecture.md follows a message through it.
//
// A [Worker] has an [Endpoint] for each peer, and a [Channel] for each context. What a user waits for
// is an operation. The bytes are moved by an outbound or an inbound, which may outlive it.
//
//	send.go, receive.go, active.go   the calls
//	protocol.go                      which protocol a message takes
//	eager.go, rendezvous*.go         the protocols, each from both sides
//	direct.go, transfer.go, heap.go  the rendezvous that copies once, and its memory
//	dispatch.go                      from an arriving packet to its protocol
//
// The worker's [progress.Driver] is the one lock, and guards everything. An exported method takes it, unless
// its name ends in Locked or Unlocking. All other functions are called with it. Those whose names end
// in Unlocking let go of it for a while, so that anything may have changed when they return.
package engine
