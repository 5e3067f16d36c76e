package coll

// barrierBoard: one step, in which each rank writes one cache line and reads p-1.
func barrierBoard(t *Team, _ *Call) { t.post() }
