//go:build !linux || portable

package main

import (
	"errors"
	"sync/atomic"
)

const canBind = false

func loopback(int, *atomic.Bool) (pair, error) { return pair{}, errors.ErrUnsupported }
