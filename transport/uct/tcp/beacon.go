package tcp

import (
	"context"
	"io"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/inet"
)

// OpenBeacon shows over UDP that this process runs, to peers whose dials go unanswered.
func (f *iface) OpenBeacon() io.Closer {
	return inet.OpenBeacon(f.network, "udp", f.address.site, f.config.Worker)
}

// BeaconProbe returns what asks the beacon of the interface at address, on any goroutine.
func (f *iface) BeaconProbe(worker uct.WorkerID, address []byte) func(context.Context) bool {
	a, _ := decodeAddress(address)
	routes, _ := f.network.Routes(a.site) // with none, nothing answers
	return func(ctx context.Context) bool { return inet.AskBeacon(ctx, "udp", routes, worker) }
}
