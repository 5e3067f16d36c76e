//go:build !rdma || !linux

package all

import "github.com/gorun-mpi/gorun/transport/uct"

var (
	rdmaTransports []uct.Transport
	rdmaManagers   []uct.Manager
)
