//go:build !linux || portable

package shm

import (
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/transport/uct"
)

var errUnavailable = fmt.Errorf("shm: needs Linux's memfd and abstract sockets, which this build does not use: %w", errors.ErrUnsupported)

// Devices says that this build has no shared memory.
func (Transport) Devices() ([]uct.Device, error) { return nil, errUnavailable }

// Open says that this build has no shared memory.
func (Transport) Open(uct.Config) (uct.Interface, error) { return nil, errUnavailable }
