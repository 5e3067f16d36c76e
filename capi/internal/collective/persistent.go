package collective

import (
	"context"

	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// A persistent collective matches by the order in which it was made, and the ranks may start several in different orders.
// So each has a communicator of its own. It is a [core.Dependent] of the one that it was made on.
type persistent struct {
	call        coll.Call
	held        *holdings
	parent, own *core.Comm
}

// persist returns a request that runs the call each time that it is started. It waits for the other ranks, as MPI lets it.
func (c *call) persist() (*object.Request, error) {
	p := &persistent{call: c.Call, held: c.held}
	if c.err == nil {
		p.parent = c.comm.Core
		p.own, c.err = p.parent.Dup(context.Background(), coll.Signature{Kind: coll.NewPersistent, Extra: uint64(c.Kind)})
	}
	if c.err != nil {
		c.held.release()
		return nil, c.err
	}
	if u := c.Uneven; u != nil && u.Neighbours != nil { // which count the calls of one team
		u.Neighbours = coll.NewRepeatingNeighbours(u.Neighbours.Dests, u.Neighbours.Sources)
	}
	if p.own.Attach(p, p.parent); p.parent.Revoked() { // perhaps before it was listed
		p.Revoke()
	}
	steps := c.held.steps()
	steps.Start, steps.Free = p.start, p.free
	return object.NewPersistent(c.comm, steps), nil
}

func (p *persistent) start() (*engine.Request, error) {
	p.held.pack()
	return p.own.Start(&p.call), nil
}

func (p *persistent) free() error {
	p.Close()
	p.held.release()
	return nil
}

// Revoke fails pending and later runs, for the reason that the parent was revoked.
func (p *persistent) Revoke() { p.own.RevokeWith(p.parent) }

// Close gives the communicator up.
func (p *persistent) Close() {
	p.own.Detach(p, p.parent)
	p.own.Free()
}

// Watch does nothing, since the worker sees all of a collective's progress.
func (*persistent) Watch() {}
