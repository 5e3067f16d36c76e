//go:build cgo

package main

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/bridge"
	"github.com/gorun-mpi/gorun/capi/internal/dispatch"
)

func init() { bridge.Enter, abi.Invoke = dispatch.Enter, bridge.Invoke }
