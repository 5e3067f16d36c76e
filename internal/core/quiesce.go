package core

import (
	"cmp"
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/record"
)

// untilQuiet detects termination, for Quiesce and for Finalize. It returns the last count.
//
// In each round, settle counts the active messages that this rank has ever sent, and then waits until those are
// handled. Then the ranks vote on whether their counts have stood still. If all have, then nothing was in
// flight and no handler was running when the vote before ended, so nothing more can be sent.
func untilQuiet(settle func(round int) (sent uint64, err error), vote func(round int, still bool) (quiet bool, err error)) (uint64, error) {
	var before uint64
	for round := 0; ; round++ {
		sent, err := settle(round)
		if err != nil {
			return 0, err
		}
		if quiet, err := vote(round, sent == before); quiet || err != nil {
			return sent, err
		}
		before = sent
	}
}

// A Batcher is a [Dependent] that holds active messages back, as a mailbox does.
type Batcher interface {
	// Flush sends all that it holds, and does not wait.
	Flush()
	// Comm carries those messages.
	Comm() *Comm
}

func (s *dependents) batchers() (found []Batcher) {
	s.each(func(d Dependent) {
		if b, ok := d.(Batcher); ok {
			found = append(found, b)
		}
	})
	return found
}

// RefuseHandler returns an error if the caller is a handler, for a call that waits for handlers to end.
func (c *Comm) RefuseHandler(call string) error {
	if engine.CalledFromHandler() {
		return c.Fail(BadArgument, call, "it was called from a handler, but it waits for handlers to return")
	}
	return nil
}

// Quiesce returns once every rank has called it, and no active message is left on c or on its batchers.
// It returns how many of those this rank has sent. kind is what the user has called.
func (c *Comm) Quiesce(ctx context.Context, kind coll.Kind) (sent uint64, err error) {
	if t := c.Tracer(); t != nil {
		var span *record.Span
		ctx, span = t.Compound(ctx)
		defer span.End()
	}
	batchers, comms := c.dependents.batchers(), []*Comm{c}
	for _, b := range batchers {
		if b.Comm() != c {
			comms = append(comms, b.Comm())
		}
	}
	// A rank whose wait fails still votes. That tells the others, and gives the error the words of a collective's.
	var failure, firstFailure error
	settle := func(int) (sent uint64, _ error) {
		for _, b := range batchers {
			b.Flush()
		}
		failure = nil
		for _, carrier := range comms {
			sent += carrier.channel.ActiveSent()
			err := carrier.channel.FlushActive(ctx)
			if givenUp := errors.Is(err, engine.ErrRevoked) || errors.Is(err, engine.ErrClosed); carrier == c || !givenUp {
				failure = cmp.Or(failure, err)
			}
		}
		firstFailure = cmp.Or(firstFailure, failure)
		return sent, nil
	}
	vote := func(_ int, still bool) (bool, error) {
		flags := []byte{yesIf(still && failure == nil)}
		signature := coll.Signature{Kind: kind, Root: coll.None}
		err := c.Run(ctx, &coll.Call{Signature: signature, Unit: 1, Send: flags, Recv: flags, Op: elem.OpOf(andFlags)})
		return flags[0] == yes, err
	}
	if sent, err = untilQuiet(settle, vote); err != nil {
		return 0, err
	}
	return sent, c.explainFlush(kind.String(), firstFailure)
}

func andFlags(dst, a, b []byte) {
	for i := range dst {
		dst[i] = a[i] & b[i]
	}
}

// explainFlush takes what [engine.Channel.FlushActive] has returned.
func (c *Comm) explainFlush(call string, err error) error {
	if failure, ok := errors.AsType[*engine.OpError](err); ok {
		return c.Explain(call, c.rankOfEndpoint(failure.Endpoint), err)
	}
	return err
}
