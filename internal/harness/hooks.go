package harness

import (
	"io"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// WithCandidates replaces the transports that the build has.
func WithCandidates(transports ...uct.Transport) mpi.Option {
	return mpi.Option(core.NewOption(func(c *core.Config) { c.Transports = transports }))
}

// WithHosts pretends that the ranks are on these hosts.
func WithHosts(hostOf func(rank int) int) mpi.Option {
	return mpi.Option(core.NewOption(func(c *core.Config) { c.HostOf = hostOf }))
}

// WithWarnings stands in for standard error.
func WithWarnings(w io.Writer) mpi.Option {
	return mpi.Option(core.NewOption(func(c *core.Config) { c.Warnings = w }))
}

// Core returns c without its types.
func Core(c *mpi.Comm) *core.Comm { return (*core.Comm)(c) }

// Force makes c's collectives use an algorithm. nil ends that.
func Force(c *mpi.Comm, f *coll.Forcing) { Core(c).Team().Force(f) }

// TransportTo names the transport that leads to a rank.
func TransportTo(c *mpi.Comm, rank int) string {
	ep, err := Core(c).Endpoint(rank)
	if err != nil {
		return err.Error()
	}
	return ep.Transport()
}
