// Package env implements the calls that start and end MPI, those that ask about the environment, and those on errors and their handlers.
package env

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
)

// Init implements MPI_Init.
func Init(_, _ abi.Address) error { return object.Start(abi.ThreadSingle, join) }

// InitThread implements MPI_Init_thread.
func InitThread(_, _ abi.Address, required int) (provided int, err error) {
	if abi.ThreadValues.Name(required) == "" {
		required = abi.ThreadMultiple
	}
	return required, object.Start(required, join)
}

// configure lifts those rules of Go's that MPI does not have.
func configure(c *core.Config) {
	// A valid program may leave behind what Finalize warns a Go program of, such as a request that it has freed.
	c.Warnings = io.Discard
	c.Untyped, c.KeepMemory, c.Lenient = true, true, true
}

func join() (world, self *core.Comm, err error) {
	if world, err = core.Init(context.Background(), object.Wording{}, []core.Option{core.NewOption(configure)}); err != nil {
		return nil, nil, errors.Unwrap(err) // which names the call in Go's way
	}
	self, err = world.Subset(context.Background(), []int{world.Rank()})
	return world, self, err
}

// Finalize implements MPI_Finalize.
func Finalize() error {
	return object.Stop(func() error { return object.World.Core.Finalize(context.Background()) })
}

// Abort implements MPI_Abort. It ends the whole job, whatever the communicator.
func Abort(_ abi.Handle, status int) { object.Abort(status, "") }

// QueryThread implements MPI_Query_thread.
func QueryThread() int { return object.ThreadLevel }

// GetProcessorName implements MPI_Get_processor_name.
func GetProcessorName() (string, error) { return os.Hostname() }

// GetHardwareInfo implements MPI_Get_hw_resource_info. The library knows of no resource by name.
func GetHardwareInfo() *object.Info { return object.NewInfo().Publish() }

// GetABIInfo implements MPI_Abi_get_info.
func GetABIInfo() *object.Info {
	info := object.NewInfo()
	for _, key := range []string{"mpi_aint_size", "mpi_count_size", "mpi_offset_size"} {
		info.Set(key, "8")
	}
	return info.Publish()
}

// GetParent implements MPI_Comm_get_parent. No process is spawned.
func GetParent() abi.Handle { return abi.CommNull }
