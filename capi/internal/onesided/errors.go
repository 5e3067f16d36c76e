package onesided

import (
	"errors"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/onesided"
)

var classes = map[error]int{
	onesided.ErrSync: abi.ErrRmaSync, onesided.ErrRange: abi.ErrRmaRange, onesided.ErrAttach: abi.ErrRmaAttach,
	onesided.ErrShared: abi.ErrRmaShared, onesided.ErrFlavor: abi.ErrRmaFlavor, onesided.ErrNoMemory: abi.ErrNoMem,
	onesided.ErrType: abi.ErrType, onesided.ErrOp: abi.ErrOp,
}

// classify gives a window's error its class. It is inlined.
func classify(err error) error {
	if err == nil {
		return nil
	}
	return classifySlow(err)
}

func classifySlow(err error) error {
	for cause, class := range classes {
		if errors.Is(err, cause) {
			return object.Errorf(class, "%w", err)
		}
	}
	if e, ok := errors.AsType[*core.Error](err); ok { // its words for the call are those of Go's windows
		return object.Errorf(object.ClassOf(err), "%s", e.Cause)
	}
	return err
}

// checkRank takes MPI_PROC_NULL too, and reports whether there is a target.
func checkRank(w *object.Win, rank int) (exists bool, err error) {
	if exists = uint(rank) < uint(w.World.Len()); exists || rank == abi.ProcNull {
		return exists, nil
	}
	return false, object.Errorf(abi.ErrRank, "there is no rank %d; the window has ranks 0 to %d", rank, w.World.Len()-1)
}
