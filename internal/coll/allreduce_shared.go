package coll

import "github.com/gorun-mpi/gorun/internal/cpu"

// allreduceShared: one step, in which each rank writes n bytes and combines p·n.
func allreduceShared(t *Team, c *Call) {
	if t.err != nil {
		return
	}
	segment, operands := t.segment, t.operands
	if next := segment.Next(len(c.Send)); len(c.Send) <= cpu.MaxShort {
		cpu.CopyShort(next, c.Send)
	} else {
		segment.Copier.Copy(next, c.Send)
	}
	segment.Post(t.hash)
	for rank := range operands {
		operands[rank] = segment.Posted(rank, len(c.Send))
	}
	operands[t.rank] = c.Send // a reader may have taken the slot's line away
	if segment.Collect(t.hash) {
		t.combinePosted(c.Recv)
	}
}
