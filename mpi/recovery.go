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
