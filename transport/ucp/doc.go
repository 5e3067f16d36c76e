// Package ucp is the engine under package mpi, for use by itself. It turns transports, which
// only move bytes, into tagged and active messages, byte streams and remote memory, with matching,
// flow control and failure handling. It needs no launcher, and knows nothing of ranks.
//
// A [Worker] opens the transports and has an address. Give that address to another
// worker by any means, and [Worker.Connect] returns an [Endpoint], whose lanes take
// the best transports that reach it. Messages are sent and received on a [Channel],
// which both workers open with the same context number.
//
// # Clients and servers
//
// Programs that cannot swap addresses meet at a host and port: [Worker.Listen] on one
// side, and [Worker.Dial] on the other. The endpoints that come of it are like any
// other, and take the best transport too. Each also has a [Stream], which is a net.Conn.
//
// # Remote memory
//
// A worker exposes a [Memory], and sends its key to a peer by any means. That peer's
// [Endpoint.UnpackKey] returns a [RemoteMemory], which it reads and writes with no call by the owner.
//
// # Protocols
//
// A short message is eager: it leaves at once, against the receiver's credit. A long
// or synchronous one, or one without credit, goes by rendezvous: it stays with its sender
// until the receiver asks for it. So a worker holds about 64 MiB of unmatched messages at most.
//
// # Progress
//
// Any goroutine may call anything. One that blocks polls the transports itself, and
// sleeps if nothing comes for 200 µs, or up to 4 ms after a long spell of traffic. When
// none is blocked a background goroutine takes over, so a posted operation completes
// with no further call.
package ucp
