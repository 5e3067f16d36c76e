package mpi

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// The kinds of error, for [errors.Is]. A context's own error is wrapped, too.
var (
	// ErrArgument reports misuse that shows in a call's own arguments. The call has done nothing.
	ErrArgument = errors.New("mpi: bad argument")
	// ErrTruncated reports a message longer than its receive's buffer. It is consumed, and what fitted is there.
	ErrTruncated = errors.New("mpi: message truncated")
	// ErrType reports a type that cannot be sent, or a message of another type than its receive. The message is consumed.
	ErrType = errors.New("mpi: wrong type")
	// ErrMismatch reports ranks that disagree on a collective, or on its root, type or length. The communicator is revoked.
	ErrMismatch = errors.New("mpi: ranks disagree on a collective")
	// ErrRankFailed reports that a call needs a rank that has died.
	ErrRankFailed = errors.New("mpi: a rank has failed")
	// ErrRevoked reports a communicator that some rank has revoked.
	ErrRevoked = errors.New("mpi: communicator revoked")
	// ErrFinalized reports a call after Finalize or Free, or one that waits for a rank that has entered Finalize.
	ErrFinalized = errors.New("mpi: finalized")
)

// A callError has its own text, and matches its kinds.
type callError struct {
	who, call string
	// cause may wait for a sender to name its type, so it is not called under a lock.
	cause func() string
	kinds []error
}

func (e *callError) Error() string   { return fmt.Sprintf("mpi: %s%s: %s", e.who, e.call, e.cause()) }
func (e *callError) Unwrap() []error { return e.kinds }

// noComm makes the errors of calls that belong to no rank.
var noComm *Comm

// fail makes the error of a call. c may be nil.
func (c *Comm) fail(call, cause string, kinds ...error) error {
	return &callError{c.who(), call, func() string { return cause }, kinds}
}

func (c *Comm) who() string {
	switch {
	case c == nil || c.process == nil:
		return ""
	case c.rank != c.process.rank:
		return fmt.Sprintf("rank %d (world rank %d): ", c.rank, c.process.rank)
	default:
		return fmt.Sprintf("rank %d: ", c.rank)
	}
}

// misuse makes an ErrArgument.
func (c *Comm) misuse(call, format string, values ...any) error {
	return c.fail(call, fmt.Sprintf(format, values...), ErrArgument)
}

func (c *Comm) noSuchRank(call string, rank int) error {
	return c.misuse(call, "there is no rank %d; the communicator has ranks 0 to %d", rank, c.Size()-1)
}

// usable reports whether c came from this package, and ctx exists.
func (c *Comm) usable(ctx context.Context) bool { return c != nil && c.process != nil && ctx != nil }

// check says why c is not usable, or returns nil.
func (c *Comm) check(ctx context.Context, call string) error {
	switch {
	case c.usable(ctx):
		return nil
	case ctx == nil:
		return c.misuse(call, "the context is nil; use context.Background()")
	default:
		return c.misuse(call, "the communicator is nil, as Split returns for the color Undefined")
	}
}

func pointerTypeError[T any](c *Comm, call string) error {
	return c.fail(call, fmt.Sprintf("%v holds pointers, so it cannot be sent as raw memory; use SendValue and its kin", reflect.TypeFor[T]()), ErrType)
}

// A target is the other end of a point-to-point call, for its errors.
type target struct {
	call      string
	direction engine.Direction
	rank, tag int
}

func (t target) String() string {
	preposition, rank, tag := "to", fmt.Sprint(t.rank), fmt.Sprint("tag ", t.tag)
	if t.direction == engine.Receiving {
		preposition = "from"
		if t.rank == AnySource {
			rank = "any source"
		}
		if t.tag == AnyTag {
			tag = "any tag"
		}
	}
	return fmt.Sprintf("%s %s %s, %s", t.call, preposition, rank, tag)
}

