package mpi

import "context"

// Failed returns the ranks of c that this rank knows to be dead, in order. When a call
// gives [ErrRankFailed], the rank that it needed is among them. After [Comm.Agree],
// so are all that any survivor knew of when it made that call.
func (c *Comm) Failed() []int {
	if c.Size() == 0 {
		return nil
	}
	return c.core().Failed()
}

// Revoke makes pending and later communication on c give [ErrRevoked], on every rank.
// [Comm.Agree], [Comm.Shrink] and [Comm.Finalize] still work, and other communicators go on. It does not block.
func (c *Comm) Revoke() {
	if c.Size() > 0 {
		c.core().Revoke()
	}
}

// Agree returns the AND of ok over the ranks of c that survive, and the same on every
// rank where it returns. It is collective over the living ranks. Deaths, before it or
// during it, are no error, and it works on a revoked communicator. If some survivors
// call [Comm.Shrink] in its place, all get [ErrMismatch], and c is revoked.
func (c *Comm) Agree(ctx context.Context, ok bool) (bool, error) {
	if err := c.check(ctx, "Agree"); err != nil {
		return false, err
	}
	return c.core().Agree(ctx, ok)
}

// Shrink returns a communicator of the ranks of c that survive, in their order. It
// is collective, and copes with deaths and revocation, as [Comm.Agree] is and does.
// It leaves out every rank that any survivor knew to be dead when it made the call.
// One that dies during the call may be kept, and then fails the calls that need it.
func (c *Comm) Shrink(ctx context.Context) (*Comm, error) {
	if err := c.check(ctx, "Shrink"); err != nil {
		return nil, err
	}
	return asComm(c.core().Shrink(ctx))
}

// Repair returns a communicator as large as c, in which each living rank keeps its number and a new process stands for each
// dead one. It is collective over the living ranks, and copes with deaths and revocation as [Comm.Shrink] does. So a rank
// that dies during the call may be kept, and then fails the calls that need it.
//
// The new processes run the program from its start, and their [Init] returns this communicator. They come from
// gorun -respawn. Without that, or with too few replacements left for all the dead, Repair starts none: every rank gets
// [ErrRankFailed], and may Shrink.
//
// c must hold all the job's living ranks, or every rank gets [ErrArgument]. The result is a world, which may be finalized.
// Older communicators keep their dead.
func (c *Comm) Repair(ctx context.Context) (*Comm, error) {
	if err := c.check(ctx, "Repair"); err != nil {
		return nil, err
	}
	return asComm(c.core().Repair(ctx))
}

// Grow admits the ranks that wait to join, after c's own, and returns the world of them all. Their [Init] returns it too.
// It is collective. It waits for none: with nobody there, it returns c, at the cost of a short Allgather. The ranks of one
// gorun -join come in together, once all are in Init.
//
// It fails as any collective does if c is revoked or has dead ranks, and then admits nobody. But if one rank
// gets a new world, every living rank does. c must hold all the job's living ranks, or every rank gets [ErrArgument].
func (c *Comm) Grow(ctx context.Context) (*Comm, error) {
	if err := c.check(ctx, "Grow"); err != nil {
		return nil, err
	}
	return asComm(c.core().Grow(ctx))
}

// Newcomer reports that this process came in by [Comm.Repair] or [Comm.Grow], and so has none of the program's state yet.
// The answer is the same on every communicator of the process, for life.
func (c *Comm) Newcomer() bool { return c.Size() > 0 && c.core().Newcomer() }
