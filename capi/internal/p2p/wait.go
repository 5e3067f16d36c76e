package p2p

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

// Wait implements MPI_Wait.
func Wait(h *abi.Handle, status abi.Status) error {
	if next, ok := completeTransfer(object.Requests.Lookup(*h), status); ok {
		*h = next
		return nil
	}
	return waitSlow(h, status)
}

func waitSlow(h *abi.Handle, status abi.Status) error {
	c := begin()
	defer c.end()
	r, err := findActive(*h)
	if r == nil {
		status.SetEmpty()
		return err
	}
	*h, err = c.complete(r, status)
	return err
}

// Test implements MPI_Test.
func Test(h *abi.Handle, status abi.Status) (done bool, err error) {
	c := begin()
	defer c.end()
	r, err := findActive(*h)
	switch {
	case r == nil:
		status.SetEmpty()
		return err == nil, err
	case !poll(r):
		return false, nil
	}
	*h, err = c.complete(r, status)
	return true, err
}

// RequestGetStatus implements MPI_Request_get_status.
func RequestGetStatus(h abi.Handle, status abi.Status) (done bool, err error) {
	c := begin()
	defer c.end()
	r, err := findActive(h)
	switch {
	case r == nil:
		status.SetEmpty()
		return err == nil, err
	case !poll(r):
		return false, nil
	}
	return true, c.describe(r, status)
}
