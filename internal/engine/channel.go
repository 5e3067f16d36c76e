package engine

import (
	"errors"
	"fmt"
)

// A Channel is a space in which messages match: those sent on it are received on
// the peer's channel with the same context, and on no other.
type Channel struct {
	worker  *Worker
	context uint64
	config  ChannelConfig
	// err is what new operations fail with.
	err error

	posted     postedReceives
	probes     list[operation]
	unexpected unexpectedMessages
	wildcards  wildcardFaults
	active     activeState
}

// ChannelConfig sets up a channel. All workers should give one context the same class.
type ChannelConfig struct {
	// Class is [Metered] unless it is set.
	Class Class

	// Explain rewrites the error of a request. It must not call the worker.
	Explain func(*OpError) error
	// OnSlow is called by a goroutine whose wait on the channel is turning out long,
	// and always before it sleeps. It must not call the worker.
	OnSlow func()
}

// A Class says how a channel's messages are limited.
type Class uint8

// The classes.
const (
	// Metered messages need the receiver's credit, which bounds what it holds unmatched.
	Metered Class = iota
	// Unmetered messages never wait for credit. Their protocol must bound them itself.
	Unmetered
	// Control messages are unmetered, and flow on while the worker drains.
	Control
)

// OpenChannel opens the channel with this context. What arrives for a context that
// is not open is dropped, so open it before a peer can send, and never reuse one.
// The highest context is the worker's own.
func (w *Worker) OpenChannel(context uint64, config ChannelConfig) (*Channel, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return nil, fmt.Errorf("ucp: open channel: the worker is %w", ErrClosed)
	case w.channels.find(context) != nil:
		return nil, fmt.Errorf("ucp: open channel: context %#x is open already", context)
	}
	ch := &Channel{worker: w, context: context, config: config}
	w.channels.add(ch)
	return ch, nil
}

// Close lets posted operations complete, and drops all other messages. No handler
// starts after it, and new operations fail with [ErrClosed].
func (ch *Channel) Close() {
	ch.worker.mu.Lock()
	defer ch.worker.mu.Unlock()
	ch.stop(ErrClosed)
	ch.retire()
}

// Revoke fails every pending and later operation with [ErrRevoked], and lets go of
// their buffers at once. It does not tell the peers.
func (ch *Channel) Revoke() {
	ch.worker.mu.Lock()
	defer ch.worker.mu.Unlock()
	if ch.err == nil {
		ch.fail(ErrRevoked)
	} else {
		ch.failPending(ErrRevoked)
	}
}

// stop turns away all that is not yet matched.
func (ch *Channel) stop(cause error) {
	ch.err = cause
	for _, m := range ch.unexpected.inOrder.snapshot(nil) {
		m.discard()
	}
	ch.active.stop()
	for _, probe := range ch.probes.snapshot(nil) {
		probe.unpost(cause)
	}
	ch.worker.announce()
}

func (ch *Channel) fail(cause error) {
	ch.stop(cause)
	ch.failPending(cause)
}

func (ch *Channel) failPending(cause error) {
	ch.worker.pools.claims.Release() // a program that revokes may abandon its requests, done or not
	ch.failWaiting(cause, func(*operation) bool { return true })
	for _, ep := range ch.worker.endpointList() {
		ep.abandon(ch, cause)
	}
}

// retire forgets a closed channel once its last receive has matched.
func (ch *Channel) retire() {
	if ch.err != nil && ch.posted.empty() && errors.Is(ch.err, ErrClosed) {
		ch.worker.channels.remove(ch)
	}
}

// waiting lists the receives and probes that have not matched.
func (ch *Channel) waiting() []*operation {
	return ch.probes.snapshot(ch.posted.snapshot())
}

func (ch *Channel) failWaiting(cause error, doomed func(*operation) bool) {
	for _, op := range ch.waiting() {
		if doomed(op) {
			op.unpost(cause)
		}
	}
}

func (ch *Channel) explain(err error) error {
	if failure, ok := err.(*OpError); ok && ch.config.Explain != nil { //nolint:errorlint // a wrapped one has been explained
		return ch.config.Explain(failure)
	}
	return err
}
