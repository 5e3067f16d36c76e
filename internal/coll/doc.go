// Package coll holds the collective algorithms, and knows nothing of element types.
//
// A [Team] is the ranks of one communicator, whose calls finish in the order in which they start. Each
// algorithm is written once, as straight-line code over a few primitives: messages (messages.go), the steps
// of a segment that the ranks of one host all map (segment.go), and local copies (combine.go). Those remember
// their first error and then do nothing, which keeps error handling out of the algorithms.
//
// A blocking call runs its algorithm on its caller's goroutine. For any other, the primitives only record
// what they are asked for (schedule.go), and whoever waits for the call carries that out (queue.go).
//
// A kind's algorithms lie in a file of its name, such as bcast.go, and those for shared memory in one such as
// bcast_shared.go. Each has its cost on top, and selection.go says which runs when.
// A long call on memory that the ranks have mapped of each other's is direct instead (direct.go), and is never recorded.
// Calls between the two groups of an intercommunicator are in inter.go, and untyped.go says what changes in a team with ranks of C.
// Every reduction combines its operands in the order of [tree.Reduction].
//
// Each message, step and buffered broadcast carries a hash of all the team's calls so far.
// That one comparison finds ranks that disagree. diagnose.go then finds out how, and fault.go tells the others.
//
// Locks are taken in this order: Hub.raising, the worker's, Team.mu. Hub.mu is taken alone.
package coll
