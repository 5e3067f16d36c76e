package mpi

import (
	"io"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// WithCandidates replaces the transports that the build has.
func WithCandidates(transports ...uct.Transport) Option {
	return Option(core.NewOption(func(c *core.Config) { c.Transports = transports }))
}

// WithHosts pretends that the ranks are on these hosts.
func WithHosts(hostOf func(rank int) int) Option {
	return Option(core.NewOption(func(c *core.Config) { c.HostOf = hostOf }))
}

// WithWarnings stands in for standard error.
func WithWarnings(w io.Writer) Option {
	return Option(core.NewOption(func(c *core.Config) { c.Warnings = w }))
}

func (c *Comm) Force(f *coll.Forcing) { c.core().Team().Force(f) }

func (c *Comm) CollectiveContext() uint64 { return c.core().TeamContext() }

func (c *Comm) WorkerID() uct.WorkerID {
	return c.core().WorkerID()
}

// TransportTo names the transport that leads to a rank.
func (c *Comm) TransportTo(rank int) string {
	ep, err := c.core().Endpoint(rank)
	if err != nil {
		return err.Error()
	}
	return ep.Transport()
}

// HoldUpOpening keeps every call that makes a communicator from getting past opening it, while f runs.
func (c *Comm) HoldUpOpening(f func()) {
	c.core().HoldUpOpening(f)
}
