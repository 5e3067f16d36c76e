// Package all lists the transports that this build has.
package all

import (
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/self"
	"github.com/gorun-mpi/gorun/transport/uct/shm"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
	"github.com/gorun-mpi/gorun/transport/uct/ud"
)

// Transports returns every transport, nearest first. One that this host cannot
// use says why from Devices and Open.
func Transports() []uct.Transport {
	return slices.Concat(
		[]uct.Transport{self.Transport{}, shm.Transport{}},
		rdmaTransports,
		[]uct.Transport{tcp.Transport{}, ud.Transport{}},
	)
}

// Names returns the names of [Transports], in the same order.
func Names() []string {
	var names []string
	for _, transport := range Transports() {
		names = append(names, transport.Name())
	}
	return names
}
