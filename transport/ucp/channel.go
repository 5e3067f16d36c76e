package ucp

import "github.com/gorun-mpi/gorun/internal/engine"

// A Channel is a space in which messages match: those sent on it are received on
// the peer's channel with the same context, and on no other.
type Channel engine.Channel

func (ch *Channel) inner() *engine.Channel { return (*engine.Channel)(ch) }

// ChannelConfig sets up a channel. All workers should give one context the same class.
type ChannelConfig struct {
	// Class is [Metered] unless it is set.
	Class Class
}

// A Class says how a channel's messages are limited.
type Class uint8

// The classes.
const (
	// Metered messages need the receiver's credit, which bounds what it holds unmatched.
	Metered Class = iota
	// Unmetered messages never wait for credit. Their protocol must bound them itself.
	Unmetered
)

// OpenChannel opens the channel with this context. What arrives for a context that
// is not open is dropped, so open it before a peer can send, and never reuse one.
// The highest context is the worker's own.
func (w *Worker) OpenChannel(context uint64, config ChannelConfig) (*Channel, error) {
	ch, err := w.inner.OpenChannel(context, engine.ChannelConfig{
		Class: engine.Class(config.Class), Explain: func(e *engine.OpError) error { return public(e) },
	})
	return (*Channel)(ch), err
}

// Close lets posted operations complete, and drops all other messages. No handler
// starts after it, and new operations fail with [ErrClosed].
func (ch *Channel) Close() { ch.inner().Close() }

// Revoke fails every pending and later operation with [ErrRevoked], and lets go of
// their buffers at once. It does not tell the peers.
func (ch *Channel) Revoke() { ch.inner().Revoke() }
