package coll

import (
	"fmt"

	"github.com/gorun-mpi/gorun/internal/coll/history"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/race"
)

// A Kind names a collective as its user called it.
type Kind uint8

// The kinds. The later ones are carried out like one of the earlier ones.
const (
	Barrier Kind = iota
	Bcast
	Reduce
	Allreduce
	Scan
	Exscan
	ReduceScatter
	Gather
	Scatter
	Allgather
	Alltoall
	AllreduceHalf
	Gatherv
	Scatterv
	Allgatherv
	Alltoallv

	BcastValue
	GatherValue
	ScatterValue
	AllgatherValue
	Dup
	Split
	SplitHost
	Cart
	NewWindow
	ExposeWindow
	NewMailbox
	Quiesce
	MailboxQuiesce
	MailboxFree
	NewHalo
	SaveArray
	LoadArray
	Graph
	Exchange
	NeighborAlltoallv
	Grow
	NewPersistent
	InterBcast
	InterReduce
	InterAllreduce
	InterReduceScatter
	InterGather
	InterScatter
	InterAllgather
	InterAlltoall
	// These are only recorded here, by [Team.Pass].
	Agree
	Shrink
	Repair
	kinds
)

var kindNames = [kinds]string{
	"Barrier", "Bcast", "Reduce", "Allreduce", "Scan", "Exscan", "ReduceScatter",
	"Gather", "Scatter", "Allgather", "Alltoall", "AllreduceHalf", "Gatherv", "Scatterv", "Allgatherv", "Alltoallv",
	"BcastValue", "GatherValue", "ScatterValue", "AllgatherValue",
	"Dup", "Split", "SplitHost", "Cart", "NewWindow", "ExposeWindow",
	"NewMailbox", "Quiesce", "Mailbox.Quiesce", "Mailbox.Free",
	"NewHalo", "SaveArray", "LoadArray",
	"Graph", "Exchange", "NeighborAlltoallv", "Grow", "NewPersistent",
	"InterBcast", "InterReduce", "InterAllreduce", "InterReduceScatter", "InterGather", "InterScatter", "InterAllgather", "InterAlltoall",
	"Agree", "Shrink", "Repair",
}

func (k Kind) String() string {
	if k >= kinds {
		return fmt.Sprintf("collective %d", k)
	}
	return kindNames[k]
}

// synchronizes marks the kinds that no rank can finish before every rank has begun.
var synchronizes = [kinds]bool{
	Barrier: true, Allreduce: true, ReduceScatter: true, Allgather: true, Alltoall: true, Allgatherv: true, Alltoallv: true,
	AllreduceHalf: true, AllgatherValue: true, Dup: true, Split: true, Grow: true, SplitHost: true, Cart: true, NewWindow: true, ExposeWindow: true, NewHalo: true,
	Graph: true, Exchange: true,
	NewMailbox: true, Quiesce: true, MailboxQuiesce: true, MailboxFree: true,
	SaveArray: true, LoadArray: true, NewPersistent: true,
}

// None stands for a root or a count that a kind does not have.
const None = history.None

// A Signature is what all ranks must agree on in a call.
type Signature = history.Signature[Kind]

// Hash mixes two words into one.
func Hash(a, b uint64) uint64 { return history.Hash(a, b) }

// A Call is one rank's arguments to a collective. The caller has checked them.
type Call struct {
	Signature
	// Unit is the size of an element, or 1 if that is 0.
	Unit int
	// Send and Recv are the buffers. Bcast uses Recv.
	Send, Recv []byte
	// Op sets dst[i] = a[i] ∘ b[i], where a comes from lower ranks. dst may be a or b.
	Op elem.Op
	// Counts is the length of each rank's block in a ReduceScatter.
	Counts []int
	// Uneven holds the buffers of the v forms.
	Uneven *Uneven
}

// set is an assignment, field by field: a wide copy of what was just stored stalls the processor.
func (c *Call) set(from *Call) {
	c.Kind, c.Root, c.Type, c.Count, c.Extra = from.Kind, from.Root, from.Type, from.Count, from.Extra
	c.Unit, c.Send, c.Recv, c.Op, c.Counts, c.Uneven = from.Unit, from.Send, from.Recv, from.Op, from.Counts, from.Uneven
}

// Bytes returns the size of what a rank brings to the call, or else of what it gets.
func (c *Call) Bytes() int {
	size := len(c.Send)
	if c.Uneven != nil {
		for _, b := range c.Uneven.Send {
			size += len(b.Bytes)
		}
	}
	if size == 0 {
		return len(c.Recv)
	}
	return size
}

func (c *Call) inPlace() bool { return len(c.Send) > 0 && elem.Same(c.Send, c.Recv) }

// hasWholeResultAt reports whether the call is a reduction that leaves all of its result on a rank.
func (c *Call) hasWholeResultAt(rank int) bool {
	return c.Kind == Allreduce || c.Kind == AllreduceHalf || c.Kind == Reduce && c.Root == rank
}

// gathered returns where a rank's block goes, in an Allgather or an Allgatherv.
func (c *Call) gathered(rank int) []byte {
	if c.Uneven != nil {
		return c.Uneven.Recv[rank].Bytes
	}
	return blockOf(c.Recv, rank, len(c.Send))
}

// gatheredSize returns the size of all blocks together.
func (c *Call) gatheredSize() int {
	if c.Uneven == nil {
		return len(c.Recv)
	}
	total := 0
	for _, b := range c.Uneven.Recv {
		total += len(b.Bytes)
	}
	return total
}

// Uneven is the arguments of a call whose blocks differ in length.
type Uneven struct {
	// Send and Recv have one block for each rank, or just one where the call has no more.
	Send, Recv []Block
	// Allocate makes the memory of a block of Recv whose count is None.
	Allocate func(index, count int) []byte
	// Unset is the memory of the entries that Allocate will set, for the race detector.
	Unset [][]byte
	// If one of these is set, it says whose the blocks are.
	Neighbours *Neighbours
	Sparse     *Sparse
	Inter      *Inter
}

// claimBuffers tells the race detector which buffers a non-blocking call on this rank owns.
func (c *Call) claimBuffers(claim *race.Claim, rank int) {
	if c.Kind == Bcast && c.Root == rank {
		c.Recv = claim.Read(c.Recv)
		return
	}
	c.Recv = claim.Write(c.Recv)
	if u := c.Uneven; u != nil {
		for _, entry := range u.Unset {
			claim.Watch(entry)
		}
		for i := range u.Recv {
			u.Recv[i].Bytes = claim.Write(u.Recv[i].Bytes)
		}
		for i := range u.Send {
			u.Send[i].Bytes = claim.Read(u.Send[i].Bytes)
		}
	}
	c.Send = claim.Read(c.Send)
}

// A Block is some elements.
type Block struct {
	Bytes []byte
	Count int
}
