package coll

// barrierShared: one step, in which each rank writes one cache line and reads p-1.
func barrierShared(t *Team, _ *Call) { t.step() }
