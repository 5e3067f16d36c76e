// Package coll holds the collective algorithms, and knows nothing of element types.
//
// A [Team] is the ranks of one communicator. It runs their calls one at a time, in
// the order in which they start: a blocking call on its caller's goroutine, and
// non-blocking ones on a goroutine of the team's. So each algorithm is written once,
// as straight-line code over send, recv and exchange. Those remember their first
// error and then do nothing, which keeps error handling out of the algorithms.
//
// Ranks on one host also get a board: memory that they all map. selection.go says
// which algorithm runs when, and tree.go in which order every reduction combines.
//
// Each message, and each step and log entry in shared memory, carries a hash of all the team's
// calls so far. That one comparison finds ranks that disagree; enquiry.go then finds out how.
package coll
