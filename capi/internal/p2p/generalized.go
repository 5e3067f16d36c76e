package p2p

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/race"
)

// GrequestStart implements MPI_Grequest_start.
func GrequestStart(query abi.QueryFunction, free abi.FreeFunction, cancel abi.CancelFunction, extra abi.Address) *object.Request {
	work := object.Self.Core.Channel().NewRequest(race.Claim{})
	return object.NewRequest(nil, work, object.Steps{
		Query: func(status abi.Status) error { return object.FromCode(query.Call(extra, status)) },
		Free:  func() error { return object.FromCode(free.Call(extra)) },
		Cancel: func() error {
			_, complete, _ := work.Peek()
			return object.FromCode(cancel.Call(extra, complete))
		},
	})
}

// GrequestComplete implements MPI_Grequest_complete. It takes a request that was freed, too.
func GrequestComplete(h abi.Handle) error {
	r := object.Requests.Lookup(h)
	switch {
	case r == nil || r.Kind == object.Spare:
		return object.Requests.Invalid(h)
	case r.Steps == nil || r.Steps.Query == nil:
		return object.Errorf(abi.ErrRequest, "the request is not a generalized one")
	case unfinished(r) == nil:
		return object.Errorf(abi.ErrRequest, "the request is complete already")
	}
	r.Pending.Complete(engine.Status{}, nil)
	return sweepFreed()
}
