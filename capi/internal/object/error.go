package object

import (
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// A classError gives an error its class.
type classError struct {
	class int
	error
}

func (e *classError) Unwrap() error { return e.error }

// Errorf makes an error of a class, such as abi.ErrRank. It says what was wrong, but not the call or the rank, which are added.
// With %w it gives another error a class.
func Errorf(class int, format string, values ...any) error {
	return &classError{class, fmt.Errorf(format, values...)}
}

// Null describes a parameter that must not be a null pointer.
func Null(class int, name string) error { return Errorf(class, "%s is NULL", name) }

// A CodeError is an error that has its code already, as one from a callback has.
type CodeError int

func (e CodeError) Error() string { return Describe(int(e)) }

// FromCode returns the error that a callback's code stands for, which is nil for abi.Success.
func FromCode(code int) error {
	if code == abi.Success {
		return nil
	}
	return CodeError(code)
}

// coreClasses holds the class for each of the core's.
var coreClasses = [...]int{
	core.Other: abi.ErrOther, core.BadArgument: abi.ErrArg, core.Truncated: abi.ErrTruncate, core.WrongType: abi.ErrType,
	core.Mismatch: abi.ErrNotSame, core.RankFailed: abi.ErrProcFailed, core.Revoked: abi.ErrRevoked, core.Finalized: abi.ErrOther,
}

// ClassOf returns the class of any error, the core's too.
func ClassOf(err error) int {
	if e, ok := errors.AsType[*classError](err); ok {
		return e.class
	}
	if e, ok := errors.AsType[CodeError](err); ok {
		if class, known := ClassOfCode(int(e)); known {
			return class
		}
	}
	if err == nil {
		return abi.Success
	}
	return coreClasses[core.ClassOf(err)]
}

// Wording puts the core's errors in the words of this library.
type Wording struct{}

// Wrap implements [core.Wording].
func (Wording) Wrap(e *core.Error) error { return (*coreError)(e) }

// Cause implements [core.Wording].
func (Wording) Cause(e *core.Error) string {
	switch m := e.Message; {
	case m == nil:
		return e.Cause
	case e.Class == core.Truncated:
		return fmt.Sprintf("the message has %d bytes, but the buffer holds %d", m.Size, m.Capacity)
	default:
		return fmt.Sprintf("rank %d sent %d %s, but the buffer is of %v", m.Got.Source, m.Got.Count, m.SentType(), elem.Type(m.Asked.Type))
	}
}

type coreError core.Error

func (e *coreError) Error() string { return e.Call + ": " + Wording{}.Cause((*core.Error)(e)) }
func (e *coreError) Unwrap() error { return (*core.Error)(e) }
