package core

import "github.com/gorun-mpi/gorun/internal/coll"

// A contextID keeps one communicator's messages apart from all others. Each rank works it out alone.
type contextID uint64

// Every rank opens these. All others are hashes.
const (
	controlContext contextID = iota + 1
	agreementContext
	finalizeContext
	worldContext
	_ // the world's team
	subsetRoundsContext
	subsetNoticesContext
)

// noColor is the color of a child that has all the ranks of its parent.
const noColor = -1

// child is the context of the ranks with this color, in the nth call that makes communicators from id's.
func (id contextID) child(nth uint64, color int) contextID {
	if color != noColor {
		return id.hash(nth).hash(uint64(color))
	}
	return id.hash(nth)
}

// shrunk is the context that id's nth agreement makes. It is no child: after a failure, ranks may have made different numbers of those.
func (id contextID) shrunk(nth uint64) contextID { return (^id).hash(nth) }

// beforeAdmission and afterAdmission are the contexts of the votes that make the world whose context is id.
func (id contextID) beforeAdmission() contextID { return id.shrunk(0).hash(1) }
func (id contextID) afterAdmission() contextID  { return id.shrunk(0).hash(2) }

// subset is the context that the nth call of Subset with one list makes. No child has the number 0.
func (id contextID) subset(list, nth uint64) contextID { return id.hash(0).hash(list).hash(nth) }

// hash leaves the odd contexts to the teams.
func (id contextID) hash(word uint64) contextID { return contextID(coll.Hash(uint64(id), word) &^ 1) }

// team is the context of the collectives.
func (id contextID) team() uint64 { return uint64(id) + 1 }

// label names a communicator in reports, alike on all its ranks.
func (id contextID) label() uint64 {
	if id == worldContext {
		return 0
	}
	return uint64(id)
}
