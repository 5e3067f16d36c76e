package coll

import "github.com/gorun-mpi/gorun/internal/cpu"

// allreduceBoard: one step, in which each rank writes n bytes and combines p·n.
func allreduceBoard(t *Team, c *Call) {
	if draft := t.draft(len(c.Send)); len(c.Send) <= cpu.MaxShort {
		cpu.CopyShort(draft, c.Send)
	} else {
		t.board.courier.Copy(draft, c.Send)
	}
	t.publish()
	operands := t.board.operands
	for rank := range operands {
		operands[rank] = t.posted(rank, len(c.Send))
	}
	operands[t.rank] = c.Send // a reader may have taken the slot's line away
	if t.collect() {
		t.combinePosted(c.Recv, operands)
	}
}
