package all

import (
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/tcpcm"
)

// Managers returns every connection manager, in the order in which a client tries them.
func Managers() []uct.Manager {
	return []uct.Manager{
		tcpcm.Manager{},
	}
}
