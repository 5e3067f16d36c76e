package object

import (
	"errors"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/core"
)

// The states of the library, in order.
const (
	fresh = iota
	starting
	running
	finalized
)

var state atomic.Int32

// These are set by MPI_Init.
var (
	World *Comm
	Self  *Comm
	// ThreadLevel is what the program was told. Every call is safe at any level.
	ThreadLevel int
)

// IsRunning reports whether MPI_Init has joined the job, and MPI_Finalize has not left it.
func IsRunning() bool { return state.Load() == running }

// NotRunning describes a call that has come too early or too late.
func NotRunning() error {
	if state.Load() == finalized {
		return Errorf(abi.ErrOther, "it was called after MPI_Finalize")
	}
	return Errorf(abi.ErrOther, "it was called before MPI_Init")
}

// A Stage is a moment at which the chapters may have work to do.
type Stage int

// The stages, in order. Until the last, any call of MPI's still works.
const (
	// Started is the end of MPI_Init, when World and Self exist.
	Started Stage = iota
	// DeletingAttributes is the beginning of MPI_Finalize, which is for those of MPI_COMM_SELF and then MPI_COMM_WORLD.
	DeletingAttributes
	// Draining is for what the program need not have waited for, such as buffered sends and freed requests.
	Draining
	// Closing is for files and windows that are still open.
	Closing
	// Finalized comes once the rank has left the job.
	Finalized
	stages
)

var hooks [stages][]func() error

// At has f called at a stage, on the program's thread. It is for a package's init.
func At(stage Stage, f func() error) { hooks[stage] = append(hooks[stage], f) }

func (s Stage) run() (err error) {
	for _, f := range hooks[s] {
		err = errors.Join(err, f())
	}
	return err
}

// Start has join called, unless that was done before, and makes the predefined communicators from the two that it returns.
func Start(threadLevel int, join func() (world, self *core.Comm, err error)) error {
	if !state.CompareAndSwap(fresh, starting) {
		return Errorf(abi.ErrOther, "MPI can be initialized only once")
	}
	world, self, err := join()
	if err != nil {
		return err
	}
	World, Self, ThreadLevel = predefinedComm(abi.CommWorld, world), predefinedComm(abi.CommSelf, self), threadLevel
	state.Store(running)
	return Started.run()
}

// Stop runs the stages of MPI_Finalize, with leave before the last.
func Stop(leave func() error) error {
	err := errors.Join(DeletingAttributes.run(), Draining.run(), Closing.run(), leave())
	state.Store(finalized)
	return On(World, errors.Join(err, Finalized.run()))
}
