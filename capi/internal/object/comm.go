package object

import (
	"sync/atomic"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/grid"
)

// A Comm is a communicator.
type Comm struct {
	Handle abi.Handle
	// Core carries the messages. That of an intercommunicator holds both groups, one after the other.
	Core *core.Comm
	// Local holds this rank's group. Unless c is an intercommunicator, it is Core.
	Local *core.Comm
	// The ranks that point-to-point calls name are these ranks of Core: all of them, or else the remote group.
	FirstPeer, Peers int
	// Topology is nil if there is none. It never changes.
	Topology *Topology
	// Neighbours are its edges in Core's team, from the first neighbourhood collective on.
	Neighbours *coll.Neighbours
	Handling

	Name       string
	Info       *Info
	Attributes Attributes
	// Acknowledged holds the ranks of Core whose deaths the program has acknowledged.
	Acknowledged atomic.Pointer[[]int]
	// Attached is the buffer of c's own for buffered sends, or nil.
	Attached atomic.Pointer[Attached]

	// holds counts the references beside the handle's.
	holds atomic.Int32
}

// A Topology says who a rank's neighbours are.
type Topology struct {
	// Kind is abi.Cart, abi.Graph or abi.DistGraph.
	Kind int
	// These are in the order of a neighbourhood collective's blocks. They may repeat, and hold abi.ProcNull.
	Sources, Dests []int

	Grid grid.Grid // of an abi.Cart
	// These describe the whole of an abi.Graph, as MPI_Graph_create takes it.
	Index, Edges []int
	// An abi.DistGraph that is Weighted has a weight for each of Sources and Dests.
	Weighted                   bool
	SourceWeights, DestWeights []int
}

// Comms holds the communicators.
var Comms = newTable[Comm](&abi.CommKind, abi.ErrComm)

func predefinedComm(h abi.Handle, inner *core.Comm) *Comm {
	c := &Comm{Handle: h, Core: inner, Local: inner, Peers: inner.Size(), Name: abi.CommKind.NameOf(h), Info: NewInfo()}
	Comms.Define(h, c)
	return c
}

// NewComm gives a communicator of the core's a handle, and its parent's error handler. nil stands for MPI_COMM_NULL in both.
func NewComm(parent *Comm, inner *core.Comm) *Comm {
	if inner == nil {
		return nil
	}
	return NewIntercomm(parent, inner, inner, true)
}

// NewIntercomm is NewComm for two groups, of which this rank's is the first or the second in both.
func NewIntercomm(parent *Comm, both, local *core.Comm, first bool) *Comm {
	c := &Comm{Core: both, Local: local, Peers: both.Size(), Info: NewInfo()}
	if both != local {
		if c.Peers -= local.Size(); first {
			c.FirstPeer = local.Size()
		}
	}
	c.InheritErrhandler(parent)
	c.Handle = Comms.Add(c)
	return c
}

// IsFirst reports whether this rank's group comes first in Core.
func (c *Comm) IsFirst() bool { return c.Core.Rank() == c.Rank() }

func (c *Comm) identity() (*abi.Kind, abi.Handle) { return &abi.CommKind, c.Handle }

// Rank returns this rank's number in its group.
func (c *Comm) Rank() int { return c.Local.Rank() }

// Size returns that of this rank's group.
func (c *Comm) Size() int { return c.Local.Size() }

// IsInter reports whether c is an intercommunicator.
func (c *Comm) IsInter() bool { return c.Local != c.Core }

// RefuseInter returns an error if c is an intercommunicator.
func (c *Comm) RefuseInter() error {
	if c.IsInter() {
		return Errorf(abi.ErrComm, "the call does not take an intercommunicator")
	}
	return nil
}

// Retain keeps c working after MPI_Comm_free, for a request that may yet use it.
func (c *Comm) Retain() { c.holds.Add(1) }

// Release undoes a Retain, or gives up the handle's own reference. The last one frees c.
func (c *Comm) Release() {
	if c.holds.Add(-1) >= 0 {
		return
	}
	Comms.Remove(c.Handle)
	c.SetErrhandler(nil)
	if c.Core.Free(); c.IsInter() {
		c.Local.Free()
	}
}
