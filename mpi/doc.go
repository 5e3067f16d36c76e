// Package mpi is message passing for Go: a program runs as several ranks, which
// exchange typed slices through a communicator.
//
//	func main() {
//		mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
//			x := []float64{float64(world.Rank())}
//			if err := mpi.Allreduce(ctx, world, x, x, mpi.Sum); err != nil {
//				return err
//			}
//			fmt.Println("rank", world.Rank(), "of", world.Size(), "sum", x[0])
//			return nil
//		})
//	}
//
// Start it with "gorun -np 4 ./prog", or test it with package mpitest. Where this
// documentation is silent, a call means what it does in the MPI 4.1 standard.
//
// # Rules for every call
//
// Any goroutine may call anything at any time. Collectives on one [Comm] match by
// the order in which they start, so concurrent goroutines each need a [Comm.Dup].
// Goroutines may make those at once, but which ones then share a communicator is left
// to chance; to choose, make them in one goroutine.
// A posted operation completes while its rank computes or sleeps.
//
// An element type T is any type without pointers, and is sent as raw memory. It
// travels with the message, and is compared by layout, not by name. A []byte can
// receive any message. For strings, maps and the like there is [SendValue].
// [Float16] and [BFloat16] differ from every other type, and [AllreduceHalf] sums them.
//
// Misuse gives [ErrArgument], never a panic. Lengths may be 0, or over 4 GiB. Tags
// are 0 to 2^31-1.
//
// When a blocking call returns, with any result, its buffers are the caller's again.
// A receive that returns its context's error has consumed nothing. One that has matched
// a message outlasts its context: it waits for all of the data, even from a sender that
// is stopped, unless the sender dies or the communicator is revoked. A cancelled send
// arrives whole and in order, or never. A rank keeps up to 32 MiB of copies for that, and
// more only of sends that were under way as their receiver stopped. A cancelled collective
// revokes its communicator, so that no other rank waits for ever.
//
// # Irregular work
//
// Where a rank cannot know what will come, it sets a handler with [Comm.Handle], and the others send it active messages.
// A [Mailbox] does the same for many small values, at a far lower cost for each. [Comm.Quiesce] finds the end of such work.
//
// # Long messages within a host
//
// Ranks of one host copy a long message twice, through shared memory. If its buffer is from
// [Alloc] they copy it once, and if both buffers are, they share that copy. Long collectives gain likewise.
//
// # Failure
//
// Under "gorun -survive" a rank's death gives [ErrRankFailed] to the calls that need
// it, and the others go on. A collective may then fail on some ranks and work on others.
// A broken link is no death: calls wait while the ranks try again, and if that fails gorun
// ends one of the two.
//
// To recover, a rank that sees a failure calls [Comm.Revoke], so that none waits for it.
// Then all call [Comm.Agree] to learn whether the step worked, and [Comm.Shrink] if not.
// If that leaves no rank out, the failure was no death, and the ranks should stop with
// its cause instead of trying again. The example of [Comm.Shrink] is the whole loop.
// [Comm.Repair] has the dead replaced instead, and [Comm.Grow] lets more ranks join.
package mpi
