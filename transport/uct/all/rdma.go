//go:build rdma && linux

package all

import (
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/rdma"
	"github.com/gorun-mpi/gorun/transport/uct/rdmacm"
)

var (
	rdmaTransports = []uct.Transport{rdma.Transport{}}
	rdmaManagers   = []uct.Manager{rdmacm.Manager{}}
)
