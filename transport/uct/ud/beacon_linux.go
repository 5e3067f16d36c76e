//go:build !portable

package ud

import (
	"context"
	"io"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/inet"
)

// OpenBeacon shows over TCP that this process runs, to peers whose datagrams go unanswered.
func (f *iface) OpenBeacon() io.Closer {
	return inet.OpenBeacon(f.network, "tcp", f.site, f.config.Worker)
}

// BeaconProbe returns what asks the beacon of the interface at address, on any goroutine.
func (f *iface) BeaconProbe(worker uct.WorkerID, address []byte) func(context.Context) bool {
	routes, _ := f.route(worker, address) // with none, nothing answers
	return func(ctx context.Context) bool { return inet.AskBeacon(ctx, "tcp", routes, worker) }
}
