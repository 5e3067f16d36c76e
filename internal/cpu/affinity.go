package cpu

import "sync/atomic"

var keepsAffinity atomic.Bool

// KeepAffinity makes [Move] and [MoveTo] do nothing from now on. It is for a process whose threads are not ours to move.
func KeepAffinity() { keepsAffinity.Store(true) }
