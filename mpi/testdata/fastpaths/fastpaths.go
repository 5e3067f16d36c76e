// Package fastpaths has the generic fast paths compiled as a user's package would.
package fastpaths

import "github.com/gorun-mpi/gorun/mpi"

var Calls = []any{
	mpi.Send[int], mpi.Recv[int], mpi.Isend[int], mpi.Irecv[int], mpi.Sendrecv[int],
	(*mpi.Window[int]).Put, (*mpi.Window[int]).Get, (*mpi.Window[int]).FetchAdd, (*mpi.Window[int]).Flush,
	(*mpi.Window[int]).Swap, (*mpi.Window[int]).Update,
	(*mpi.Mailbox[int]).Post,
}
