// Package onesided is MPI's one-sided chapter as the C library needs it: four flavors of window, accesses with any
// datatypes and operations, and epochs. The memory, its mapping and its locks are those of package window.
//
// An access to a part that this rank has mapped is done at once, by loads and stores. Any other is added to a batch
// (link.go), which the part's owner carries out in a handler (server.go), whatever its program is doing.
// Both end in the same code (action.go), which holds the part's latch while it accumulates. So accumulates are atomic with
// each other, and those of one origin keep their order.
//
// No call can be cancelled. One that waits for a rank fails if that rank dies, or if the window is revoked.
package onesided

import (
	"context"
	"errors"
	"fmt"
)

// The causes of failure, beside the core's.
var (
	ErrSync     = errors.New("wrong synchronization")
	ErrRange    = errors.New("out of range")
	ErrAttach   = errors.New("bad attachment")
	ErrShared   = errors.New("memory cannot be shared")
	ErrFlavor   = errors.New("wrong flavor of window")
	ErrNoMemory = errors.New("no memory")
	ErrType     = errors.New("the datatypes do not match")
	ErrOp       = errors.New("the operation is not defined")
)

// A failure is one of those causes, in words that need no prefix.
type failure struct {
	cause error
	text  string
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.cause }

func fail(cause error, format string, args ...any) error {
	return &failure{cause, fmt.Sprintf(format, args...)}
}

var forever = context.Background()