// explain translates an error of package ucp, in a call that dealt with peer.
func (c *Comm) explain(call string, peer int, err error) error {
	failure, ok := errors.AsType[*engine.OpError](err)
	if ok {
		err = failure.Err
	}
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return c.fail(call, err.Error(), err)
	case ok && errors.Is(err, engine.ErrTruncated):
		return c.fail(call, describeTruncation(failure), ErrTruncated)
	case ok && errors.Is(err, engine.ErrType):
		return c.wrongType(call, failure)
	case errors.Is(err, engine.ErrRevoked), errors.Is(err, engine.ErrRefused) && c.revoked.Load():
		return c.fail(call, describeRevocation(c.team.Fault()), ErrRevoked)
	case errors.Is(err, engine.ErrClosed):
		return c.fail(call, closedText, ErrFinalized)
	case errors.Is(err, engine.ErrRefused):
		return c.fail(call, fmt.Sprintf("rank %d has entered Finalize, or freed the communicator, without receiving it", peer), ErrFinalized)
	case errors.Is(err, engine.ErrDrained), errors.Is(err, engine.ErrPeerClosed):
		return c.fail(call, fmt.Sprintf("rank %d has entered Finalize", peer), ErrFinalized)
	case errors.Is(err, errOthersFinalized):
		return c.fail(call, err.Error(), ErrFinalized)
	case errors.Is(err, coll.ErrNoRoute):
		return c.fail(call, err.Error(), err)
	case errors.Is(err, coll.ErrDied), errors.Is(err, errAlone):
		return c.fail(call, err.Error(), ErrRankFailed)
	default:
		return c.fail(call, err.Error(), err)
	}
}

const closedText = "the communicator was freed, or this rank has finalized"

// explainRequest runs under the worker's lock.
func (c *Comm) explainRequest(failure *engine.OpError) error {
	t := target{"Irecv", failure.Direction, int(failure.Asked.Source), int(failure.Asked.Tag)}
	if failure.Direction == engine.Sending {
		t.call, t.rank = "Isend", c.rankOf(failure.Endpoint)
	}
	return c.noteFailure(c.explain(t.String(), t.rank, failure))
}

func describeTruncation(f *engine.OpError) string {
	got, room := fmt.Sprintf("%d %v", f.Got.Count, elem.Type(f.Got.Type)), f.Asked.Count
	if f.Asked.Type == engine.AnyType {
		got, room = fmt.Sprintf("%d bytes", f.Size), f.Capacity
	}
	return fmt.Sprintf("got %s, but the buffer holds %d; use RecvAlloc or Probe", got, room)
}

func (c *Comm) wrongType(call string, f *engine.OpError) error {
	got, asked := f.Got, elem.Type(f.Asked.Type)
	sent := c.process.askTypeName(c.WorldRank(int(got.Source)), elem.Type(got.Type))
	return &callError{c.who(), call, func() string { return describeWrongType(got, sent(), asked) }, []error{ErrType}}
}

func describeWrongType(got engine.Envelope, sent string, asked elem.Type) string {
	switch {
	case elem.Type(got.Type) == elem.Value:
		return fmt.Sprintf("rank %d used SendValue, but the buffer is of %v; use RecvValue", got.Source, asked)
	case asked == elem.Value:
		return fmt.Sprintf("rank %d sent %d %s, not a value; use Recv", got.Source, got.Count, sent)
	case sent == asked.String():
		return fmt.Sprintf("rank %d sent %d %s, but the buffer's %[3]s has other fields; use the same type, or []byte", got.Source, got.Count, sent)
	default:
		return fmt.Sprintf("rank %d sent %d %s, but the buffer is of %v; use the same type, or []byte", got.Source, got.Count, sent, asked)
	}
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
		return c.fail(call, fmt.Sprintf("%v; %s", fault.Err, fault.Detail), fault.Err)
	case fault.Cause == coll.Mismatch:
		return c.fail(call, "ranks disagree: "+fault.Detail, ErrMismatch)
	case fault.Cause == coll.Revoked:
		return c.fail(call, describeRevocation(fault), ErrRevoked)
	case fault.Cause == coll.Closed:
		return c.fail(call, closedText, ErrFinalized)
	case fault.Cause == coll.Finalized:
		return c.fail(call, fault.Detail, ErrFinalized)
	case fault.Cause == coll.Unreachable:
		return c.fail(call, fault.Detail, engine.ErrUnreachable)
	default:
		c.recordDeath(fault.Rank)
		c.process.bury()
		return c.fail(call, fault.Detail, ErrRankFailed)
	}
}
