package coll

import (
	"fmt"
	"math/bits"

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
	// These two are only recorded here, by [Team.Pass].
	Agree
	Shrink
	kinds
)

var kindNames = [kinds]string{
	"Barrier", "Bcast", "Reduce", "Allreduce", "Scan", "Exscan", "ReduceScatter",
	"Gather", "Scatter", "Allgather", "Alltoall", "Gatherv", "Scatterv", "Allgatherv", "Alltoallv",
	"BcastValue", "GatherValue", "ScatterValue", "AllgatherValue",
	"Dup", "Split", "SplitHost", "Cart", "NewWindow", "Agree", "Shrink",
}

func (k Kind) String() string {
	if k >= kinds {
		return fmt.Sprintf("collective %d", k)
	}
	return kindNames[k]
}

// None stands for a root or a count that a kind does not have.
const None = -1

// A Signature is what all ranks must agree on in a call.
type Signature struct {
	Kind  Kind
	Root  int
	Type  elem.Type
	Count int // elements: of one block, where there are blocks
	// Extra is a [Hash] of any further arguments.
	Extra uint64
}

func (s Signature) String() string { return s.describe(elem.Type.String) }

func (s Signature) describe(name func(elem.Type) string) string {
	text := s.Kind.String()
	switch {
	case !s.Type.Valid() || s.Type == elem.Value:
	case s.Count == None:
		text += " of " + name(s.Type)
	default:
		text += fmt.Sprintf(" of %d %s", s.Count, name(s.Type))
	}
	if s.Root != None {
		text += fmt.Sprintf(" with root %d", s.Root)
	}
	return text
}

// Chain returns the hash of the calls so far, given that of those before this one. It is never 0.
func (s *Signature) Chain(before uint64) uint64 {
	return Hash(Hash(before^s.Extra, uint64(s.Count))+uint64(s.Kind)<<32+uint64(s.Root), uint64(s.Type)) | 1
}

// Hash mixes two words into one.
func Hash(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xc2b2ae3d27d4eb4f)
	return high ^ low
}

// A Call is one rank's arguments to a collective. The caller has checked them.
type Call struct {
	Signature
	// Unit is the size of an element, or 1 if that is 0.
	Unit int
	// Send and Recv are the buffers. Bcast uses Recv.
	Send, Recv []byte
	// Op sets dst[i] = a[i] ∘ b[i], where a comes from lower ranks. dst may be a or b.
	Op elem.Op
	// Uneven holds the buffers of the v forms, and the counts of ReduceScatter.
	Uneven *Uneven
}

// set is an assignment, field by field: a wide copy of what was just stored stalls the processor.
func (c *Call) set(from *Call) {
	c.Kind, c.Root, c.Type, c.Count, c.Extra = from.Kind, from.Root, from.Type, from.Count, from.Extra
	c.Unit, c.Send, c.Recv, c.Op, c.Uneven = from.Unit, from.Send, from.Recv, from.Op, from.Uneven
}

// Uneven is the arguments of a call whose blocks differ in length.
type Uneven struct {
	// Send and Recv have one block for each rank, or just one where the call has no more.
	Send, Recv []Block
	// Allocate makes the memory of a block of Recv whose count is None.
	Allocate func(index, count int) []byte
	Counts   []int
	// Unset is the memory of the entries that Allocate will set, for the race detector.
	Unset [][]byte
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
