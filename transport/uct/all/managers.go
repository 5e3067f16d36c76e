package all

import (
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/tcpcm"
)

// Managers returns every connection manager, in the order in which a client tries them.
func Managers() []uct.Manager {
	return slices.Concat(rdmaManagers, []uct.Manager{tcpcm.Manager{}})
}
