//go:build !linux

package mpiio

import (
	"errors"

	"golang.org/x/sys/unix"
)

const waitForLock = unix.F_SETLKW

func allocate(_, _ int) error { return errors.ErrUnsupported }
