//go:build !linux || portable

package ud

import (
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/transport/uct"
)

var errUnavailable = fmt.Errorf("ud: needs Linux's error queue and batched socket calls, which this build does not use: %w", errors.ErrUnsupported)

// Devices says that this build has no reliable datagrams.
func (Transport) Devices() ([]uct.Device, error) { return nil, errUnavailable }

// Open says that this build has no reliable datagrams.
func (Transport) Open(uct.Config) (uct.Interface, error) { return nil, errUnavailable }
