// Package core is the MPI runtime, without element types: it deals in bytes, type codes and counts.
// A binding, such as package mpi, checks the arguments and gives each [Error] its words.
//
// A [Runtime] is one rank's part in a job. It owns the worker and the table of processes. A group maps
// ranks to processes. A [Comm] is a group with a context, on which it has a channel for messages,
// a team for collectives and a series of agreements.
//
// Its locks are taken in this order: Comm.order, Runtime.mu, agreementService.mu, and then those of the
// layers below. docs/architecture.md has the whole list. So a callback under the worker's lock may record
// a death or a failed request, but may not handle a failure.
package core
