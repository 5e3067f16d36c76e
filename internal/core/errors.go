package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// A Class is a kind of error, as MPI's error classes are.
type Class uint8

// The classes. An error of class Other wraps its cause, such as a context's error.
const (
	Other Class = iota
	BadArgument
	Truncated
	WrongType
	Mismatch
	RankFailed
	Revoked
	Finalized
)

// An Error is how a call fails.
type Error struct {
	Class Class
	Comm  *Comm // or nil
	// Call says what was asked, and Cause what went wrong.
	Call, Cause string
	Err         error
	// Message is set if a receive took one that it could not hold.
	Message *BadMessage

	failure *failedRequest // set if a request keeps this error
}

// A BadMessage was too long for its receive, or of another type.
type BadMessage struct {
	Got, Asked engine.Envelope
	// If it was too long, Size is its length in bytes, and Capacity that of the buffer.
	Size, Capacity int
	// SentType is set for a wrong type. It may wait for the sender to name that, so it is not called under a lock.
	SentType func() string
}

func (e *Error) Error() string { return e.Call + ": " + e.Cause }
func (e *Error) Unwrap() error { return e.Err }

// Shared reports an error that one event brings about, in however many calls.
func (e *Error) Shared() bool { return e.isExternal() || e.Class == Finalized }

// isExternal reports an error that is no fault of the program's: a death or a revocation.
func (e *Error) isExternal() bool { return e.Class == RankFailed || e.Class == Revoked }

// ClassOf returns the class of the Error that err wraps, or else Other.
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return Other
}

// A Wording puts errors in the words of a binding.
type Wording interface {
	// Wrap returns what a call is to return, which must wrap e. It may run under the worker's lock.
	Wrap(e *Error) error
	// Cause says what went wrong, for a report.
	Cause(e *Error) string
}

// Fail makes the error of a call.
func (c *Comm) Fail(class Class, call, cause string) error {
	return c.word(&Error{Class: class, Call: call, Cause: cause})
}

func (c *Comm) word(e *Error) error {
	e.Comm = c
	return c.rt.config.Wording.Wrap(e)
}

// NoSuchRank describes a rank that c does not have.
func (c *Comm) NoSuchRank(call string, rank int) error {
	return c.Fail(BadArgument, call, fmt.Sprintf("there is no rank %d; the communicator has ranks 0 to %d", rank, c.Size()-1))
}

// Explain translates an error of the engine, in a call that dealt with peer.
func (c *Comm) Explain(call string, peer int, err error) error {
	failure, ok := errors.AsType[*engine.OpError](err)
	if ok {
		err = failure.Err
	}
	e := &Error{Call: call, Cause: err.Error()}
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		e.Err = err
	case ok && errors.Is(err, engine.ErrTruncated):
		e.Class, e.Message = Truncated, &BadMessage{Got: failure.Got, Asked: failure.Asked, Size: failure.Size, Capacity: failure.Capacity}
	case ok && errors.Is(err, engine.ErrType):
		e.Class, e.Message = WrongType, &BadMessage{Got: failure.Got, Asked: failure.Asked, SentType: c.askSenderForTypeName(failure.Got)}
	case ok && errors.Is(err, engine.ErrShort):
		got := failure.Got.Count
		if failure.Asked.Type == engine.AnyType {
			got = failure.Size
		}
		e.Class, e.Cause = WrongType, fmt.Sprintf("rank %d sent %d elements, but the block has %d", failure.Got.Source, got, failure.Asked.Count)
	case errors.Is(err, engine.ErrRevoked), errors.Is(err, engine.ErrRefused) && c.revoked.Load():
		e.Class, e.Cause = Revoked, describeRevocation(c.team.Fault())
	case errors.Is(err, engine.ErrClosed):
		e.Class, e.Cause = Finalized, closedText
	case errors.Is(err, engine.ErrRefused):
		e.Class, e.Cause = Finalized, fmt.Sprintf("rank %d has entered Finalize, or freed the communicator, without receiving it", peer)
	case errors.Is(err, engine.ErrDrained), errors.Is(err, engine.ErrPeerClosed):
		e.Class, e.Cause = Finalized, fmt.Sprintf("rank %d has entered Finalize", peer)
	case errors.Is(err, errOthersFinalized), errors.Is(err, engine.ErrFreed):
		e.Class = Finalized
	case errors.Is(err, coll.ErrDied) && !errors.Is(err, coll.ErrNoRoute), errors.Is(err, errOthersDied):
		e.Class = RankFailed
	default:
		e.Err = err
	}
	return c.word(e)
}

const closedText = "the communicator was freed, or this rank has finalized"

// explainRequest runs under the worker's lock.
func (c *Comm) explainRequest(failure *engine.OpError) error {
	if failure.Direction == engine.Stepping {
		return c.noteFailure(c.Explain(failure.Call, c.rankOfEndpoint(failure.Endpoint), failure))
	}
	t := From("Irecv", int(failure.Asked.Source), int(failure.Asked.Tag))
	if failure.Direction == engine.Sending {
		t = To("Isend", c.rankOfEndpoint(failure.Endpoint), t.Tag)
	}
	t.Call = cmp.Or(failure.Call, t.Call)
	return c.noteFailure(c.ExplainAt(t, failure))
}

func describeRevocation(fault *coll.Fault) string {
	if fault == nil || fault.Detail == "" {
		return "the communicator was revoked"
	}
	return "the communicator was revoked: " + fault.Detail
}

func (c *Comm) explainCollective(s coll.Signature, fault *coll.Fault) error {
	call := s.Kind.String()
	if fault.Revokes() {
		c.revokeChannel()
	}
	switch {
	case fault.Err != nil:
		return c.word(&Error{Call: call, Cause: fmt.Sprintf("%v; %s", fault.Err, fault.Detail), Err: fault.Err})
	case fault.Cause == coll.Mismatch:
		return c.Fail(Mismatch, call, "ranks disagree: "+fault.Detail)
	case fault.Cause == coll.Revoked:
		return c.Fail(Revoked, call, describeRevocation(fault))
	case fault.Cause == coll.Closed:
		return c.Fail(Finalized, call, closedText)
	case fault.Cause == coll.Finalized:
		return c.Fail(Finalized, call, fault.Detail)
	case fault.Cause == coll.Unreachable:
		return c.word(&Error{Call: call, Cause: fault.Detail, Err: engine.ErrUnreachable})
	default:
		c.recordDeath(fault.Rank)
		c.rt.handleFailures()
		return c.Fail(RankFailed, call, fault.Detail)
	}
}
