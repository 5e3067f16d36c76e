package mpi

import (
	"context"
	"slices"

	"github.com/gorun-mpi/gorun/internal/agree"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Agree returns the AND of ok over the ranks of c that survive, and the same on every
// rank where it returns. It is collective over the living ranks. Deaths, before it or
// during it, are no error, and it works on a revoked communicator.
func (c *Comm) Agree(ctx context.Context, ok bool) (bool, error) {
	b, err := c.vote(ctx, coll.Agree, ok, nil)
	if err != nil {
		return false, err
	}
	decision, err := c.decide(ctx, coll.Agree, b)
	return decision.OK, err
}

// Shrink returns a communicator of the ranks of c that survive, in their order. It
// is collective, and copes with deaths and revocation, as [Comm.Agree] is and does.
// It leaves out every rank that any survivor knew to be dead when it made the call.
// One that dies during the call may be kept, and then fails the calls that need it.
func (c *Comm) Shrink(ctx context.Context) (*Comm, error) {
	var child *Comm
	var openErr error
	b, err := c.vote(ctx, coll.Shrink, true, func(number uint64) {
		// Not from c.children: after a failure, ranks may have made different numbers of those.
		child, openErr = c.process.openComm(coll.Hash(^c.context, number) &^ 1)
	})
	if err != nil {
		return nil, err
	}
	if openErr != nil {
		return nil, c.explain("Shrink", Undefined, openErr)
	}
	decision, err := c.decide(ctx, coll.Shrink, b)
	if err != nil {
		// The vote stands, so the others may yet get the communicator.
		b.afterEnd(func() {
			if decision, state, _ := b.await(context.Background()); state == agree.Decided {
				child.join(c.survivors(decision))
				child.team.Revoke("a rank cancelled the Shrink that made it")
			}
			child.Free()
		})
		return nil, err
	}
	child.join(c.survivors(decision))
	return child, nil
}

// afterEnd runs f on a goroutine of its own once the ballot has ended. Until then it takes none.
func (b *ballot) afterEnd(f func()) {
	b.request.OnDone(func(engine.Status, error) { go f() })
}

func (c *Comm) survivors(d agree.Decision) group {
	return c.subgroup(c.ranksWhere(func(rank int) bool {
		_, died := slices.BinarySearch(d.Dead, rank)
		return !died
	}))
}

func (c *Comm) vote(ctx context.Context, kind coll.Kind, ok bool, prepare func(number uint64)) (*ballot, error) {
	if err := c.check(ctx, kind.String()); err != nil {
		return nil, err
	}
	c.order.Lock()
	defer c.order.Unlock()
	if c.team.Pass(kind); kind == coll.Shrink {
		c.recovering.Store(true)
	}
	if b := c.poll.vote(ok, prepare); b != nil {
		return b, nil
	}
	return nil, c.fail(kind.String(), closedText, ErrFinalized)
}

func (c *Comm) decide(ctx context.Context, kind coll.Kind, b *ballot) (agree.Decision, error) {
	if t := c.tape(); t != nil {
		defer t.Begin().End()
	}
	decision, state, err := b.await(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		err = c.explainCollective(coll.Signature{Kind: kind}, c.team.Cancel(ctx.Err()))
	case err != nil:
		err = c.explain(kind.String(), Undefined, err)
	case state == agree.Deserted:
		detail := "a rank has entered Finalize, or freed the communicator, without calling " + kind.String()
		c.team.Forsake(detail)
		err = c.fail(kind.String(), detail, ErrFinalized)
	}
	return decision, err
}
