// Package core is the MPI runtime, without element types: it deals in bytes, type codes and counts.
// A binding, such as package mpi, checks the arguments and gives each [Error] its words.
//
// A [Runtime] is one rank's part in a job. It owns the worker and the table of processes. A group maps
// ranks to processes. A [Comm] is a group with a context, on which it has a channel for messages,
// a team for collectives and a series of agreements.
//
// # Lock order
//
// A goroutine that holds one of these locks takes only those below it.
//
//  1. Comm.order, while a call takes its number and its turn
//  2. Runtime.mu, which guards the handling of failures
//  3. agreementService.mu
//  4. the locks of the engine and of package coll; a window's lock and tracedRequests.mu come just before them
//  5. processTable.mu, failedRequests.mu, dependents.mu and those of packages polling and record
//
// So a callback under the worker's lock may record a death or a failed request, but may not handle a failure.
package core
