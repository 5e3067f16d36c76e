package p2p

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
)

// freed lists the requests that the program has freed while they were active. Their work goes on by itself,
// through MPI_Finalize if need be, and what is left is to run their last steps and release their communicators.
var freed struct {
	sync.Mutex
	requests []*object.Request
	// kept is how many the last sweep left.
	kept int
}

func init() {
	object.At(object.Draining, sweepFreed)
	object.At(object.Finalized, func() error {
		for _, r := range freed.requests {
			_, _, err := r.Pending.Peek()
			checkUnreported(err)
		}
		return nil
	})
}

// RequestFree implements MPI_Request_free.
func RequestFree(h *abi.Handle) error {
	r, err := find(*h)
	if err != nil {
		return err
	}
	if *h = abi.RequestNull; !r.Active || poll(r) {
		return dispose(r)
	}
	freed.Lock()
	r.Freed, freed.requests = true, append(freed.requests, r)
	due := len(freed.requests) > 2*freed.kept || r.Steps != nil && r.Steps.Query != nil // another thread may just have completed that
	freed.Unlock()
	if due {
		return sweepFreed()
	}
	return nil
}

// sweepFreed disposes of those whose work is done.
func sweepFreed() (err error) {
	var done []*object.Request
	freed.Lock()
	freed.requests = slices.DeleteFunc(freed.requests, func(r *object.Request) bool {
		if unfinished(r) != nil {
			return false
		}
		done = append(done, r)
		return true
	})
	freed.kept = len(freed.requests)
	freed.Unlock()
	for _, r := range done {
		err = cmp.Or(err, dispose(r))
	}
	return err
}

// dispose ends a request that is inactive or done, and whose result nobody will ask for.
func dispose(r *object.Request) error {
	if r.Active {
		c := begin()
		err := c.outcome(r).Err
		c.end()
		deactivate(r)
		checkUnreported(err)
	}
	return destroy(r)
}

// checkUnreported takes the error of a freed request. No call can return that, so the standard makes it
// fatal. A rank's end and a revocation are let pass, since a program that cares hears of them in other calls.
func checkUnreported(err error) {
	if core.MarkReturned(err); err == nil || errors.Is(err, context.Canceled) {
		return
	}
	if e, ok := errors.AsType[*core.Error](err); !ok || !e.Shared() {
		object.Fatal("a request that MPI_Request_free had freed has failed: " + err.Error())
	}
}
