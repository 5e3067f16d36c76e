// Package collective implements the collectives, and MPI_Alloc_mem.
//
// Each collective has one method that checks its arguments and fills in a call, which is then run, started or made
// persistent. The team sees only bytes: the program's own where they are contiguous, and otherwise a packed copy.
package collective

import (
	"context"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
)

// A call is a collective as the team takes it, unless its arguments were bad.
type call struct {
	coll.Call
	comm *object.Comm
	err  error
	// held is nil for a call on contiguous buffers alone.
	held *holdings
}

// begin comes first. The call has no root and no count yet.
func (c *call) begin(kind coll.Kind, comm *object.Comm) {
	c.comm, c.Kind, c.Root, c.Type, c.Count, c.Unit = comm, kind, coll.None, coll.Untyped, coll.None, 1
}

// fail keeps the first error. err may be nil.
func (c *call) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// setRoot is for an intracommunicator, and reports whether the root is this rank.
func (c *call) setRoot(root int) bool {
	if c.Root = root; uint(root) >= uint(c.comm.Peers) {
		c.badRoot(root)
	}
	return root == c.comm.Rank()
}

func (c *call) badRoot(root int) {
	c.fail(object.Errorf(abi.ErrRoot, "there is no rank %d to be the root; the ranks are 0 to %d", root, c.comm.Peers-1))
}

// run carries the call out.
func (c *call) run() error {
	if c.err != nil || c.held != nil || core.ActiveTracer() != nil {
		return c.runSlow()
	}
	return c.comm.Core.Team().Run(context.Background(), &c.Call)
}

func (c *call) runSlow() error {
	if c.err == nil {
		c.held.pack()
		c.err = c.held.unpack(c.comm.Core.Run(context.Background(), &c.Call))
	}
	c.held.release()
	return c.err
}

// start begins the call, which goes on by itself.
func (c *call) start() (*object.Request, error) {
	if c.err != nil {
		c.held.release()
		return nil, c.err
	}
	c.held.pack()
	return object.NewRequest(c.comm, c.comm.Core.Start(&c.Call), c.held.steps()), nil
}
