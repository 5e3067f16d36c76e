package mpi

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/gorun-mpi/gorun/internal/core"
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

// kinds holds the kind of each class but core.Other.
var kinds = [...]error{
	core.BadArgument: ErrArgument, core.Truncated: ErrTruncated, core.WrongType: ErrType, core.Mismatch: ErrMismatch,
	core.RankFailed: ErrRankFailed, core.Revoked: ErrRevoked, core.Finalized: ErrFinalized,
}

// A callError is an error of the core in this package's words. It matches its kind.
type callError core.Error

func (e *callError) Error() string {
	return fmt.Sprintf("mpi: %s%s: %s", (*Comm)(e.Comm).who(), e.Call, wording{}.Cause((*core.Error)(e)))
}

func (e *callError) Is(kind error) bool { return kind == kinds[e.Class] }
func (e *callError) Unwrap() error      { return (*core.Error)(e) }

// wording is this package's [core.Wording].
type wording struct{}

func (wording) Wrap(e *core.Error) error { return (*callError)(e) }

func (wording) Cause(e *core.Error) string {
	switch m := e.Message; {
	case m == nil:
		return e.Cause
	case e.Class == core.Truncated:
		return describeTruncation(m)
	default:
		return describeWrongType(m.Got, m.SentType(), elem.Type(m.Asked.Type))
	}
}

// noComm makes the errors of calls that belong to no rank.
var noComm *Comm

// fail makes the error of a call, of one of the kinds. c may be nil.
func (c *Comm) fail(call, cause string, kind error) error {
	return &callError{Class: core.Class(slices.Index(kinds[:], kind)), Comm: c.core(), Call: call, Cause: cause}
}

func (c *Comm) who() string {
	switch rank := c.Rank(); {
	case rank == Undefined:
		return ""
	case rank != c.WorldRank(rank):
		return fmt.Sprintf("rank %d (world rank %d): ", rank, c.WorldRank(rank))
	default:
		return fmt.Sprintf("rank %d: ", rank)
	}
}

// misuse makes an ErrArgument.
func (c *Comm) misuse(call, format string, values ...any) error {
	return c.fail(call, fmt.Sprintf(format, values...), ErrArgument)
}

// usable reports whether c came from this package, and ctx exists.
func (c *Comm) usable(ctx context.Context) bool { return c.Size() > 0 && ctx != nil }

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

func describeTruncation(f *core.BadMessage) string {
	got, capacity := fmt.Sprintf("%d %v", f.Got.Count, elem.Type(f.Got.Type)), f.Asked.Count
	if f.Asked.Type == engine.AnyType {
		got, capacity = fmt.Sprintf("%d bytes", f.Size), f.Capacity
	}
	return fmt.Sprintf("got %s, but the buffer holds %d; use RecvAlloc or Probe", got, capacity)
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
