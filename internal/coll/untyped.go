package coll

import "github.com/gorun-mpi/gorun/internal/coll/history"

// MPI lets the ranks of a call describe the same bytes by different types, which only a binding for Go rules out.
// So a team that has a member of another binding compares bytes, and its typed calls are turned into that form.

// Untyped is the Type of a call whose counts, and those of its blocks, are of bytes. Its Unit is 1, unless it is a reduction.
// The ranks of that must cut the vector in the same places, so its Extra has the Unit added.
const Untyped = history.Untyped

// dropType makes the call untyped, if it is of a kind that other bindings have too.
func (c *Call) dropType() {
	if c.Kind == Barrier || c.Kind == AllreduceHalf || c.Kind > Alltoallv {
		return
	}
	unit := max(c.Unit, 1)
	if c.Type = Untyped; c.Count != None {
		c.Count *= unit
	}
	if c.Op.IsNil() {
		c.Unit = 1
	} else {
		c.Extra += uint64(unit)
	}
	if u := c.Uneven; u != nil {
		countBytes(u.Send)
		countBytes(u.Recv)
		if allocate := u.Allocate; allocate != nil {
			u.Allocate = func(index, bytes int) []byte { return allocate(index, bytes/unit) }
		}
	}
}

func countBytes(blocks []Block) {
	for i, b := range blocks {
		if b.Count != None {
			blocks[i].Count = len(b.Bytes)
		}
	}
}
