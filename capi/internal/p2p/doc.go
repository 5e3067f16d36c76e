// Package p2p implements point-to-point communication, and the calls on requests and statuses.
//
// The common calls have a fast path, for a contiguous buffer and a rank that has been used before, which goes straight to
// the engine's channel. Everything else is checked into a transfer, and goes through the core.
package p2p
