package mpi

import (
	"io"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// WithCandidates replaces the transports that the build has.
func WithCandidates(transports ...uct.Transport) Option {
	return Option{func(s *settings) { s.transports = transports }}
}

// WithHosts pretends that the ranks are on these hosts.
func WithHosts(hostOf func(rank int) int) Option {
	return Option{func(s *settings) { s.hostOf = hostOf }}
}

// WithWarnings stands in for standard error.
func WithWarnings(w io.Writer) Option {
	return Option{func(s *settings) { s.warnings = w }}
}

func (c *Comm) Force(f *coll.Forcing) { c.team.Force(f) }

func (c *Comm) CollectiveContext() uint64 { return c.context + 1 }

func (c *Comm) WorkerID() uct.WorkerID {
	id, _ := engine.WorkerOf(c.process.worker.Address())
	return id
}

// TransportTo names the transport that leads to a rank.
func (c *Comm) TransportTo(rank int) string {
	ep, err := c.process.endpoint(c.worldRanks[rank])
	if err != nil {
		return err.Error()
	}
	return ep.Transport()
}

// HoldUpOpening keeps every call that makes a communicator from getting past opening it, while f runs.
func (c *Comm) HoldUpOpening(f func()) {
	c.process.election.mu.Lock()
	defer c.process.election.mu.Unlock()
	f()
}
