package engine

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gorun-mpi/gorun/internal/engine/match"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/race"
)

// A Channel is a space in which messages match: those sent on it are received on
// the peer's channel with the same context, and on no other.
type Channel struct {
	worker  *Worker
	context uint64
	config  ChannelConfig
	// err is what new operations fail with.
	err error

	posted     match.Posted[operation]
	unexpected match.Unexpected[inbound]
	// lateMatches counts the receives that found their message waiting.
	lateMatches uint64
	wildcards   wildcardFaults
	active      activeState
	claims      race.Scope     // of its requests
	task        *progress.Task // what completes its external requests, or nil
}

// ChannelConfig sets up a channel. All workers should give one context the same class.
type ChannelConfig struct {
	// Class is [Metered] unless it is set.
	Class Class
	// Lenient gives the channel MPI's own rules, where Go's are stricter:
	//
	//   - A message need not fill its block, and one that is too long fills it.
	//   - A peer's drain fails only the calls that block. A request may yet be cancelled, and so stays posted.
	//   - A probe counts in bytes, and does not keep the sender from cancelling.
	Lenient bool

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

// MemoryContext is that of package rma's channel.
const MemoryContext = math.MaxUint64

// OpenChannel opens the channel with this context. What arrives for one that is not open is dropped.
func (w *Worker) OpenChannel(context uint64, config ChannelConfig) (*Channel, error) {
	w.driver.Lock()
	defer w.driver.Unlock()
	switch {
	case w.driver.Closed():
		return nil, fmt.Errorf("ucp: open channel: the worker is %w", ErrClosed)
	case w.channels.find(context) != nil:
		return nil, fmt.Errorf("ucp: open channel: context %#x is open already", context)
	}
	ch := &Channel{worker: w, context: context, config: config, claims: race.NewScope()}
	w.channels.add(ch)
	return ch, nil
}

// Close lets posted operations complete, and drops all other messages. No handler
// starts after it, and new operations fail with [ErrClosed].
func (ch *Channel) Close() {
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	ch.stop(ErrClosed)
	ch.retire()
}

// Revoke fails every pending and later operation with [ErrRevoked], and lets go of
// their buffers at once, or after the piece that a peer is writing. It does not tell the peers.
func (ch *Channel) Revoke() {
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	if ch.err == nil {
		ch.fail(ErrRevoked)
	} else {
		ch.failPending(ErrRevoked)
	}
}

// stop turns away all that is not yet matched.
func (ch *Channel) stop(cause error) {
	ch.err = cause
	for _, m := range slices.Collect(ch.unexpected.All) {
		m.discard()
	}
	ch.active.stop()
	ch.failWaiting(cause, func(op *operation) bool { return op.kind == probing })
	ch.worker.driver.Broadcast()
}

func (ch *Channel) fail(cause error) {
	ch.stop(cause)
	ch.failPending(cause)
}

func (ch *Channel) failPending(cause error) {
	ch.claims.Release() // a program that revokes may abandon its requests, done or not
	ch.failWaiting(cause, func(*operation) bool { return true })
	for _, ep := range ch.worker.endpointList() {
		// Ending one send may let the next ones leave, so each is looked at afresh.
		for _, out := range slices.Backward(ep.sends.AppendTo(nil)) {
			if out.channel == ch && out.endpoint == ep {
				out.abandon(cause)
			}
		}
		for _, m := range ep.inbounds() {
			if m.channel == ch && m.holder == heldByReceive {
				m.abandon(cause)
			}
		}
	}
	ch.worker.transfers.reviewOrphans() // a worker that closes waits for none
}

// retire forgets a closed channel once its last receive has matched.
func (ch *Channel) retire() {
	if ch.err != nil && ch.posted.Empty() && errors.Is(ch.err, ErrClosed) {
		ch.worker.channels.remove(ch)
	}
}

func (ch *Channel) failWaiting(cause error, doomed func(*operation) bool) {
	for _, op := range ch.posted.Waiting() {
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

// A channelSet finds a channel by its context, mostly without a map lookup.
type channelSet struct {
	recent    [16]*Channel
	byContext map[uint64]*Channel
}

func (s *channelSet) find(context uint64) *Channel {
	recent := &s.recent[context%uint64(len(s.recent))]
	if *recent == nil || (*recent).context != context {
		*recent = s.byContext[context]
	}
	return *recent
}

// findRecent is find without the map. It may miss.
func (s *channelSet) findRecent(context uint64) *Channel {
	if ch := s.recent[context%uint64(len(s.recent))]; ch != nil && ch.context == context {
		return ch
	}
	return nil
}

func (s *channelSet) add(ch *Channel) {
	if s.byContext == nil {
		s.byContext = map[uint64]*Channel{}
	}
	s.byContext[ch.context] = ch
}

func (s *channelSet) remove(ch *Channel) {
	if s.find(ch.context) == ch {
		delete(s.byContext, ch.context)
		s.recent[ch.context%uint64(len(s.recent))] = nil
	}
}

func (s *channelSet) list() []*Channel { return slices.Collect(maps.Values(s.byContext)) }
