// Package dispatch takes a call from its frame to the Go function that implements it. The file that does so for
// each function, and fills abi.Functions, is generated when the library is built.
package dispatch

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

// Enter carries out the call whose frame is at this address.
func Enter(frame uintptr) int64 {
	c := abi.CallAt(abi.Address(frame))
	f := &abi.Functions[c.Number]
	if !object.IsRunning() && !f.Anytime {
		return int64(object.Raise(c, object.NotRunning()))
	}
	if err := f.Run(c); err != nil {
		return int64(object.Raise(c, err))
	}
	return abi.Success
}

// Unsupported stands for a function that is out of scope.
func Unsupported(c *abi.Call) error {
	return object.Errorf(abi.ErrUnsupportedOperation, "%s is not supported by gorun", c.Name())
}
