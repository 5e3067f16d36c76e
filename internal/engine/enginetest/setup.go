package enginetest

import (
	"slices"
	"sync"

	"github.com/gorun-mpi/gorun/internal/uctmock"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/all"
	"github.com/gorun-mpi/gorun/transport/uct/self"
	"github.com/gorun-mpi/gorun/transport/uct/shm"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
	"github.com/gorun-mpi/gorun/transport/uct/ud"
)

// A Setup is one way to join two workers. The behavioural tests run on each.
type Setup struct {
	Name string
	// Transports and Allowed go into each worker's settings.
	Transports []uct.Transport
	Allowed    []string
	// Expected is the transport that messages must take.
	Expected string
}

// The setups.
var (
	ToItself = Setup{"self", []uct.Transport{self.Transport{}}, nil, "self"}
	OverShm  = over("shm")
	OverTCP  = over("tcp")
	OverUD   = over("ud")
	OverRDMA = over("rdma")
	Paired   = Setup{"paired", []uct.Transport{self.Transport{}, Named("auxiliary"), uctmock.PairsOnly{Transport: tcp.Transport{}}}, []string{"tcp"}, "tcp"}
	Split    = Setup{"split", []uct.Transport{Wide, Quick}, nil, "quick"}
)

func over(transport string) Setup { return Setup{transport, nil, []string{transport}, transport} }

// Setups lists those that work on this host, with [ToItself] first. A new transport joins the tests here.
func Setups() []Setup {
	list := []Setup{ToItself, OverTCP, Paired, Split}
	if has(shm.Transport{}) {
		list = append(list, OverShm)
	}
	if has(ud.Transport{}) {
		list = append(list, OverUD)
	}
	if HasRDMA() {
		list = append(list, OverRDMA)
	}
	return list
}

// Nearest is the quickest setup with two workers, for tests that move a lot.
func Nearest() Setup {
	if has(shm.Transport{}) {
		return OverShm
	}
	return OverTCP
}

// HasRDMA reports whether this build has the transport, and this host a device for it.
var HasRDMA = sync.OnceValue(func() bool {
	return slices.ContainsFunc(all.Transports(), func(t uct.Transport) bool { return t.Name() == "rdma" && has(t) })
})

func has(transport uct.Transport) bool {
	_, err := transport.Devices()
	return err == nil
}
