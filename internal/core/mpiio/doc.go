// Package mpiio is MPI's chapter on files as the C library needs it: a file that stays open, with a view and file
// pointers, and accesses with any datatypes. Package fileio, which saves whole arrays, tells it what a file system needs.
//
// An access is placed in its view when it begins (access.go), and then moves one or more stretches of the view.
// A rank moves a stretch by itself (independent.go) unless the call is collective and the ranks' runs are short and
// interleave. Then the I/O has two phases (twophase.go). No write ever covers a byte that the program has not given,
// so only atomic mode takes locks (system.go).
//
// Every collective call begins and ends with a meeting (meet.go), which gives all ranks an error if one has any.
// A rank whose arguments are bad passes that error as the call's refusal, so the others do not wait for it.
// The shared file pointer is a word in rank 0's memory (pointer.go).
//
// No call can be cancelled. One that waits for a rank fails if that rank dies, or if the communicator is revoked.
package mpiio

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/core"
)

var forever = context.Background()

// fail makes an error that is no system call's.
func fail(class core.Class, format string, values ...any) error {
	return &core.Error{Class: class, Cause: fmt.Sprintf(format, values...)}
}
