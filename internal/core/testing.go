package core

import (
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// These are for the tests of the packages that use this one.

// WorkerID names this rank to a transport.
func (c *Comm) WorkerID() uct.WorkerID {
	id, _ := engine.WorkerOf(c.rt.self.Address)
	return id
}

// TeamContext is the context of c's collectives.
func (c *Comm) TeamContext() uint64 { return c.context.team() }

// HoldUpOpening keeps every call that makes a communicator from getting past opening it, while f runs.
func (c *Comm) HoldUpOpening(f func()) {
	c.rt.agreements.mu.Lock()
	defer c.rt.agreements.mu.Unlock()
	f()
}
