// Package coll holds the collective algorithms, and knows nothing of element types.
//
// A [Team] is the ranks of one communicator. It runs their calls one at a time, in
// the order in which they start: a blocking call on its caller's goroutine, and
// non-blocking ones on a goroutine of the team's. So each algorithm is written once,
// as straight-line code over send, recv and exchange (messages.go), or over the steps of
// a segment that the ranks of one host all map (segment.go). Those remember their first
// error and then do nothing, which keeps error handling out of the algorithms.
//
// Each algorithm has a file, with its cost on top, and selection.go says which runs when.
// Every reduction combines its operands in the order of [tree.Reduction].
//
// Each message, step and buffered broadcast carries a hash of all the team's calls so far.
// That one comparison finds ranks that disagree. diagnose.go then finds out how, and fault.go tells the others.
//
// Locks are taken in this order: Hub.raising, the worker's, Team.mu. Hub.mu is taken alone.
package coll
